"""Notices the lines that change the environment variables which TensorFlow reads."""

from __future__ import annotations

import os
from typing import Callable

from .. import internals
from .agent import Agent
from .callsites import Frames


class Environment:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._listeners: dict[str, Callable[[str], None]] = {}
        self._sites: dict[str, Frames] = {}
        agent.hooks.around(internals.SET_VARIABLE, self._setting, self._set)

    def listen(self, names: tuple[str, ...], listener: Callable[[str], None]) -> None:
        """Call back with a variable's name after its value has changed."""
        self._listeners.update(dict.fromkeys(names, listener))

    def site_of(self, name: str) -> Frames:
        """Empty if the variable was set before TensorFlow was imported."""
        return self._sites.get(name, ())

    def _setting(self, variables: object, name: object, value: object) -> object:
        changes = isinstance(name, str) and name in self._listeners and os.environ.get(name) != value
        return name if changes and variables is os.environ else None

    def _set(self, name: str, _: None) -> None:
        self._sites[name] = self._agent.sites.here()
        self._listeners[name](name)
