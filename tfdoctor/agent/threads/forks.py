"""Notices a child that uses TensorFlow though it was forked after the runtime had started."""

from __future__ import annotations

import os

from ...recording.vocabulary import Area
from ..core.agent import USING_AFTER_FORK, Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from .pools import Pools


class Forks(Observer):
    area = Area.FORKS
    inherited = ("_forking_at",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._pools = agent.get(Pools)
        self._forking_at: Frames | None = None
        self._forked_at: Frames | None = None

    def start(self) -> None:
        self.subscribe(USING_AFTER_FORK, self._using)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=lambda: self.attempt(self._forking))

    def _forking(self) -> None:
        self._forking_at = None if self._pools.started_at is None or self.agent.finished else self.sites.here()

    def forked(self) -> None:
        self._forked_at = self._forking_at

    def _using(self, use: str) -> None:
        """Written before the call, which may never return."""
        forked_at, self._forked_at = self._forked_at, None
        if forked_at is not None:
            stack = self.stack
            self.writer.event(
                "used-after-fork",
                use=use,
                stack=stack(),
                fork_stack=stack(forked_at),
                started_stack=stack(self._pools.started_at or ()),
            )
