"""What an observer is, and how observers talk to each other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, ClassVar

from ...recording.vocabulary import Area
from ..internals import Point
from .callsites import Frames
from .hooks import Callback

if TYPE_CHECKING:
    from .agent import Agent


class Signal:
    """Something that one area's observer publishes, and that any observer can subscribe to."""

    def __init__(self, area: Area) -> None:
        self.area = area


class Observer:
    """Records facts about one area. A subclass in a topic's folder is found and started by itself.

    `__init__` makes the observer's state and does nothing else, because it runs again in a forked child.
    Hooks and subscriptions belong in `start`. An error in any of its methods is a fault of its area only.
    """

    area: ClassVar[Area]
    # The attributes that a forked child keeps. They describe the program, and must not hold counters.
    inherited: ClassVar[tuple[str, ...]] = ()

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.sites = agent.sites
        self.writer = agent.writer_for(self.area)

    def start(self) -> None:
        """Set hooks and subscribe to signals. TensorFlow may not have been imported yet."""

    def catch_up(self) -> None:
        """TensorFlow was imported before the agent started, as in a notebook. Record what can still be seen."""

    def forked(self) -> None:
        """This is a forked child, and the state has just been made again."""

    def flush(self) -> None:
        """Write what has been held back. This comes before `finish`, and before a report from inside the program."""

    def finish(self) -> None:
        """The program is exiting, or the watch has ended. A killed program never gets here."""

    def hook(
        self, point: Point, before: Callback, after: Callback | None = None, failed: Callback | None = None
    ) -> None:
        """See `Hooks.wrap` for what the three callbacks get."""
        self.agent.hooks.around(self.area, point, before, after, failed)

    def subscribe(self, signal: Signal, listener: Callable[..., object]) -> None:
        self.agent.subscribe(signal, self.area, listener)

    def stack(self, frames: Frames | None = None) -> object:
        """The value for an event's `Stack` field: these frames, or else the user's current ones."""
        return self.writer.stack(self.sites.describe(self.sites.here() if frames is None else frames))

    def fault(self, reason: str) -> None:
        """Say that something went unseen, so that the checks which need this area cannot pass."""
        self.agent.fault(self.area, reason)

    def attempt(self, action: Callable[..., Any], *args: Any) -> Any:
        """For this observer's work inside another's hook. Returns None if it fails."""
        return self.agent.attempt(self.area, action, *args)
