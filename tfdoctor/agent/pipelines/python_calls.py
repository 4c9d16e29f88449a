"""Counts and times the Python functions that graphs call: py_function, numpy_function and generators."""

from __future__ import annotations

from time import perf_counter
from typing import Any, Callable

from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer

Listener = Callable[[float], None]

# Each trace registers its functions anew, so only the latest this many are followed.
MAX_FOLLOWED = 1_000


class PythonCalls(Observer):
    area = Area.PIPELINES

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._listeners: dict[str, Listener] = {}

    def start(self) -> None:
        self.hook(internals.PYTHON_OP_CALL, self._calling, self._called)

    def follow(self, token: str, listener: Listener) -> None:
        """After each call of this function, and on its thread, `listener` gets its seconds."""
        self._listeners[token] = listener
        if len(self._listeners) > MAX_FOLLOWED:
            del self._listeners[next(iter(self._listeners))]

    def _calling(self, _: object, token: Any, *__: Any) -> tuple[Listener, float] | None:
        listener = self._listeners.get(token.decode() if isinstance(token, bytes) else token)
        return listener and (listener, perf_counter())

    @staticmethod
    def _called(token: tuple[Listener, float], _: object) -> None:
        token[0](perf_counter() - token[1])
