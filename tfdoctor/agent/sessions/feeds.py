"""Notices large arrays that are fed again unchanged."""

from __future__ import annotations

import sys
from typing import Any
from zlib import crc32

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from .graphs import GraphState
from .runs import LARGE_FEED, LARGE_FEED_BYTES

# Comparing this many elements takes microseconds, and any new batch of data differs in them.
SAMPLED_ELEMENTS = 256
# A program with a graph for each item has no limit on its feeds. Only the latest are followed.
MAX_FOLLOWED = 300
# Rows are copied out in pieces of about this size when an array is not contiguous.
_PIECE_BYTES = 1 << 20


class FedArray:
    """What was last fed to one tensor from one line.

    A cheap sample is compared at every feed. It cannot see sparse changes, so a streak of equal samples
    counts only once a full checksum has confirmed it, and those are taken at doubling intervals.
    """

    def __init__(self) -> None:
        self.record: Counters | None = None
        self.feeds = 0
        self.unchanged = 0
        self._sample: object = None
        self._checksum: int | None = None
        self._confirmed = False
        self._next_check = 0
        self._interval = 1

    def see(self, array: Any) -> None:
        self.feeds += 1
        # An odd stride, so that the samples do not all fall in one column.
        stride = array.size // SAMPLED_ELEMENTS | 1
        sample = (array.shape, array.flat[::stride].tobytes())
        if sample != self._sample:
            self._sample, self._checksum, self._confirmed = sample, None, False
            return
        if self.feeds >= self._next_check:
            previous, self._checksum = self._checksum, _checksum(array)
            self._confirmed = previous == self._checksum
            self._next_check = self.feeds + self._interval
            self._interval *= 2
        if self._confirmed:
            self.unchanged += 1


class Feeds(Observer):
    area = Area.FEEDS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._arrays: dict[tuple[int, str, Frames], FedArray] = {}

    def start(self) -> None:
        self.subscribe(LARGE_FEED, self._compare)

    def _compare(self, graph: GraphState, feeds: dict[Any, Any]) -> None:
        site = None
        for key, array in feeds.items():
            if array.nbytes < LARGE_FEED_BYTES or not hasattr(array, "flat") or array.dtype.hasobject:
                continue
            site = self.sites.here() if site is None else site
            name = f"input {key[1]}" if isinstance(key, tuple) else internals.fed_tensor(key).name
            fed = self._follow((graph.number, name, site))
            fed.see(array)
            if not fed.unchanged:
                continue
            if fed.record is None:
                fed.record = self.writer.counters(
                    "repeated-feed",
                    ("feeds", "unchanged", "graph_runs"),
                    graph=graph.number,
                    stack=self.stack(site),
                    tensor=name,
                    array_bytes=array.nbytes,
                )
            fed.record.feeds, fed.record.unchanged = fed.feeds, fed.unchanged
            fed.record.graph_runs = graph.counters.runs

    def _follow(self, key: tuple[int, str, Frames]) -> FedArray:
        # Moved to the end, so that the one dropped is the one longest unseen.
        known = self._arrays.pop(key, None)
        fed = self._arrays[key] = known or FedArray()
        if len(self._arrays) > MAX_FOLLOWED:
            dropped = next(iter(self._arrays))
            self._arrays.pop(dropped, None)
            # The feeds of an earlier graph are over, so dropping them hides nothing.
            if dropped[0] == key[0]:
                self.fault(f"only {MAX_FOLLOWED} large feeds of one graph were compared")
        return fed


def _checksum(array: Any) -> int:
    if array.flags.f_contiguous:
        array = array.T
    contiguous = sys.modules["numpy"].ascontiguousarray
    rows = max(1, _PIECE_BYTES * len(array) // array.nbytes)
    checksum = 0
    for first in range(0, len(array), rows):
        checksum = crc32(contiguous(array[first : first + rows]).view("uint8"), checksum)
    return checksum
