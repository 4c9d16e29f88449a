"""Events about the stacks that the watcher samples from outside."""

from .base import Event, Frame
from .content import Message


class StackNode(Event, kw_only=True):
    """One frame in a process's tree of sampled stacks. `seconds` are those in which it was the innermost."""

    pid: int
    number: int
    # The number of its caller's node, or 0.
    parent: int = 0
    frame: Frame
    is_users: bool = False
    in_main_thread: bool = True
    seconds: float = 0.0


class StackSampling(Event, kw_only=True):
    """How much of a process has been sampled. The last seconds that it ran may not be in yet."""

    pid: int
    samples: int = 0
    seconds: float = 0.0
    # Those of the seconds whose stacks were cut short, because the tree was full.
    cut_seconds: float = 0.0


class StacksUnreadable(Event, kw_only=True):
    pid: int
    reason: Message
