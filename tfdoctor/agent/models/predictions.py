"""Times the calls of `predict`, `fit` and `evaluate`, and the part of each that is not the model's own work."""

from __future__ import annotations

from time import perf_counter, time
from typing import Any, Mapping, NamedTuple, Sequence

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..core.sampling import Sampling
from ..core.steps import StepCounters
from .batches import batch_rows, by_name, rows_in

# This only bounds the recording. Few programs call predict from more than ten lines.
MAX_SITES = 200
# A call of predict is small up to this many rows, which is twice Keras's default batch.
SMALL_ROWS = 64
_COUNTERS = ("calls", "small_calls", "small_rows", "seconds", "overhead_seconds", "span_seconds")


class Prediction(NamedTuple):
    method: str
    site: Frames
    # None unless the input is small.
    small_rows: int | None
    timed_before: float
    started: float


class Predictions(Observer):
    area = Area.KERAS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._sampling = agent.get(Sampling)
        self._steps = agent.get(StepCounters)
        # The counters, and when the line's first call ended.
        self._sites: dict[tuple[str, Frames], tuple[Counters, float]] = {}
        self._latest: Counters | None = None

    def begin(self, method: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Prediction | None:
        # In graph mode predict builds no pipeline, and costs no more than a session run.
        if not internals.executing_eagerly():
            return None
        self._sampling.flush()
        return Prediction(
            method, self.sites.here(), _small_rows(method, args, kwargs), self._steps.inside_seconds, perf_counter()
        )

    def end(self, prediction: Prediction, result: object) -> None:
        self._sampling.flush()
        if prediction.method == "predict":
            self._note_result(_array_bytes(result))
        now, line, small_rows = perf_counter(), (prediction.method, prediction.site[:1]), prediction.small_rows
        if line not in self._sites:
            # The first call is left out of the times, since it traces.
            if len(self._sites) < MAX_SITES:
                stack = self.stack(prediction.site)
                counters = self.writer.counters(
                    "predict-site",
                    _COUNTERS,
                    stack=stack,
                    method=prediction.method,
                    first_is_small=small_rows is not None,
                )
                counters.calls = 1
                self._sites[line] = counters, now
            else:
                self.fault(f"only the first {MAX_SITES} lines that call predict, fit or evaluate were followed")
            return
        counters, first = self._sites[line]
        counters.calls += 1
        counters.span_seconds = now - first
        if small_rows is not None:
            seconds = now - prediction.started
            counters.small_calls += 1
            counters.small_rows += small_rows
            counters.seconds += seconds
            counters.overhead_seconds += seconds - (self._steps.inside_seconds - prediction.timed_before)

    def _note_result(self, result_bytes: int) -> None:
        if self._latest is None:
            self._latest = self.writer.counters("last-prediction", ("result_bytes", "ended"))
        self._latest.result_bytes, self._latest.ended = result_bytes, time()


def _small_rows(method: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> int | None:
    given = by_name(method, args, kwargs)
    rows = rows_in(given.get("x"))
    if method == "predict":
        return rows if rows is not None and rows <= SMALL_ROWS else None
    is_one_step = given.get("epochs", 1) == 1 and given.get("validation_data") is None
    return rows if is_one_step and rows == batch_rows(method, args, kwargs) else None


def _array_bytes(result: Any) -> int:
    if type(result) in (dict, list, tuple):
        return sum(map(_array_bytes, result.values() if type(result) is dict else result))
    return int(result.nbytes) if type(result).__module__ == "numpy" else 0
