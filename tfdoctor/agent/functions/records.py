"""Keeps a record for each Python function that TensorFlow traces, however many tf.functions wrap it."""

from __future__ import annotations

from collections import Counter
from typing import Any, Hashable

from ...recording.counters import Counters, Series, unrecorded
from ...recording.vocabulary import Area, Change
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.weak_state import WeakState
from .signatures import Signature

MAX_FUNCTIONS = 600
_COUNTERS = ("calls", "traces", "retraces", "new_models", "ops", "trace_seconds", "first_trace_seconds")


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


class Functions:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._records: dict[Hashable, FunctionRecord] = {}
        self.of_concrete: WeakState[FunctionRecord] = WeakState()
        agent.after_fork += [self._records.clear, self.of_concrete.clear]

    def record(self, name: str, definition: Frames = (), library: bool = False) -> FunctionRecord:
        key = (name, definition, library)
        with self._agent.lock:
            if key not in self._records:
                if len(self._records) >= MAX_FUNCTIONS:
                    self._agent.fault(Area.FUNCTIONS, f"only the first {MAX_FUNCTIONS} traced functions were followed")
                    return FunctionRecord(0, unrecorded(_COUNTERS), None)
                number = len(self._records) + 1
                fields: dict[str, Any] = {"name": name, "stack": self._agent.stack(definition), "library": library}
                counters, series = self._agent.writer.series(
                    "traced-function",
                    _COUNTERS,
                    ("retrace", "calls"),
                    rows=2 if library else 24,
                    number=number,
                    **fields,
                )
                self._records[key] = FunctionRecord(number, counters, series)
            return self._records[key]

    def record_of(self, concrete: Any) -> FunctionRecord:
        """A function that was loaded, or traced before the agent came, gets its record here."""
        return self.of_concrete.get(concrete) or self.record(str(concrete.graph.name), library=True)
