"""Events about input pipelines. Their numbers are local to a process."""

from msgspec import Struct

from .base import Event, Stack
from .content import Text


class Stage(Struct, kw_only=True):
    name: Text
    parallel: bool = False
    # Its num_parallel_calls, where -1 is AUTOTUNE or a number that is not known.
    calls: int = -1
    # A guess at the cost of its function, from the ops in it.
    weight: int = 0
    by_keras: bool = False
    stack: Stack = ()
    # If Keras reads a PyDataset here: its workers, and whether they are processes.
    workers: int | None = None
    multiprocessing: bool = False


class WaitPoint(Struct):
    """The pipeline's counters of these names, as they stood."""

    timed: int
    slow: int
    wait_seconds: float
    step_seconds: float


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
    points: list[WaitPoint] = []
    longest_wait_seconds: float = 0.0
    # The slow waits during which the process's CPU time was measured, and that CPU time.
    cpu_wait_seconds: float = 0.0
    cpu_seconds: float = 0.0
    # Making the iterators, and their first elements.
    setup_seconds: float = 0.0
    first_depth: int = 0
    last_depth: int = 0
    # 1 if a function reads it, and only the wait for its Python code was timed.
    is_lower_bound: int = 0


class PipelineRebuilt(Event, kw_only=True):
    """The first stage of a pipeline that is new for each iterator."""

    number: int
    stack: Stack = ()
