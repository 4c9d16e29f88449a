"""Numbers that change in place: named counters, and series that are thinned to a fixed size."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

MISSING = float("nan")
# An object with one float attribute for each counter.
Counters = Any


@functools.lru_cache(maxsize=None)
def counters_type(names: tuple[str, ...]) -> Any:
    fields = [(name, ctypes.c_double) for name in names]
    # Without __slots__, setting a misspelt counter would quietly make a new attribute.
    return type("Counters", (ctypes.Structure,), {"_fields_": fields, "__slots__": ()})


def unrecorded(names: tuple[str, ...]) -> Counters:
    """Counters that work like recorded ones but reach no file."""
    return counters_type(names)()


class Series:
    """Rows in a fixed space, thinned evenly as they come. The first column must rise.

    The latest row is always kept. A hot caller may skip rows whose position is below `due`.
    """

    def __init__(self, cells: Any, width: int, spacing: float) -> None:
        self._cells = cells
        self._width = width
        self._capacity = (len(cells) - 1) // width
        self._kept = 0
        self.spacing = spacing
        self.due = float("-inf")

    def add(self, *row: float) -> None:
        cells, width, kept = self._cells, self._width, self._kept
        if kept >= self._capacity:
            kept = self._thin()
        cells[1 + kept * width : 1 + (kept + 1) * width] = row
        cells[0] = kept + 1
        if row[0] >= self.due:
            self._kept = kept + 1
            self.due = row[0] + self.spacing

    def _thin(self) -> int:
        cells, width = self._cells, self._width
        kept = (self._capacity + 1) // 2
        for row in range(1, kept):
            source = 1 + 2 * row * width
            cells[1 + row * width : 1 + (row + 1) * width] = cells[source : source + width]
        self._kept = kept
        self.spacing *= 2
        self.due = cells[1 + (kept - 1) * width] + self.spacing
        return kept
