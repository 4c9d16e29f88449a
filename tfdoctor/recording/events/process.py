"""Events about a process as a whole."""

from msgspec import Struct

from .base import Event, Stack


class ProcessStarted(Event, kw_only=True):
    pid: int
    parent_pid: int = 0
    host: str = ""
    python: str = ""
    python_version: str = ""
    forked: bool = False


class TensorflowLoaded(Event, kw_only=True):
    version: str


class Task(Event, kw_only=True):
    name: str


class ProcessEnded(Event, kw_only=True):
    """The interpreter ran its exit handlers."""


class UncaughtError(Event, kw_only=True):
    error: str
    message: str = ""
    stack: Stack = ()


class Fault(Event, kw_only=True):
    """Part of what the agent observes, its `area`, is missing or incomplete."""

    area: str
    reason: str


class CountersUnmapped(Event, kw_only=True):
    """Counters reach the disk only at a clean exit, if at all."""

    reason: str


class StepPoint(Struct):
    step: int
    time: float


class Steps(Event, kw_only=True):
    """How the count of one repeating unit rose over time."""

    unit: str
    count: int = 0
    points: list[StepPoint] = []
