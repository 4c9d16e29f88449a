"""Events about where a process's time went."""

from msgspec import Struct, field

from ..vocabulary import Converted, EagerKind, Phase, Work
from .base import Event, Stack
from .content import Text, Word


class PhasePoint(Struct, kw_only=True):
    """The seconds that each phase had taken by `time`."""

    time: float
    import_: float = field(default=0.0, name="import")
    tracing: float = 0.0
    compiling: float = 0.0
    input: float = 0.0
    steps: float = 0.0
    eager: float = 0.0
    callbacks: float = 0.0
    validation: float = 0.0
    saving: float = 0.0
    other: float = 0.0

    def seconds(self) -> dict[Phase, float]:
        return {phase: max(getattr(self, "import_" if phase == Phase.IMPORT else phase.value), 0.0) for phase in Phase}


class Phases(Event, kw_only=True):
    # When the agent reached the process.
    started: float = 0.0
    # The position in `Phase` of the one that has run since the last point.
    current: int = 0
    points: list[PhasePoint] = []


class Activity(Event, kw_only=True):
    """Named work between steps. `stack` is its code, or else the call that asks for it."""

    phase: Phase
    work: Work
    name: Text = ""
    stack: Stack = ()
    # A callback that came with a library.
    library: bool = False
    # For the set-up of epochs, their number.
    calls: int = 0
    seconds: float = 0.0
    # The most that was added between two writes, which is one long call, or a tenth of a second of short ones.
    longest_seconds: float = 0.0
    last_time: float = 0.0
    # From its first call to its last, without import, tracing and compiling; and the steps and their input in that.
    loop_seconds: float = 0.0
    step_seconds: float = 0.0


class EagerTime(Event, kw_only=True):
    """The program's own eager ops. Both figures are estimates."""

    ops: int = 0
    arithmetic_seconds: float = 0.0


class EagerLine(Event, kw_only=True):
    """Sampled eager ops. `stack` is a line that made them, or the setting that has them run eagerly."""

    kind_of_ops: EagerKind
    stack: Stack = ()
    # The lines on the way there that stand in a loop, innermost first, and where each of those loops starts.
    loop_lines: Stack = ()
    loop_starts: list[int] = []
    # The innermost of them is a call of a model.
    in_model: bool = False
    ops: int = 0


class TensorRead(Event, kw_only=True):
    """A line that reads the values of tensors in eager code. The count is an estimate."""

    stack: Stack = ()
    # It asks for a NumPy array, which a trace cannot give. AutoGraph converts `if`, float() and int().
    needs_array: bool = False
    # The first line of the loop that it stands in, and whether a Keras loop that runs eagerly got to it.
    loop_start: int | None = None
    in_keras_loop: bool = False
    reads: int = 0


class Conversion(Event, kw_only=True):
    """A line's slow conversions. `items` is the length of the first list, or the bytes of the first copy."""

    what: Converted
    stack: Stack = ()
    items: int = 0
    calls: int = 0
    seconds: float = 0.0


class StepCost(Event, kw_only=True):
    """The runs of a function or of a session's fetches, which have an op that another event describes."""

    number: int
    runs: int = 0
    # Of the runs that were timed, after the first.
    timed: int = 0
    timed_seconds: float = 0.0
    fastest_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        return self.runs * self.timed_seconds / self.timed if self.timed else 0.0


class MapLoop(Event, kw_only=True):
    """A loop that map_fn has put into a step. `turns` is None if only the running graph knows it."""

    step: int
    stack: Stack = ()
    # It is the loop that vectorized_map falls back on.
    is_fallback: bool = False
    turns: int | None = None
    # In one turn, with its gradient.
    ops: int = 0
    # The start of its ops' names.
    scope: Text = ""


class PythonOp(Event, kw_only=True):
    """A Python function that a step calls."""

    step: int
    name: Text = ""
    stack: Stack = ()
    # It has a loop, or map_fn calls it.
    by_element: bool = False
    calls: int = 0
    seconds: float = 0.0


class HeavyOps(Event, kw_only=True):
    """The convolutions and matrix products of a step, or with no `step` of eager code, in a type that may be slow."""

    step: int | None = None
    dtype: Word
    on_gpu: bool = False
    op_types: list[Word] = []
    stack: Stack = ()
    # The function that `stack` calls to choose the type for all of Keras, and its value.
    setting: Text | None = None
    # In eager code.
    seconds: float = 0.0


class UnrolledLoop(Event, kw_only=True):
    """A line whose ops repeat in a large trace. The counts are of the first such trace, and the seconds of all."""

    number: int
    stack: Stack = ()
    loop: Stack = ()
    is_while: bool = False
    turns: int = 0
    loop_ops: int = 0
    trace_ops: int = 0
    # Those that come before the first gradient.
    own_ops: int = 0
    variables: int = 0
    traces: int = 0
    trace_seconds: float = 0.0
    first_call_seconds: float = 0.0
