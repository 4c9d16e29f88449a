"""Keeps the time between a notebook's cells apart, so that no share of the run is diluted by it."""

from __future__ import annotations

from ...recording.vocabulary import Area, Phase, Work
from ..core.agent import Agent
from ..core.clock import Account, Clock, Rank
from ..core.observer import Observer


class Pauses(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._outer: Account | None = None

    def begin(self) -> None:
        account = self._clock.named(Phase.OTHER, Rank.EAGER, Work.BETWEEN_CELLS, ())
        self._outer = self._outer or (account and self._clock.enter(account))

    def end(self) -> None:
        if self._outer is not None:
            self._clock.leave(self._outer)
            self._outer = None
