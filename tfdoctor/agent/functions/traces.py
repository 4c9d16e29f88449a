"""Times each trace of a function, and finds out why it was needed. A call that needs no trace never comes here."""

from __future__ import annotations

import functools
import math
from _thread import get_ident
from time import perf_counter
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from ...recording.thresholds import RETRACES_FOR_DETAILS
from ...recording.vocabulary import Area, Change
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer, Signal
from ..core.sampling import Sampling
from ..core.steps import StepCounters
from ..core.weak_state import WeakState
from . import signatures
from .records import FunctionRecord, Functions

# A function has been traced. Listeners get its `FunctionRecord`, the concrete function, and the seconds.
TRACED = Signal(Area.FUNCTIONS)

# Enough to show a pattern, such as 1, 2, 3, 4.
KEPT_VALUES = 4
# Each new key of a dict is a new argument, so a function's list of causes must be bounded.
MAX_CAUSES = 200
# Decorators can refer to each other in a circle.
_MAX_WRAPPERS = 20


class Wrapper:
    """What is known of one tf.function object."""

    def __init__(self, made_at: Frames = (), for_instance: bool = False) -> None:
        self.made_at = made_at
        self.for_instance = for_instance
        self.traces = 0
        self.signature: signatures.Signature = {}


class Trace(NamedTuple):
    record: FunctionRecord
    started: float


class Traces(Observer):
    area = Area.FUNCTIONS
    inherited = ("_wrappers", "_depths")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._sampling = agent.get(Sampling)
        self._steps = agent.get(StepCounters)
        self._functions = agent.get(Functions)
        self._wrappers: WeakState[Wrapper] = WeakState()
        # For each thread that is tracing, how many traces it is inside.
        self._depths: dict[int, int] = {}

    def start(self) -> None:
        self.hook(internals.FUNCTION_INIT, self._wrapping)
        self.hook(internals.FUNCTION_TRACE, self._tracing, self._traced, self._leave)

    def _wrapping(self, function: Any, *_: Any, **__: Any) -> None:
        self._wrappers.put(function, Wrapper(self.sites.here(), internals.is_binding_method()))

    def _tracing(self, *hook_arguments: Any, **_: Any) -> Trace:
        nested = get_ident() in self._depths
        call = internals.call_being_traced()
        code, bound = code_of(internals.python_function(call[0])) if call else (None, 0)
        sites = self.sites
        own_code = code is not None and not sites.is_machinery(code.co_filename)
        if call is None or sites.passes_through(internals.OWN_TRACERS if own_code else internals.ALL_TRACERS):
            record = self._functions.record(internals.traced_name(hook_arguments), library=True)
        else:
            function, args, kwargs = call
            definition = ((code.co_filename, code.co_firstlineno, ""),) if code and own_code else sites.here()[:1]
            record = self._functions.record(internals.function_name(function), definition)
            # A trace within another has the outer one's cause.
            if not nested:
                self._explain(record, function, {**_by_name(code, bound, args), **kwargs}, bool(kwargs))
        self._depths[get_ident()] = self._depths.get(get_ident(), 0) + 1
        return Trace(record, perf_counter())

    def _leave(self, *_: object) -> None:
        depth = self._depths.pop(get_ident(), 1) - 1
        if depth:
            self._depths[get_ident()] = depth

    def _traced(self, trace: Trace, concrete: Any) -> None:
        seconds, counters = perf_counter() - trace.started, trace.record.counters
        self._leave()
        self._steps.note_call(seconds)
        counters.traces += 1
        counters.trace_seconds += seconds
        if counters.traces == 1:
            counters.first_trace_seconds = seconds
        self._measure(trace.record, concrete.graph)
        self._functions.of_concrete.put(concrete, trace.record)
        variables = internals.captured_handles(concrete)
        if variables and counters.traces > 1 and variables != trace.record.variables:
            counters.new_models += 1
        trace.record.variables = variables
        self.agent.publish(TRACED, trace.record, concrete, seconds)

    def _measure(self, record: FunctionRecord, graph: Any) -> None:
        counters, ops, captured = record.counters, graph.get_operations(), internals.captured_sizes(graph)
        counters.ops += len(ops)
        counters.data_bytes += internals.constant_bytes(ops)
        counters.data_bytes += sum(size for tensor, size in captured.items() if tensor not in record.captured)
        record.captured = set(captured)
        record.graphs.add(graph)
        counters.kept_traces = len(record.graphs)

    def _explain(self, record: FunctionRecord, function: Any, arguments: dict[str, Any], by_keyword: bool) -> None:
        wrapper = self._wrappers.get(function) or self._wrappers.put(function, Wrapper())
        signature = signatures.describe(arguments)
        causes = _causes(wrapper, signature) if record.counters.traces else []
        wrapper.traces, wrapper.signature = wrapper.traces + 1, signature
        if len(record.shapes) < MAX_CAUSES:
            signatures.widen(record.shapes, signature)
        if not causes:
            return
        for cause, path, value in causes:
            if (cause, path) in record.causes or len(record.causes) < MAX_CAUSES:
                # A new object is often passed beside the real cause, so every other change counts double.
                record.causes[cause, path] += 1 if cause == Change.OBJECT else 2
                values = record.values.setdefault((cause, path), [])
                if len(values) < KEPT_VALUES:
                    values.append(value)
        self._sampling.flush()
        counters = record.counters
        counters.retraces += 1
        if record.series is not None:
            record.series.add(counters.retraces, counters.calls)
        count = int(counters.retraces)
        # The commonest cause may change, so it is written again each time that the count has doubled.
        if count >= RETRACES_FOR_DETAILS and math.log2(count).is_integer():
            cause, path = record.causes.most_common(1)[0][0]
            can_be_specified = cause == Change.SHAPE and not by_keyword
            self.writer.event(
                "retrace-cause",
                number=record.number,
                cause=cause,
                argument=path or None,
                values=record.values[cause, path] if path else [],
                input_signature=signatures.input_signature(arguments, record.shapes) if can_be_specified else None,
                compiled=internals.wants_compiling(function),
                stack=self.stack(),
                made_at=self.stack(wrapper.made_at),
            )


def _causes(wrapper: Wrapper, signature: signatures.Signature) -> list[tuple[Change, str, str]]:
    if not wrapper.traces:
        return [(Change.NEW_INSTANCE if wrapper.for_instance else Change.MADE_ANEW, "", "")]
    found = list(signatures.changes(wrapper.signature, signature))
    # A function that creates variables is traced twice for its first call.
    if found or wrapper.traces == 1:
        return found
    # A new object can have the address of the last one.
    objects = [(Change.OBJECT, path, leaf.text) for path, leaf in signature.items() if leaf.kind == Change.OBJECT]
    return objects or [(Change.OTHER, "", "")]


def code_of(function: Any) -> tuple[CodeType | None, int]:
    """The code behind decorators, partials and methods, and how many of its parameters are already bound."""
    bound = 0
    for _ in range(_MAX_WRAPPERS):
        if isinstance(function, MethodType):
            function, bound = function.__func__, bound + 1
        elif isinstance(function, functools.partial):
            function, bound = function.func, bound + len(function.args)
        elif not isinstance(function, FunctionType):
            function, bound = type(function).__call__, bound + 1
        elif internals.decorated_target(function) is not None:
            function = internals.decorated_target(function)
        elif "__wrapped__" in vars(function):
            function = vars(function)["__wrapped__"]
        else:
            return function.__code__, bound
    return None, 0


def _by_name(code: CodeType | None, bound: int, args: Any) -> dict[str, Any]:
    names = code.co_varnames[bound : code.co_argcount] if code else ()
    return {names[index] if index < len(names) else f"args[{index}]": value for index, value in enumerate(args)}
