"""Lays out the phases and the flame graph, in percent of the page's width, for a template to draw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..diagnosis.types import Call, Profile, Timeline
from ..diagnosis.units import duration, place

# Narrower boxes cannot be seen.
MIN_WIDTH = 0.15
MAX_DEPTH = 24
# Stretches are drawn in this many columns, so that a moment of one phase does not look like a stripe of noise.
COLUMNS = 80


@dataclass(frozen=True)
class Box:
    left: float
    width: float
    # Rows from the top in a flame graph, and percent from the bottom in the phases over time.
    top: float
    height: float
    label: str
    tip: str
    kind: str


@dataclass(frozen=True)
class PhaseChart:
    label: str
    bar: list[Box]
    over_time: list[Box]
    span: str


@dataclass(frozen=True)
class Flame:
    label: str
    boxes: list[Box]
    rows: int


def phase_chart(timeline: Timeline) -> PhaseChart:
    total, left, bar = sum(timeline.totals.values()) or 1, 0.0, []
    for phase, seconds in sorted(timeline.totals.items(), key=lambda pair: -pair[1]):
        if (width := 100 * seconds / total) >= MIN_WIDTH:
            bar.append(Box(left, width, 0, 100, f"{phase} {width:.0f}%", f"{phase}: {duration(seconds)}", phase))
            left += width
    start, end = (timeline.stretches[0][0], timeline.stretches[-1][1]) if timeline.stretches else (0, 0)
    return PhaseChart(timeline.label, bar, list(_columns(timeline, start, end)), duration(end - start))


def _columns(timeline: Timeline, start: float, end: float) -> Iterator[Box]:
    step = (end - start) / COLUMNS
    for column in range(COLUMNS if step > 0 else 0):
        begin, shares, top = start + column * step, dict.fromkeys(timeline.totals, 0.0), 0.0
        for first, last, parts in timeline.stretches:
            for phase, share in parts.items():
                shares[phase] += share * max(min(last, begin + step) - max(first, begin), 0) / step
        for phase, share in shares.items():
            if share >= 0.005:
                yield Box(
                    100 * column / COLUMNS,
                    100 / COLUMNS,
                    top,
                    100 * share,
                    "",
                    f"{phase} {share:.0%} at {duration(begin - start)}",
                    phase,
                )
                top += 100 * share


def flame(profile: Profile) -> Flame:
    stacks: dict[tuple[Call, ...], float] = defaultdict(float)
    for stack, seconds in profile.stacks.items():
        stacks[_folded(stack)] += seconds
    boxes = list(_boxes(stacks, 0, 0.0, sum(stacks.values())))
    return Flame(profile.label, boxes, int(max((box.top for box in boxes), default=0)) + 1)


def _folded(stack: tuple[Call, ...]) -> tuple[Call, ...]:
    """Of each run of library frames only the first is kept, which is the call that the user made."""
    return tuple(call for index, call in enumerate(stack) if call.is_users or not index or stack[index - 1].is_users)


def _boxes(stacks: dict[tuple[Call, ...], float], depth: int, left: float, total: float) -> Iterator[Box]:
    children: dict[Call, dict[tuple[Call, ...], float]] = defaultdict(dict)
    for stack, seconds in stacks.items():
        if depth < min(len(stack), MAX_DEPTH):
            children[stack[depth]][stack] = seconds
    for call, beneath in sorted(children.items(), key=lambda pair: -sum(pair[1].values())):
        seconds, location = sum(beneath.values()), call.location
        if (width := 100 * seconds / total) >= MIN_WIDTH:
            label = f"{place(location)} {location.source.strip()}" if call.is_users else location.function
            tip = f"{label}: {duration(seconds)}" + ("" if call.is_users else f", in {location.file}")
            yield Box(left, width, depth, 1, label, tip, "own" if call.is_users else "library")
            yield from _boxes(beneath, depth + 1, left, total)
            left += width
