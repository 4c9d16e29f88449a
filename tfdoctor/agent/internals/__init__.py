"""All that differs between TensorFlow versions, and every use of its private modules and attributes."""

from .datasets import *  # noqa: F403
from .devices import *  # noqa: F403
from .eager import *  # noqa: F403
from .frames import *  # noqa: F403
from .graphs import *  # noqa: F403
from .models import *  # noqa: F403
from .points import *  # noqa: F403
from .profiles import *  # noqa: F403
from .runtime import *  # noqa: F403
from .sessions import *  # noqa: F403
from .tensors import *  # noqa: F403
from .tracing import *  # noqa: F403
