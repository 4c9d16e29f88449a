"""Keeps a record for each Python function that TensorFlow traces, however many tf.functions wrap it."""

from __future__ import annotations

from collections import Counter
from typing import Any, Hashable
from weakref import WeakSet

from ...recording.counters import Counters, Series, unrecorded
from ...recording.vocabulary import Area, Change
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..core.weak_state import WeakState
from .signatures import Signature

# Keras and tf.data trace tens of functions. This many still fit in the area's share of the recording.
MAX_FUNCTIONS = 600
_COUNTERS = (
    "calls",
    "traces",
    "retraces",
    "new_models",
    "ops",
    "data_bytes",
    "kept_traces",
    "trace_seconds",
    "first_trace_seconds",
)


class FunctionRecord:
    def __init__(self, number: int, counters: Counters, series: Series | None) -> None:
        self.number = number
        self.counters = counters
        self.series = series
        # What follows is about its retraces.
        self.causes: Counter[tuple[Change, str]] = Counter()
        self.values: dict[tuple[Change, str], list[str]] = {}
        self.shapes: Signature = {}
        self.variables: object = None
        self.captured: set[int] = set()
        self.graphs: WeakSet[Any] = WeakSet()


class Functions(Observer):
    area = Area.FUNCTIONS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._records: dict[Hashable, FunctionRecord] = {}
        self.of_concrete: WeakState[FunctionRecord] = WeakState()

    def record(self, name: str, definition: Frames = (), library: bool = False) -> FunctionRecord:
        key = (name, definition, library)
        with self.agent.lock:
            if key not in self._records:
                if len(self._records) >= MAX_FUNCTIONS:
                    self.fault(f"only the first {MAX_FUNCTIONS} traced functions were followed")
                    return FunctionRecord(0, unrecorded(_COUNTERS), None)
                number = len(self._records) + 1
                counters, series = self.writer.series(
                    "traced-function",
                    _COUNTERS,
                    ("retrace", "calls"),
                    rows=2 if library else 24,
                    number=number,
                    name=name,
                    stack=self.stack(definition),
                    library=library,
                )
                self._records[key] = FunctionRecord(number, counters, series)
            return self._records[key]

    def record_of(self, concrete: Any) -> FunctionRecord:
        """A function that was loaded, or traced before the agent came, gets its record here."""
        return self.of_concrete.get(concrete) or self.record(str(concrete.graph.name), library=True)
