"""Finds what runs element by element inside a step: the loops of map_fn, and Python functions."""

from __future__ import annotations

import dis
import re
from types import CodeType, FunctionType
from typing import Any

from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..functions.traces import code_of
from ..pipelines.python_calls import PythonCalls
from .step_graphs import STEP_REPEATED, Step, StepOps

# The scope of the loop that map_fn makes, or that vectorized_map falls back on.
_LOOP = re.compile(r"(.*/)?(map(_\d+)?/while|loop_body/.*pfor(_\d+)?/while)(?=/LoopCond$|$)")
_FREE_OPS = ("Const", "Placeholder", "Identity", "NoOp")
_NUMPY_LOOPS = ("vectorize", "apply_along_axis", "frompyfunc")


class SerialWork(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._python_calls = agent.get(PythonCalls)

    def start(self) -> None:
        self.subscribe(STEP_REPEATED, self._look)

    def _look(self, step: Step, ops: StepOps) -> None:
        mapped: set[int] = set()
        for op in ops.all:
            scope = _LOOP.match(op.name) if op.type in ("While", "StatelessWhile", "LoopCond") else None
            if scope and not re.search(r"(^|/)gradients?(_tape)?(_\d+)?/", op.name):
                body = _ops_of_loop(op, scope[0], ops)
                mapped.update(map(id, body))
                # XLA makes machine code of a loop, whose turns then cost next to nothing.
                if not ops.is_compiled:
                    self._record_loop(step, op, scope[0], body, ops.rows)
        for op in ops.all:
            token = internals.python_token(op)
            if token is not None:
                self._follow_python(step, op, token, id(op) in mapped)

    def _site(self, op: Any) -> Frames:
        return self.sites.select(internals.op_frames(op))

    def _record_loop(self, step: Step, op: Any, scope: str, body: list[Any], rows: int | None) -> None:
        number = step.recorded()
        if number is not None:
            self.writer.event(
                "map-loop",
                step=number,
                stack=self.stack(self._site(op)),
                is_fallback="pfor" in scope,
                turns=_turns(op, scope) or rows,
                ops=sum(inner.type not in _FREE_OPS for inner in body),
                scope=scope,
            )

    def _follow_python(self, step: Step, op: Any, token: str, is_mapped: bool) -> None:
        number, function = step.recorded(), internals.registered_function(token)
        code, _ = code_of(function)
        if number is None or code is None:
            return
        counters = self.writer.counters(
            "python-op",
            ("calls", "seconds"),
            step=number,
            name=code.co_name,
            stack=self.stack(self._site(op)),
            by_element=is_mapped or any(map(_loops, [code, *self._helpers(function, code)])),
        )

        def count(seconds: float) -> None:
            counters.calls += 1
            counters.seconds += seconds

        self._python_calls.follow(token, count)

    def _helpers(self, function: Any, code: CodeType) -> list[CodeType]:
        """The user's functions that it names."""
        while isinstance(function, FunctionType) and "__wrapped__" in vars(function):
            function = vars(function)["__wrapped__"]
        names = function.__globals__ if isinstance(function, FunctionType) else {}
        named = [names[name].__code__ for name in code.co_names if isinstance(names.get(name), FunctionType)]
        return [helper for helper in named if self.sites.is_users(helper.co_filename)]


def _ops_of_loop(loop: Any, scope: str, ops: StepOps) -> list[Any]:
    """Those that run in each turn, of the loop and of its gradient."""
    gradient = re.compile(rf"gradients?(_tape)?(_\d+)?/{re.escape(scope)}[/_]")
    if loop.type == "LoopCond":
        return [op for op in ops.all if op.name.startswith(scope + "/") or gradient.search(op.name)]
    loops = [loop, *(op for op in ops.all if op.type.endswith("While") and gradient.search(op.name))]
    return internals.with_inner_ops(loops, ops.graphs)[len(loops) :]


def _turns(loop: Any, scope: str) -> int | None:
    if loop.type != "LoopCond":
        return None if "pfor" in scope else internals.constant_of(loop.inputs[1])
    # The condition compares the counter with the limit, which has entered the loop from outside.
    test = loop.inputs[0].op
    while test.type == "LogicalAnd":
        test = test.inputs[0].op
    limit = test.inputs[1] if test.type == "Less" else None
    while limit is not None and limit.op.type == "Enter":
        limit = limit.op.inputs[0]
    return None if limit is None else internals.constant_of(limit)


def _loops(code: CodeType) -> bool:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    has_loop = any(instruction.opname == "FOR_ITER" for instruction in dis.get_instructions(code))
    return has_loop or any(name in code.co_names for name in _NUMPY_LOOPS) or any(map(_loops, inner))
