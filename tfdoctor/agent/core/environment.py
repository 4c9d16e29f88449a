"""Notices the lines that change the environment variables which TensorFlow reads."""

from __future__ import annotations

import os

from ...recording.variables import RECORDED_VARIABLES
from ...recording.vocabulary import Area
from .. import internals
from .agent import Agent
from .callsites import Frames
from .observer import Observer, Signal

# One of the recorded variables has a new value. Listeners get its name.
VARIABLE_SET = Signal(Area.SETTINGS)


class Environment(Observer):
    area = Area.SETTINGS
    inherited = ("_set_at",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._set_at: dict[str, Frames] = {}

    def start(self) -> None:
        self.hook(internals.SET_VARIABLE, self._setting, self._set)

    def site_of(self, name: str) -> Frames:
        """Empty if the variable was set before TensorFlow was imported."""
        return self._set_at.get(name, ())

    def _setting(self, variables: object, name: object, value: object) -> object:
        changes = isinstance(name, str) and name in RECORDED_VARIABLES and os.environ.get(name) != value
        return name if changes and variables is os.environ else None

    def _set(self, name: str, _: None) -> None:
        self._set_at[name] = self.sites.here()
        self.agent.publish(VARIABLE_SET, name)
