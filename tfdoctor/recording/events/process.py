"""Events about a process as a whole."""

from itertools import pairwise
from statistics import median

from msgspec import Struct

from ..vocabulary import Milestone, StepUnit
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


class Setup(Event, kw_only=True):
    """The libraries' versions and the variables, as they stood once TensorFlow was imported."""

    versions: dict[str, str] = {}
    variables: dict[str, str] = {}


class Task(Event, kw_only=True):
    name: str


class ProcessEnded(Event, kw_only=True):
    """The interpreter ran its exit handlers."""


class UncaughtError(Event, kw_only=True):
    error: str
    message: str = ""
    stack: Stack = ()
    # It came out of `import tensorflow`, or out of the loading of a Keras model.
    in_import: bool = False
    in_loading: bool = False
    # A missing name that tf.compat.v1 still has.
    old_name: str | None = None
    legacy_keras: bool = False
    first_on_path: str = ""


class LineSeen(Event, kw_only=True):
    stack: Stack = ()
    last_time: float = 0.0


class Crash(Event, kw_only=True):
    pid: int
    signal: str
    stack: Stack = ()


class KilledForMemory(Event, kw_only=True):
    """The kernel killed some process for lack of memory while the script ran."""


class Fault(Event, kw_only=True):
    """Part of what the agent observes, its `area`, is missing or incomplete."""

    # An `Area`. The type is wider so that a fault in an area of a later release still opens.
    area: str
    reason: str


class CountersUnmapped(Event, kw_only=True):
    """Counters reach the disk only at a clean exit, if at all."""

    reason: str


class StepPoint(Struct):
    step: int
    time: float
    # So far, in function calls and eager collective ops.
    inside_seconds: float = 0.0


class Steps(Event, kw_only=True):
    """How the count of one repeating unit rose over time."""

    unit: StepUnit
    count: int = 0
    points: list[StepPoint] = []

    def steady_time(self, windows: int = 5) -> tuple[float, float] | None:
        """The median step time over a few windows after the warm-up, and their median deviation from it."""
        points = self.points[len(self.points) // 4 :]
        if len(points) <= windows:
            return None
        edges = [points[index * (len(points) - 1) // windows] for index in range(windows + 1)]
        times = [(after.time - before.time) / max(after.step - before.step, 1) for before, after in pairwise(edges)]
        middle = median(times)
        return middle, median(abs(one - middle) for one in times)


class LateSetting(Event, kw_only=True):
    setting: str
    # What had happened at `read_stack`.
    moment: Milestone
    stack: Stack = ()
    read_stack: Stack = ()
    variable: str | None = None
    # TensorFlow's refusal, if it did not fail silently.
    error: str | None = None
    # Programs started afterwards, which may be what a variable was for.
    later_programs: int = 0


class MemoryPoint(Struct):
    time: float
    resident_bytes: int


class MemoryUse(Event, kw_only=True):
    pid: int
    peak_bytes: int = 0
    # What the machine or its container still had at the latest sample.
    available_bytes: int | None = None
    points: list[MemoryPoint] = []


class OpFailure(Event, kw_only=True):
    """TensorFlow raised an error, whether or not the script caught it."""

    error: str
    message: str
    stack: Stack = ()
    op_type: str | None = None
    op_stack: Stack = ()
