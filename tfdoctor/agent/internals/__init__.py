"""All that differs between TensorFlow versions. The rest of the agent knows none of it."""

from .points import *  # noqa: F403
from .runtime import *  # noqa: F403
from .tracing import *  # noqa: F403
