"""Finds memory that keeps rising while the program repeats something. Start-up and one long call do not count."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...recording.events.functions import TracedFunction
from ...recording.events.models import ModelsMade
from ...recording.events.process import MIN_STEPS, EagerWork, ProcessEnded, ProcessStarted, Steps, TensorflowLoaded
from ...recording.events.threads import Pool
from ...recording.model import Process
from ..units import size
from .rises import WINDOWS, Rise, Samples, rises
from .steps import main_steps

# This first part of the steps is left out, since it builds, traces and fills caches.
WARM_UP_SHARE = 0.15
# An ensemble, with the parts of its members, can have this many models. More than that means a loop that makes them.
MAX_SET_UP_MODELS = 100
# A rise during fewer calls of TensorFlow than this belongs to those calls, and is no leak.
MIN_REPEATS = 5
# The calls must be spread over this many of the windows. They are sampled, so some may show none.
MIN_REPEATING_WINDOWS = 3


@dataclass(frozen=True)
class MemoryTrend:
    first_bytes: float
    last_bytes: float
    # What the loop gained, without a cache that filled early in it.
    gained_bytes: float
    start: float
    end: float
    per_second_bytes: float
    per_step_bytes: float | None
    unit: str | None
    curve: list[float]

    @property
    def rate(self) -> str:
        if self.per_step_bytes is None:
            return f"{size(self.per_second_bytes)} a second"
        return f"{size(self.per_step_bytes)} with every {self.unit}"

    @property
    def evidence(self) -> dict[str, float | None]:
        return {
            "per_step_bytes": self.per_step_bytes and round(self.per_step_bytes),
            "per_second_bytes": round(self.per_second_bytes),
            "first_bytes": self.first_bytes,
            "last_bytes": self.last_bytes,
        }


def loop_trend(process: Process, samples: Samples, min_bytes: float) -> MemoryTrend | None:
    """A rise that lasts to the last step."""
    steps = main_steps(process)
    if steps is None:
        return None
    warm = next(point for point in steps.points if point.step >= WARM_UP_SHARE * steps.points[-1].step)
    calls = [[(point.time, point.step) for point in steps.points]]
    for rise in rises(samples, warm.time, steps.points[-1].time, min_bytes):
        if _repeats(calls, rise.start, rise.end):
            first = next(point for point in steps.points if point.time >= rise.start)
            return _trend(rise, rise.start, rise.end, steps.points[-1].step - first.step, steps.unit)
    return None


def step_trend(steps: Steps, min_bytes: float) -> MemoryTrend | None:
    """The same from the readings that the agent took at its steps, which do not depend on the machine's load."""
    samples, last = step_readings(steps), steps.points[-1]
    rise = next(rises(samples, WARM_UP_SHARE * last.step, last.step, min_bytes), None)
    if rise is None or (rise.is_late and rise.end - rise.start < MIN_STEPS):
        return None
    first = next(point for point in steps.points if point.step >= rise.start)
    return _trend(rise, first.time, last.time, rise.end - rise.start, steps.unit)


def step_readings(steps: Steps) -> Samples:
    """(step, bytes). There are none outside Linux."""
    return [(point.step, point.resident_bytes) for point in steps.points if point.resident_bytes is not None]


def eager_trend(process: Process, samples: Samples, min_bytes: float, min_seconds: float) -> MemoryTrend | None:
    """A rise after the last step, or with no steps, while the program keeps calling TensorFlow."""
    calls = [[(point.time, point.step) for point in steps.points] for steps in process.all(Steps)]
    calls += [[(point.time, point.calls) for point in work.points] for work in process.all(EagerWork)]
    is_counted = any(started.counts_eager_work for started in process.all(ProcessStarted))
    trends = trends_to_exit(process, samples, min_bytes, min_seconds)
    return next((trend for trend in trends if not is_counted or _repeats(calls, trend.start, trend.end)), None)


def trends_to_exit(process: Process, samples: Samples, min_bytes: float, min_seconds: float) -> Iterator[MemoryTrend]:
    """The rises between the last step or sign of set-up and the exit, longest first."""
    steps, ended = main_steps(process), process.last(ProcessEnded)
    signs = [event.time for kind in (TensorflowLoaded, Pool, TracedFunction) for event in process.all(kind)]
    signs += [models.last_time for models in process.all(ModelsMade) if models.count <= MAX_SET_UP_MODELS]
    set_up = max([*signs, steps.points[-1].time if steps else 0])
    samples = [sample for sample in samples if set_up < sample[0] and (ended is None or sample[0] < ended.time)]
    if samples:
        first, last = samples[0][0], samples[-1][0]
        for rise in rises(samples, first + WARM_UP_SHARE * (last - first), last, min_bytes):
            if rise.end - rise.start >= min_seconds:
                yield _trend(rise, rise.start, rise.end)


def _trend(rise: Rise, start: float, end: float, steps: float = 0, unit: str | None = None) -> MemoryTrend:
    return MemoryTrend(
        first_bytes=rise.first_bytes,
        last_bytes=rise.curve[-1],
        gained_bytes=rise.gained_bytes,
        start=start,
        end=end,
        per_second_bytes=rise.gained_bytes / (end - start),
        per_step_bytes=rise.gained_bytes / max(steps, 1) if unit else None,
        unit=unit,
        curve=rise.curve,
    )


def _repeats(calls: list[list[tuple[float, int]]], start: float, end: float) -> bool:
    """`calls` has (time, count) for each kind of call."""
    made, windows = 0, set()
    for points in calls:
        within = [(time, count) for time, count in points if start <= time <= end]
        made += within[-1][1] - within[0][1] + 1 if within else 0
        windows |= {min(int((time - start) / (end - start) * WINDOWS), WINDOWS - 1) for time, _ in within}
    return made >= MIN_REPEATS and len(windows) >= MIN_REPEATING_WINDOWS
