"""Follows the thread settings that the script makes outside a session's config."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from ...recording.variables import INTER_VARIABLE, INTRA_VARIABLE
from ...recording.vocabulary import Area, Role, SetBy
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.environment import VARIABLE_SET, Environment
from ..core.observer import Observer

VARIABLES = {Role.INTRA: INTRA_VARIABLE, Role.INTER: INTER_VARIABLE}
# This only bounds the recording, for a program that sets the sizes in a loop.
MAX_SETTINGS = 50


class ThreadRequestState(NamedTuple):
    source: SetBy
    text: str
    size: int | None
    site: Frames


class ThreadSettings(Observer):
    area = Area.THREADS
    inherited = ("through_api",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._environment = agent.get(Environment)
        self.changes = 0
        self._latest: dict[Role, ThreadRequestState | None] = {}
        self.through_api: dict[Role, ThreadRequestState] = {}

    def start(self) -> None:
        self.hook(internals.SET_INTRA_THREADS, lambda _, size: (Role.INTRA, size), self._set)
        self.hook(internals.SET_INTER_THREADS, lambda _, size: (Role.INTER, size), self._set)
        self.subscribe(VARIABLE_SET, self._variable_set)

    def catch_up(self) -> None:
        context = internals.eager_context()
        if context is not None:
            for role, size in zip((Role.INTRA, Role.INTER), internals.requested_threads(context)):
                if size:
                    self.through_api[role] = _through_api(role, size, ())

    def from_variable(self, role: Role) -> ThreadRequestState | None:
        name = VARIABLES[role]
        text = os.environ.get(name, "").strip()
        try:
            size = int(text or 0)
        except ValueError:
            size = None
        return (
            None
            if size == 0
            else ThreadRequestState(SetBy.ENVIRONMENT, f"{name}={text}", size, self._environment.site_of(name))
        )

    def describe(self, request: ThreadRequestState | None) -> dict[str, Any] | None:
        if request is None:
            return None
        return {
            "source": request.source,
            "text": request.text,
            "size": request.size,
            "stack": self.stack(request.site),
        }

    def _set(self, setting: tuple[Role, Any], _: None) -> None:
        role, size = setting
        self.through_api.pop(role, None)
        if size:
            self.through_api[role] = _through_api(role, size, self.sites.here())
        self._record(role, self.through_api.get(role))

    def _variable_set(self, name: str) -> None:
        for role, variable in VARIABLES.items():
            if name == variable:
                self._record(role, self.from_variable(role))

    def _record(self, role: Role, request: ThreadRequestState | None) -> None:
        if request == self._latest.get(role):
            return
        self._latest[role] = request
        self.changes += 1
        if self.changes > MAX_SETTINGS:
            self.fault(f"only the first {MAX_SETTINGS} thread settings were recorded")
        elif request is not None:
            self.writer.event("thread-setting", role=role, wish=self.describe(request))


def _through_api(role: Role, size: int, site: Frames) -> ThreadRequestState:
    return ThreadRequestState(SetBy.API, f"set_{role}_op_parallelism_threads({size})", int(size), site)
