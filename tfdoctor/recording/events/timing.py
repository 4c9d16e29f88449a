"""Events about where a process's time went."""

from msgspec import Struct, field

from ..vocabulary import Phase, Work
from .base import Event, Stack
from .content import Text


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
    last_time: float = 0.0
    # From its first call to its last, without import, tracing and compiling; and the steps and their input in that.
    loop_seconds: float = 0.0
    step_seconds: float = 0.0


class EagerTime(Event, kw_only=True):
    """The program's own eager ops. All three figures are estimates."""

    ops: int = 0
    seconds: float = 0.0
    arithmetic_seconds: float = 0.0
