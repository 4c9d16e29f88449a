"""Finds memory that keeps rising. Start-up, a cache that fills, and memory that rises and falls do not count."""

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

# This first part of the steps is left out, since it builds, traces and fills caches.
WARM_UP_SHARE = 0.15
# An ensemble, with the parts of its members, can have this many models. More than that means a loop that makes them.
MAX_SET_UP_MODELS = 100
# The loop is cut into this many equal windows: enough to tell a steady rise from one or two jumps.
WINDOWS = 5
# With one sample, the lowest point of a window could be a passing peak.
MIN_SAMPLES_PER_WINDOW = 2
# Every window must rise by this share of the average, so that a jump or a flat part is not taken for a leak.
MIN_SHARE_OF_RISE = 0.3
# The rise is cut into equal gains, and each is timed. Memory has levelled off if the last gain took this many times as
# long as any other. It is above 1, because a leak that comes once in each epoch also pauses.
LEVEL_FACTOR = 2
# The size of each such gain, as a share of one window's rise. It is below 1, so that if memory jumps once in each
# window, every jump counts as a gain.
GAIN_SHARE = 0.75
# If the first half of the curve gained this many times as much as the second, something was filling up.
FILL_FACTOR = 2

Samples = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class MemoryTrend:
    first_bytes: float
    last_bytes: float
    # What the loop gained, without a cache that filled early in it.
    gained_bytes: float
    seconds: float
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


def after_set_up(process: Process, samples: Samples) -> Samples:
    """Plain eager code has no steps, so it is judged from the last sign of set-up, or the last step, to the exit."""
    steps, ended = main_steps(process), process.last(ProcessEnded)
    signs = [event.time for kind in (TensorflowLoaded, Pool, TracedFunction) for event in process.all(kind)]
    signs += [models.last_time for models in process.all(ModelsMade) if models.count <= MAX_SET_UP_MODELS]
    start = max([*signs, steps.points[-1].time if steps else 0])
    return [sample for sample in samples if start < sample[0] and (ended is None or sample[0] < ended.time)]


def find_trend(samples: Samples, steps: Steps | None) -> MemoryTrend | None:
    """`samples` are (time, bytes). The rise must last to the end of the loop, or else of the samples."""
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
    # Memory rises and falls within each step, so only the lowest point of a window shows what is kept.
    floors = [min(amount for _, amount in window) for window in windows]
    rise = (floors[-1] - floors[0]) / (WINDOWS - 1)
    if rise <= 0 or any(after - before < MIN_SHARE_OF_RISE * rise for before, after in pairwise(floors)):
        return None
    # A rising window is lowest at its start, so these points do not show what happened within the last one.
    if _has_levelled_off(samples[edges[0] : edges[-1]], GAIN_SHARE * rise):
        return None
    gained = rise * WINDOWS
    return MemoryTrend(
        first_bytes=floors[0],
        last_bytes=windows[-1][-1][1],
        gained_bytes=gained * _lasting_share(floors),
        seconds=end - start,
        per_second_bytes=gained / (end - start),
        per_step_bytes=gained / max(steps.points[-1].step - first.step, 1) if steps else None,
        unit=steps.unit if steps else None,
        curve=[amount for window in windows for _, amount in window],
    )


def _lasting_share(floors: Sequence[float]) -> float:
    """After a cache has filled, the allocator still drifts upwards. The two must not add up to a leak."""
    middle = floors[len(floors) // 2]
    early, late = middle - floors[0], floors[-1] - middle
    return 2 * late / (early + late) if early > FILL_FACTOR * late else 1


def _has_levelled_off(samples: Samples, gain: float) -> bool:
    marks = [samples[-1]]
    for sample in reversed(samples):
        if sample[1] <= marks[-1][1] - gain:
            marks.append(sample)
    spans = [later[0] - earlier[0] for later, earlier in pairwise(marks)]
    return len(spans) > 1 and spans[0] > LEVEL_FACTOR * max(spans[1:])
