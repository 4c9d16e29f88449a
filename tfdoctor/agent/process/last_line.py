"""Notes the script's line whenever a step or an op is measured, in case the process is killed."""

from __future__ import annotations

from time import time

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..core.steps import STEP_MEASURED

# This only bounds the recording. Steps are run from a few lines, and eager ops from some tens.
MAX_LINES = 300


class LastLine(Observer):
    area = Area.CRASHES

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._lines: dict[Frames, Counters] = {}

    def start(self) -> None:
        self.subscribe(STEP_MEASURED, self._note)
        self._note()

    def _note(self) -> None:
        site = self.sites.here()
        if not site:
            return
        # Past the limit, the latest line is an unknown one, and not an earlier one that would be wrong.
        if site[:1] not in self._lines and len(self._lines) >= MAX_LINES:
            site = ()
        if site[:1] not in self._lines:
            self._lines[site[:1]] = self.writer.counters("line-seen", ("last_time",), stack=self.stack(site))
        self._lines[site[:1]].last_time = time()
