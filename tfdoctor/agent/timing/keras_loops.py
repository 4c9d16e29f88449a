"""Books the time of Keras's loops: the steps, the set-up of each epoch, and the validation."""

from __future__ import annotations

from _thread import get_ident
from functools import partial
from typing import Any

from ...recording.vocabulary import Area, Phase, Work
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.clock import Account, Clock, Rank
from ..core.observer import Observer
from ..core.steps import StepCounters
from ..core.weak_state import WeakState
from ..models.batches import batch_rows
from .steps import StepTimes


class KerasLoops(Observer):
    area = Area.TIMING
    inherited = ("_eager_loop", "_new_iterator", "_compiled_at")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._steps = agent.get(StepTimes)
        self._counters = agent.get(StepCounters)
        self._eager_loop = self._new_iterator = self._clock.idle
        self._compiled_at: WeakState[Frames] = WeakState()
        # Of the latest call: the line that makes it run eagerly, and the rows in one of its batches.
        self.eager_setting: Frames = ()
        self.batch_rows: int | None = None

    @property
    def is_in_eager_loop(self) -> bool:
        return self._clock.account is self._eager_loop

    @property
    def is_running(self) -> bool:
        return get_ident() in self._counters.inside_model

    def start(self) -> None:
        clock = self._clock
        self._eager_loop = clock.shared(Phase.EAGER, Rank.KERAS_LOOP, runs_eagerly=True)
        self._new_iterator = clock.shared(Phase.INPUT, Rank.INPUT)
        for method, point in internals.MODEL_METHODS.items():
            clock.time_calls_by(point, partial(self._account, method))
        clock.time_calls_by(internals.GRAPH_VALIDATION, lambda *_, **__: self._validation())
        clock.time_calls_by(internals.ITERATOR_INIT, self._making_iterator)
        self.hook(internals.COMPILE_MODEL, self._compiling)

    def _compiling(self, model: Any, *_: Any, **__: Any) -> None:
        self._compiled_at.put(model, self.sites.here())

    def _account(self, method: str, model: Any, *args: Any, **kwargs: Any) -> Account | None:
        clock = self._clock
        if clock.account.rank >= Rank.STEP and clock.follows_this_thread:
            return None
        if clock.account.rank < Rank.KERAS_LOOP:
            self.batch_rows = batch_rows(method, args, kwargs)
        if method == "evaluate":
            return self._validation()
        if self._steps.eager_switch is not None or internals.runs_eagerly(model):
            self.eager_setting = self._steps.eager_switch or self._compiled_at.get(model) or self.sites.here()
            return self._eager_loop
        if method.endswith("_on_batch"):
            return clock.steps
        return self._loop(method)

    def _loop(self, method: str) -> Account | None:
        clock = self._clock
        set_up = clock.named(Phase.OTHER, Rank.KERAS_LOOP, Work.EPOCH_SET_UP, self.sites.here(), method)
        if set_up is not None and set_up.after_step is set_up:
            set_up.after_step = clock.shared(Phase.STEPS, Rank.KERAS_LOOP)
            set_up.after_step.between_epochs = set_up
        if set_up is not None and clock.account.rank < set_up.rank:
            # Its calls are the epochs, so leaving it at the end must not count as one more.
            set_up.calls -= 1
        return set_up

    def _validation(self) -> Account | None:
        work = Work.VALIDATION if self._clock.account.rank == Rank.KERAS_LOOP else Work.EVALUATION
        return self._clock.named(Phase.VALIDATION, Rank.VALIDATION, work, self.sites.here())

    def _making_iterator(self, *_: Any, **__: Any) -> Account | None:
        clock = self._clock
        if clock.account.rank != Rank.KERAS_LOOP:
            return self._new_iterator
        if clock.follows_this_thread:
            clock.switch(clock.account.between_epochs)
        return None
