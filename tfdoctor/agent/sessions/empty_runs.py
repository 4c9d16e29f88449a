"""Counts the runs that fetch only what they feed, for each line."""

from __future__ import annotations

from typing import Any

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from .runs import NOTHING_EXECUTED

# This only bounds the recording. Each line is one finding.
MAX_LINES = 300


class EmptyRuns(Observer):
    area = Area.SESSIONS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._records: dict[Frames, Counters] = {}

    def start(self) -> None:
        self.subscribe(NOTHING_EXECUTED, self._count)

    def _count(self, tensors: list[Any], fed_bytes: int) -> None:
        frames = self.sites.here()
        record = self._records.get(frames[:1])
        if record is None:
            if len(self._records) >= MAX_LINES:
                self.fault(f"only the first {MAX_LINES} lines whose runs execute nothing were recorded")
                return
            names = [tensor.name for tensor in tensors[:4]]
            record = self.writer.counters("idle-run", ("runs", "fed_bytes"), stack=self.stack(frames), tensors=names)
            self._records[frames[:1]] = record
        record.runs += 1
        record.fed_bytes += fed_bytes
