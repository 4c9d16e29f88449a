"""Divides a stream's space, so that an area that writes too much cannot use up the room of the others."""

from __future__ import annotations

from typing import Collection

from .vocabulary import Area


class Shares:
    """Half of `total` is split evenly, and is kept for each area. The other half goes to whichever needs it first."""

    def __init__(self, total: int, areas: Collection[Area]) -> None:
        self._own = dict.fromkeys(areas, total // 2 // len(areas))
        self._spare = total - sum(self._own.values())

    def take(self, area: Area, amount: int) -> bool:
        """Returns False, and takes nothing, if there is not enough."""
        own = min(amount, self._own[area])
        if amount - own > self._spare:
            return False
        self._own[area] -= own
        self._spare -= amount - own
        return True
