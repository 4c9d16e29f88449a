"""Events about traced functions, Keras models and input pipelines. Numbers are local to a process."""

from msgspec import Struct

from .base import Event, Stack


class CallPoint(Struct):
    """How many calls had been made by one retrace or compilation."""

    calls: int


class TracedFunction(Event, kw_only=True):
    """One Python function, over all the tf.functions that wrap it. `stack` is its definition."""

    number: int
    name: str
    stack: Stack = ()
    # Keras, tf.data or a SavedModel traced it for its own ends.
    library: bool = False
    calls: int = 0
    traces: int = 0
    # Traces after the first, less those within another trace and the second one that variables need.
    retraces: int = 0
    # Traces that used other variables than the one before.
    new_models: int = 0
    ops: int = 0
    trace_seconds: float = 0.0
    first_trace_seconds: float = 0.0
    points: list[CallPoint] = []


class RetraceCause(Event, kw_only=True):
    """The commonest cause of a function's retraces so far."""

    number: int
    cause: str
    argument: str | None = None
    values: list[str] = []
    input_signature: list[str] | None = None
    compiled: bool = False
    stack: Stack = ()
    made_at: Stack = ()


class Compilations(Event, kw_only=True):
    """Calls of a function that XLA compiles, and those among them that brought a further shape."""

    number: int
    calls: int = 0
    compilations: int = 0
    compile_seconds: float = 0.0
    points: list[CallPoint] = []


class CompiledShapes(Event, kw_only=True):
    number: int
    argument: str = ""
    values: list[str] = []
    stack: Stack = ()


class HiddenCompilations(Event, kw_only=True):
    """A compiled function gets its inputs from an iterator inside the graph."""

    number: int


class ModelsMade(Event, kw_only=True):
    """How many models have been built or loaded, and when the latest was."""

    count: int = 0
    last_time: float = 0.0


class ModelPoint(Struct):
    model: int
    time: float
    resident_bytes: int | None = None


class ModelSite(Event, kw_only=True):
    """A call stack that made models one after another, each used before the next was made."""

    stack: Stack = ()
    models: int = 0
    uses: int = 0
    trained: int = 0
    # Uses of a model after a later one had come into use.
    revisited: int = 0
    alive: int = 0
    # By the shapes of the weights, and the file that they came from.
    distinct: int = 0
    loaded: int = 0
    # Calls of clear_session so far.
    cleared: int = 0
    # From making each model to the end of its first use, unless that was training.
    setup_seconds: float = 0.0
    points: list[ModelPoint] = []


class PredictSite(Event, kw_only=True):
    """A line that calls `predict`. Its first call is in `calls` only; the seconds are those of the small calls."""

    stack: Stack = ()
    calls: int = 0
    small_calls: int = 0
    small_rows: int = 0
    seconds: float = 0.0
    overhead_seconds: float = 0.0
    span_seconds: float = 0.0


class Stage(Struct, kw_only=True):
    name: str
    parallel: bool = False
    # A guess at the cost of its function, from the ops in it.
    weight: int = 0
    by_keras: bool = False
    stack: Stack = ()


class Pipeline(Event, kw_only=True):
    """The iterators that one line (`stack`) made over the datasets that another line built."""

    number: int
    stages: list[Stage] = []
    stack: Stack = ()
    # Keras made the iterators, and may stop short of their end.
    by_keras: bool = False
    iterators: int = 0
    rebuilt: int = 0
    exhausted: int = 0
    elements: int = 0
    # The elements whose wait was measured, and those among them that were not ready.
    timed: int = 0
    slow: int = 0
    wait_seconds: float = 0.0
    step_seconds: float = 0.0
    # Making the iterators, and their first elements.
    setup_seconds: float = 0.0
    first_depth: int = 0
    last_depth: int = 0


class PipelineRebuilt(Event, kw_only=True):
    """The first stage of a pipeline that is new for each iterator."""

    number: int
    stack: Stack = ()


class LateSetting(Event, kw_only=True):
    setting: str
    # "imported", "keras-loaded", "driver-started" or "started": what had happened at `read_stack`.
    moment: str
    stack: Stack = ()
    read_stack: Stack = ()
    variable: str | None = None
    # TensorFlow's refusal, if it did not fail silently.
    error: str | None = None
    # Programs started afterwards, which may be what a variable was for.
    later_programs: int = 0
