"""Books the time of saving and of writing summaries, for each line."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...recording.vocabulary import Area, Phase, Work
from .. import internals
from ..core.agent import Agent
from ..core.clock import Account, Clock, Rank
from ..core.observer import Observer


class SavingTimes(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)

    def start(self) -> None:
        self._clock.time_calls_by(internals.SAVE, partial(self._account, Work.SAVING))
        self._clock.time_calls_by(internals.WRITE_SUMMARY, partial(self._account, Work.LOGGING))

    def _account(self, work: Work, *_: Any, **__: Any) -> Account | None:
        clock = self._clock
        in_callback = clock.account.phase == Phase.CALLBACKS
        # What a callback logs is that callback's work.
        if clock.account.rank >= Rank.TRACE or (in_callback and work == Work.LOGGING):
            return None
        return clock.named(Phase.SAVING, Rank.SAVING, work, self.sites.here(), clock.account.name)
