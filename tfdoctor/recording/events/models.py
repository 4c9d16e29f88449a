"""Events about Keras models and SavedModels."""

from msgspec import Struct

from .base import Event, Stack
from .content import Word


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
    """A line that calls `method`. Its first call is in `calls` only; the seconds are those of the small calls."""

    stack: Stack = ()
    method: Word = "predict"
    calls: int = 0
    first_is_small: bool = True
    small_calls: int = 0
    small_rows: int = 0
    seconds: float = 0.0
    overhead_seconds: float = 0.0
    span_seconds: float = 0.0


class Recompiled(Event, kw_only=True):
    """A line that compiles a model for what it has been compiled for before, and the traces that followed."""

    stack: Stack = ()
    compiles: int = 0
    traced: int = 0
    trace_seconds: float = 0.0


class LastPrediction(Event, kw_only=True):
    """What the latest call of `predict` returned, which it had gathered batch by batch."""

    result_bytes: int = 0
    ended: float = 0.0
