"""Events about a process as a whole."""

from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from msgspec import Struct

from ..vocabulary import Milestone, StepUnit
from .base import Event, Stack
from .content import ErrorText, FilePath, Host, Message, Text, Word


class ProcessStarted(Event, kw_only=True):
    pid: int
    parent_pid: int = 0
    host: Host = ""
    pid_namespace: int = 0
    python: FilePath = ""
    python_version: Text = ""
    forked: bool = False
    # False in older recordings, where the lack of `EagerWork` means nothing.
    counts_eager_work: bool = False
    # For reading its stacks from outside: what file names are relative to, and where Python's own files are.
    start_folder: FilePath = ""
    system_folders: list[FilePath] = []


class TensorflowLoaded(Event, kw_only=True):
    version: Text


class Setup(Event, kw_only=True):
    """The libraries' versions and the variables, as they stood once TensorFlow was imported."""

    versions: dict[Word, Text] = {}
    variables: dict[Word, Text] = {}


class Task(Event, kw_only=True):
    name: Text


class ProcessEnded(Event, kw_only=True):
    """The interpreter ran its exit handlers."""


class UncaughtError(Event, kw_only=True):
    error: Message
    message: ErrorText = ""
    stack: Stack = ()
    # It came out of `import tensorflow`, or out of the loading of a Keras model.
    in_import: bool = False
    in_loading: bool = False
    # A missing name that tf.compat.v1 still has.
    old_name: Text | None = None
    legacy_keras: bool = False
    first_on_path: FilePath = ""


class LineSeen(Event, kw_only=True):
    stack: Stack = ()
    last_time: float = 0.0


class Crash(Event, kw_only=True):
    pid: int
    signal: Word
    stack: Stack = ()


class KilledForMemory(Event, kw_only=True):
    """The kernel killed some process for lack of memory while the script ran."""

    # The count of kills was that of the script's own control group. Otherwise it was the whole machine's.
    in_own_cgroup: bool = False


class Fault(Event, kw_only=True):
    """Part of what the agent observes, its `area`, is missing or incomplete."""

    # An `Area`. The type is wider so that a fault in an area of a later release still opens.
    area: Word
    reason: Message


class CountersUnmapped(Event, kw_only=True):
    """Counters reach the disk only at a clean exit, if at all."""

    reason: Message


# Fewer steps than this are too few to call a loop, or to give a rate for each step.
MIN_STEPS = 20


class StepPoint(Struct):
    step: int
    time: float
    # So far, in function calls and eager collective ops.
    inside_seconds: float = 0.0
    resident_bytes: int | None = None


class Steps(Event, kw_only=True):
    """How the count of one repeating unit rose over time."""

    unit: StepUnit
    count: int = 0
    points: list[StepPoint] = []

    @staticmethod
    def most_frequent(units: Iterable["Steps"]) -> "Steps | None":
        """The unit that counts as the program's step, if any repeats often enough."""
        steps = max(units, key=lambda steps: steps.count, default=None)
        return steps if steps and steps.count >= MIN_STEPS and len(steps.points) > 1 else None

    def steady_time(self, windows: int = 5) -> tuple[float, float] | None:
        """The median step time over a few windows after the warm-up, and their median deviation from it."""
        points = self.points[len(self.points) // 4 :]
        if len(points) <= windows:
            return None
        edges = [points[index * (len(points) - 1) // windows] for index in range(windows + 1)]
        times = [(after.time - before.time) / max(after.step - before.step, 1) for before, after in pairwise(edges)]
        middle = median(times)
        return middle, median(abs(one - middle) for one in times)


class EagerPoint(Struct):
    time: float
    calls: int


class EagerWork(Event, kw_only=True):
    """How the count of the script's eager ops rose over time. A call of a model counts as one."""

    points: list[EagerPoint] = []


class LongCall(Event, kw_only=True):
    """The latest run, trace, or call of a function or a model that took more than a second."""

    ended: float = 0.0


class LateSetting(Event, kw_only=True):
    setting: Text
    # What had happened at `read_stack`.
    moment: Milestone
    stack: Stack = ()
    read_stack: Stack = ()
    variable: Text | None = None
    # TensorFlow's refusal, if it did not fail silently.
    error: ErrorText | None = None
    # Programs started afterwards, which may be what a variable was for.
    later_programs: int = 0


class MemoryPoint(Struct):
    time: float
    resident_bytes: int


class MemoryUse(Event, kw_only=True):
    pid: int
    peak_bytes: int = 0
    # The memory that was still free on the machine, or in its container, at the latest sample.
    available_bytes: int | None = None
    points: list[MemoryPoint] = []


class OpFailure(Event, kw_only=True):
    """An error of TensorFlow's that reached the script's code, or a failed allocation that anything caught."""

    error: Message
    message: ErrorText
    stack: Stack = ()
    op_type: Word | None = None
    op_stack: Stack = ()
