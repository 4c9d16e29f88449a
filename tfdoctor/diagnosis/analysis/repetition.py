"""Tells traces or compilations that go on from those that level off."""

from collections.abc import Sequence

from ...recording.events.functions import CallPoint

# A fixed set of buckets is used up early. Traces go on if this share of them is in the second half of the calls.
MIN_LATE_SHARE = 0.25
# Nobody chooses more buckets than this. So many traces are costly even if they do stop.
MAX_BUCKETS = 32
_CURVE_LENGTH = 12


def goes_on(points: Sequence[CallPoint], calls: int) -> bool:
    """`points` are evenly spaced in the count of traces or compilations."""
    return bool(points) and sum(point.calls >= calls / 2 for point in points) >= MIN_LATE_SHARE * len(points)


def curve(points: Sequence[CallPoint], calls: int) -> list[float]:
    """How the count rose over the calls."""
    edges = [calls * step / _CURVE_LENGTH for step in range(1, _CURVE_LENGTH + 1)]
    return [sum(point.calls <= edge for point in points) for edge in edges]
