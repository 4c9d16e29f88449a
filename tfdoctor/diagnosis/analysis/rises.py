"""Finds a steady rise at the end of a curve of memory. A jump, a cache that fills, and a sawtooth are none."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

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

# A leak may begin at any time. So ever shorter ends of the loop are tried, each this share of the one before.
NEXT_END_SHARE = 0.85
# A short end of any rising curve looks straight, so there every window must rise by this share of the average.
MIN_SHARE_OF_LATE_RISE = 0.7
# Fewer samples than this can rise by a jump or two, as when a program evaluates and saves its model at the end.
MIN_SHORT_RISE_SAMPLES = 4

# (position, bytes), where the position is a time or a step.
Samples = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Rise:
    start: float
    end: float
    is_late: bool
    first_bytes: float
    # Without a cache that filled early on.
    gained_bytes: float
    curve: list[float]


def rises(samples: Samples, start: float, end: float, min_bytes: float) -> Iterator[Rise]:
    """Those that last to `end`, longest first."""
    positions, is_late = [position for position, _ in samples], False
    first = bisect_left(positions, start)
    while start < end:
        edges = [bisect_left(positions, start + (end - start) * index / WINDOWS) for index in range(WINDOWS + 1)]
        if edges[-1] - edges[0] < MIN_SAMPLES_PER_WINDOW * WINDOWS:
            return
        windows = [samples[left:right] for left, right in pairwise(edges)]
        gained = _gain(windows, MIN_SHARE_OF_LATE_RISE if is_late else MIN_SHARE_OF_RISE)
        if gained >= min_bytes and not _is_last_tooth(samples[first : edges[0]], windows[-1]):
            curve = [amount for window in windows for _, amount in window]
            yield Rise(start, end, is_late, min(amount for _, amount in windows[0]), gained, curve)
        start, is_late = end - NEXT_END_SHARE * (end - start), True


def short_rise(samples: Samples, min_bytes: float) -> Samples:
    """The last samples, if each is well above the one before, but they are too few for `rises`."""
    for count in range(min(len(samples), MIN_SAMPLES_PER_WINDOW * WINDOWS - 1), MIN_SHORT_RISE_SAMPLES - 1, -1):
        last = samples[-count:]
        gains = [after - before for (_, before), (_, after) in pairwise(last)]
        is_steady = min(gains) >= MIN_SHARE_OF_RISE * sum(gains) / len(gains)
        if sum(gains) >= min_bytes and is_steady and not _is_last_tooth(samples[:-count], last[-1:]):
            return last
    return []


def _gain(windows: list[Samples], min_share: float) -> float:
    if any(len(window) < MIN_SAMPLES_PER_WINDOW for window in windows):
        return 0
    # Memory rises and falls within each step, so only the lowest point of a window shows what is kept.
    floors = [min(amount for _, amount in window) for window in windows]
    rise = (floors[-1] - floors[0]) / (WINDOWS - 1)
    if rise <= 0 or any(after - before < min_share * rise for before, after in pairwise(floors)):
        return 0
    # A rising window is lowest at its start, so these points do not show what happened within the last one.
    if _has_levelled_off([sample for window in windows for sample in window], GAIN_SHARE * rise):
        return 0
    return rise * WINDOWS * _lasting_share(floors)


def _is_last_tooth(earlier: Samples, last_window: Samples) -> bool:
    """Memory has been this high for as long before, and came down again."""
    floor = min(amount for _, amount in last_window)
    return sum(amount >= floor for _, amount in earlier) >= len(last_window) / 2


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
