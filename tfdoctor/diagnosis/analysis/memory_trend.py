"""Tells memory that climbs for good from start-up, a cache that fills, and an allocator's sawtooth."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...recording.events.functions import TracedFunction
from ...recording.events.models import ModelsMade
from ...recording.events.process import ProcessEnded, Steps, TensorflowLoaded
from ...recording.events.threads import Pool
from ...recording.model import Process
from ..units import size
from .steps import main_steps

# The first steps build, trace and warm up.
WARM_UP_SHARE = 0.15
# An ensemble and its members' parts can come to this many models. More than that is a loop that makes them.
MAX_SET_UP_MODELS = 100
WINDOWS = 5
MIN_SAMPLES_PER_WINDOW = 2
# Every window must bring at least this share of the average rise, so a jump or a plateau is no climb.
MIN_SHARE_OF_RISE = 0.3
# The curve has levelled off if its last stair took this many times as long as any other. A leak per epoch also pauses.
LEVEL_FACTOR = 2
# A stair's height, in windows' rises. Below 1, so that a leak of one jump a window makes a stair of each jump.
STAIR = 0.75

Samples = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class MemoryTrend:
    first_bytes: float
    last_bytes: float
    seconds: float
    per_second_bytes: float
    per_step_bytes: float | None
    unit: str | None
    curve: list[float]

    @property
    def gained_bytes(self) -> float:
        return self.per_second_bytes * self.seconds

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


def after_set_up(process: Process, samples: Samples) -> Samples:
    """Plain eager code has no steps, so it is judged from the last sign of set-up, or the last step, to the exit."""
    steps, ended = main_steps(process), process.last(ProcessEnded)
    signs = [event.time for kind in (TensorflowLoaded, Pool, TracedFunction) for event in process.all(kind)]
    signs += [models.last_time for models in process.all(ModelsMade) if models.count <= MAX_SET_UP_MODELS]
    start = max([*signs, steps.points[-1].time if steps else 0])
    return [sample for sample in samples if start < sample[0] and (ended is None or sample[0] < ended.time)]


def find_trend(samples: Samples, steps: Steps | None) -> MemoryTrend | None:
    """`samples` are (time, bytes). The climb must last until the loop, or else the samples, end."""
    if steps:
        first = next(point for point in steps.points if point.step >= WARM_UP_SHARE * steps.points[-1].step)
        start, end = first.time, steps.points[-1].time
    elif samples:
        start, end = samples[0][0] + WARM_UP_SHARE * (samples[-1][0] - samples[0][0]), samples[-1][0]
    else:
        return None
    times = [time for time, _ in samples]
    edges = [bisect_left(times, start + (end - start) * index / WINDOWS) for index in range(WINDOWS + 1)]
    windows = [samples[left:right] for left, right in pairwise(edges)]
    if any(len(window) < MIN_SAMPLES_PER_WINDOW for window in windows):
        return None
    # A window's lowest point is what the sawtooth falls back to.
    floors = [min(amount for _, amount in window) for window in windows]
    rise = (floors[-1] - floors[0]) / (WINDOWS - 1)
    if rise <= 0 or any(after - before < MIN_SHARE_OF_RISE * rise for before, after in pairwise(floors)):
        return None
    # A rising window has its floor at its start, so the floors say nothing of the last one's course.
    if _has_levelled_off(samples[edges[0] : edges[-1]], STAIR * rise):
        return None
    gained = rise * WINDOWS
    return MemoryTrend(
        first_bytes=floors[0],
        last_bytes=windows[-1][-1][1],
        seconds=end - start,
        per_second_bytes=gained / (end - start),
        per_step_bytes=gained / max(steps.points[-1].step - first.step, 1) if steps else None,
        unit=steps.unit if steps else None,
        curve=[amount for window in windows for _, amount in window],
    )


def _has_levelled_off(samples: Samples, stair: float) -> bool:
    marks = [samples[-1]]
    for sample in reversed(samples):
        if sample[1] <= marks[-1][1] - stair:
            marks.append(sample)
    spans = [later[0] - earlier[0] for later, earlier in pairwise(marks)]
    return len(spans) > 1 and spans[0] > LEVEL_FACTOR * max(spans[1:])
