"""Notices a child that uses TensorFlow though it was forked after the runtime had started."""

from __future__ import annotations

import os

from ...recording.vocabulary import Area
from ..core.agent import Agent
from ..core.callsites import Frames
from .pools import Pools


class Forks:
    def __init__(self, agent: Agent, pools: Pools) -> None:
        self._agent = agent
        self._pools = pools
        self._forking_at: Frames | None = None
        self._forked_at: Frames | None = None
        agent.after_fork.append(self._enter_child)
        agent.before_use.append(self._using)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=lambda: agent.attempt(Area.FORKS, self._forking))

    def _forking(self) -> None:
        self._forking_at = None if self._pools.started_at is None or self._agent.finished else self._agent.sites.here()

    def _enter_child(self) -> None:
        self._forked_at = self._forking_at

    def _using(self, use: str) -> None:
        """Written before the call, which may never return."""
        forked_at, self._forked_at = self._forked_at, None
        if forked_at is not None:
            stack = self._agent.stack
            self._agent.writer.event(
                "used-after-fork",
                use=use,
                stack=stack(),
                fork_stack=stack(forked_at),
                started_stack=stack(self._pools.started_at or ()),
            )
