"""Events about traced functions. Their numbers are local to a process."""

from msgspec import Struct

from ..vocabulary import Change
from .base import Event, Stack
from .content import Text, Value


class CallPoint(Struct):
    """How many calls had been made by one retrace or compilation."""

    calls: int
    # Which one it was. A point has one of the two.
    retrace: int | None = None
    compilation: int | None = None


class TracedFunction(Event, kw_only=True):
    """One Python function, over all the tf.functions that wrap it. `stack` is its definition."""

    number: int
    name: Text
    stack: Stack = ()
    # Keras, tf.data or a SavedModel traced it, and not the script.
    library: bool = False
    calls: int = 0
    traces: int = 0
    # Traces after the first. Those inside another trace do not count, nor does the second one that variables need.
    retraces: int = 0
    # Traces that used other variables than the one before.
    new_models: int = 0
    ops: int = 0
    # The constants in its traces, and the tensors and variables that each captured and the one before did not.
    data_bytes: int = 0
    # Those that were still in memory at the latest trace.
    kept_traces: int = 0
    trace_seconds: float = 0.0
    first_trace_seconds: float = 0.0
    points: list[CallPoint] = []


class RetraceCause(Event, kw_only=True):
    """The commonest cause of a function's retraces so far."""

    number: int
    cause: Change
    argument: Text | None = None
    values: list[Value] = []
    input_signature: list[Text] | None = None
    compiled: bool = False
    stack: Stack = ()
    made_at: Stack = ()

    @property
    def values_are_private(self) -> bool:
        """Numbers, shapes and dtypes explain the retracing. A string may be anything."""
        return self.cause == Change.PYTHON_VALUE


class Compilations(Event, kw_only=True):
    """Calls of a function that XLA compiles, and those among them that brought a further shape."""

    number: int
    calls: int = 0
    compilations: int = 0
    compile_seconds: float = 0.0
    points: list[CallPoint] = []


class CompiledShapes(Event, kw_only=True):
    number: int
    argument: Text = ""
    values: list[Text] = []
    stack: Stack = ()


class HiddenCompilations(Event, kw_only=True):
    """A compiled function gets its inputs from an iterator inside the graph."""

    number: int
