"""Gives other observers the ops of each step that repeats, and times the steps in which they find something."""

from __future__ import annotations

from typing import Any, Callable

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer, Signal
from ..core.weak_state import WeakState
from ..functions.calls import CALL_TIMED, TimedCall
from ..sessions.run_metadata import needed_ops
from ..sessions.runs import RUN_TIMED, Run
from .keras_loops import KerasLoops

# A function or a set of fetches has run for the second time. Listeners get the `Step`, and its `StepOps`.
STEP_REPEATED = Signal(Area.TIMING)

# Reading a step's ops takes about a hundredth as long as building them. This only bounds the recording.
MAX_TIMED_STEPS = 200


class Step:
    def __init__(self, owner: StepGraphs, count_runs: Callable[[], float]) -> None:
        self._owner = owner
        self.count_runs = count_runs
        self.counters: Counters | None = None
        self.number = 0

    def recorded(self) -> int | None:
        """Have its runs timed, and return the number that events refer to it by."""
        if self.counters is None:
            self._owner.record(self)
        return self.number or None


class StepOps:
    def __init__(self, graph: Any, ops: list[Any], is_compiled: bool, rows: int | None) -> None:
        self.graphs = internals.called_graphs(graph)
        self.all = internals.with_inner_ops(ops, self.graphs)
        self.is_compiled = is_compiled or any(map(internals.is_compiled_call, self.all))
        # The size of the batch, where the graph leaves that open.
        self.rows = rows


class StepGraphs(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._keras = agent.get(KerasLoops)
        self._steps: WeakState[Counters | None] = WeakState()
        self._recorded: list[Step] = []

    def start(self) -> None:
        self.subscribe(CALL_TIMED, self._called)
        self.subscribe(RUN_TIMED, self._ran)

    def flush(self) -> None:
        for step in self._recorded:
            if step.counters is not None:
                step.counters.runs = step.count_runs()

    def record(self, step: Step) -> None:
        if len(self._recorded) >= MAX_TIMED_STEPS:
            self.fault(f"only the first {MAX_TIMED_STEPS} steps with a loop, a Python op or a slow type were timed")
            return
        self._recorded.append(step)
        step.number = len(self._recorded)
        names = ("runs", "timed", "timed_seconds", "fastest_seconds")
        step.counters = self.writer.counters("step-cost", names, number=step.number)

    def _called(self, call: TimedCall, seconds: float) -> None:
        loop = call.loop
        if loop.calls > 1 and not call.compiles:
            self._note(loop, lambda: loop.calls, seconds, lambda: self._function_ops(call))

    def _ran(self, run: Run, seconds: float) -> None:
        request = run.request
        if not (run.is_first or run.growths or request.is_mixed):
            self._note(request, lambda: request.counters.runs, seconds, lambda: _session_ops(run))

    def _note(self, key: Any, count_runs: Callable[[], float], seconds: float, read_ops: Callable[[], StepOps]) -> None:
        if id(key) not in self._steps.by_id:
            step = Step(self, count_runs)
            self._steps.put(key, None)
            self.agent.publish(STEP_REPEATED, step, read_ops())
            self._steps.put(key, step.counters)
        counters = self._steps.get(key)
        if counters is not None:
            counters.fastest_seconds = min(counters.fastest_seconds or seconds, seconds)
            counters.runs = count_runs()
            counters.timed += 1
            counters.timed_seconds += seconds

    def _function_ops(self, call: TimedCall) -> StepOps:
        graph = call.function.graph
        pairs = zip(graph.inputs, internals.call_inputs(call.inputs))
        rows = (
            int(given.shape[0]) for wanted, given in pairs if wanted.shape.rank and wanted.shape.as_list()[0] is None
        )
        batch = next(rows, self._keras.batch_rows if self._keras.is_running else None)
        return StepOps(graph, graph.get_operations(), internals.is_compiled(call.function), batch)


def _session_ops(run: Run) -> StepOps:
    rows = next((len(array) for array in (run.feeds or {}).values() if array.shape), None)
    return StepOps(run.session.graph, needed_ops(run.ops, run.feeds), False, rows)
