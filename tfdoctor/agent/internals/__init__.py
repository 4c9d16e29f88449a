"""All that differs between TensorFlow versions. The rest of the agent knows none of it."""

from .datasets import *  # noqa: F403
from .eager import *  # noqa: F403
from .frames import *  # noqa: F403
from .graphs import *  # noqa: F403
from .loaded import *  # noqa: F403
from .models import *  # noqa: F403
from .points import *  # noqa: F403
from .runtime import *  # noqa: F403
from .sessions import *  # noqa: F403
from .tracing import *  # noqa: F403
