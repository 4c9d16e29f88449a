"""Notes the script's line whenever a step or an op gets a close look, for the case that it is killed."""

from __future__ import annotations

from time import time

from ...recording.counters import Counters
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.steps import StepCounters

MAX_LINES = 300


class LastLine:
    def __init__(self, agent: Agent, steps: StepCounters) -> None:
        self._agent = agent
        self._lines: dict[Frames, Counters] = {}
        agent.after_fork.append(self._lines.clear)
        steps.listeners.append(self.note)

    def note(self) -> None:
        site = self._agent.sites.here()
        line = self._lines.get(site[:1])
        if line is None and site and len(self._lines) < MAX_LINES:
            line = self._agent.writer.counters("line-seen", ("last_time",), stack=self._agent.stack(site))
            self._lines[site[:1]] = line
        if line is not None:
            line.last_time = time()
