"""Books the time of steps, traces, input and eager calls."""

from __future__ import annotations

from typing import Any

from ...recording.vocabulary import Area, Phase
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.clock import Account, Clock, Rank
from ..core.observer import Observer
from ..core.timed_calls import timed
from ..core.weak_state import WeakState
from ..functions.calls import CALL_TIMED, TimedCall
from ..sessions.runs import RUN_TIMED, Run


class FirstRun:
    """A graph's first run also optimises or compiles it. That is what it takes beyond a later run."""

    def __init__(self) -> None:
        self.unsettled: list[tuple[Account, float]] = []
        self.later_seconds: float | None = None


class StepTimes(Observer):
    area = Area.TIMING
    inherited = ("_functions", "eager_switch")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._clock = agent.get(Clock)
        self._functions = self._clock.steps
        self._first_runs: WeakState[FirstRun] = WeakState()
        # The line that has made every tf.function run eagerly, while that holds.
        self.eager_switch: Frames | None = None

    def start(self) -> None:
        clock = self._clock
        self._functions = clock.shared(Phase.STEPS, Rank.STEP, is_step=True)
        for point, account in (
            (internals.PUBLIC_SESSION_RUN, clock.steps),
            (internals.SESSION_CALLABLE, clock.steps),
            (internals.PUBLIC_CONCRETE_CALL, clock.steps),
            (internals.PUBLIC_FUNCTION_CALL, self._functions),
            (internals.FUNCTION_TRACE, clock.tracing),
            (internals.ITERATOR_NEXT, clock.shared(Phase.INPUT, Rank.INPUT)),
            (internals.TAPE_GRADIENT, clock.eager),
            (internals.APPLY_GRADIENTS, clock.eager),
        ):
            clock.time_calls(point, account)
        self.hook(internals.SESSION_MAKE_CALLABLE, lambda *_, **__: True, self._made_callable)
        self.hook(internals.RUN_FUNCTIONS_EAGERLY, self._switching)
        self.subscribe(CALL_TIMED, self._called)
        self.subscribe(RUN_TIMED, self._ran)

    def _made_callable(self, _: bool, original: Any) -> Any:
        return timed(self._clock, self._clock.steps, original)

    def _switching(self, run_eagerly: object = False) -> None:
        self.eager_switch = self.sites.here() if run_eagerly else None
        self._functions.rank = int(Rank.NONE if run_eagerly else Rank.STEP)

    def _called(self, call: TimedCall, seconds: float) -> None:
        self._split(call.loop, call.loop.calls == 1 or call.compiles, seconds)

    def _ran(self, run: Run, seconds: float) -> None:
        self._split(run.request, run.is_first, seconds)

    def _split(self, graph: object, compiles: bool, seconds: float) -> None:
        clock = self._clock
        first = self._first_runs.get(graph) or self._first_runs.put(graph, FirstRun())
        if not compiles:
            first.later_seconds = seconds
        elif clock.follows_this_thread and clock.account.rank < Rank.TRACE:
            if first.later_seconds is None and first.unsettled:
                # XLA has compiled for each call so far, and no plain call may ever come.
                first.later_seconds = 0.0
            first.unsettled.append((clock.account, seconds))
        while first.unsettled and first.later_seconds is not None:
            account, taken = first.unsettled.pop()
            clock.move(taken - first.later_seconds, clock.compiling, account)
