"""Counts the input shapes for which XLA compiles a function that was traced only once."""

from __future__ import annotations

from typing import Any, Sequence

from ...recording.counters import Counters, Series
from ...recording.thresholds import COMPILATIONS_FOR_DETAILS
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.observer import Observer
from .records import FunctionRecord

# Far more than the rule needs, and it bounds the memory for a function that never repeats a shape.
MAX_SHAPES = 2_000
# Calls of these functions are never skipped. Few programs have more than a handful.
MAX_FOLLOWED = 100


class Shapes:
    """The shapes that one trace has been called with, in the inputs that it leaves open."""

    def __init__(self, positions: list[int], names: list[str], counters: Counters, series: Series, number: int) -> None:
        self.positions = positions
        self.names = names
        self.counters = counters
        self.series = series
        self.number = number
        self.seen: dict[tuple[Any, ...], None] = {}


class XlaCompilations(Observer):
    area = Area.XLA

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._records: dict[int, tuple[Counters, Series]] = {}
        self._hidden: set[int] = set()

    def follow(self, function: Any, record: FunctionRecord) -> Shapes | None:
        inputs = function.graph.inputs[: len(function.graph.inputs) - len(function.captured_inputs)]
        data = [(index, tensor) for index, tensor in enumerate(inputs) if not _is_handle(tensor)]
        positions = [index for index, tensor in data if not tensor.shape.is_fully_defined()]
        if not positions:
            if len(data) < len(inputs) and record.number not in self._hidden and _calls_compiled(function.graph):
                self._hidden.add(record.number)
                self.writer.event("hidden-compilations", number=record.number)
            return None
        if not (internals.is_compiled(function) or _calls_compiled(function.graph)):
            return None
        if record.number not in self._records:
            if len(self._records) >= MAX_FOLLOWED:
                self.fault(f"only the first {MAX_FOLLOWED} compiled functions were followed")
                return None
            self._records[record.number] = self.writer.series(
                "compilations",
                ("calls", "compilations", "compile_seconds"),
                ("compilation", "calls"),
                rows=24,
                number=record.number,
            )
        names = [inputs[index].op.name for index in positions]
        return Shapes(positions, names, *self._records[record.number], record.number)

    def is_new(self, shapes: Shapes, inputs: Sequence[Any]) -> bool:
        """Count a call, and tell whether it will compile."""
        shapes.counters.calls += 1
        key = tuple([internals.shape_of(inputs[position]) for position in shapes.positions])
        if key in shapes.seen:
            return False
        if len(shapes.seen) >= MAX_SHAPES:
            self.fault(f"only the first {MAX_SHAPES:,} shapes of a compiled function were counted")
            return False
        shapes.seen[key] = None
        # A trace's first shape is not counted. Otherwise each new trace or model would look like a recompilation.
        if len(shapes.seen) == 1:
            return False
        shapes.counters.compilations += 1
        shapes.series.add(shapes.counters.compilations, shapes.counters.calls)
        if shapes.counters.compilations == COMPILATIONS_FOR_DETAILS:
            columns = [list(dict.fromkeys(column)) for column in zip(*shapes.seen)]
            name, values = max(zip(shapes.names, columns), key=lambda pair: len(pair[1]))
            self.writer.event(
                "compiled-shapes",
                number=shapes.number,
                argument=name,
                values=[str(value) for value in values[:4]],
                stack=self.stack(),
            )
        return True


def _is_handle(tensor: Any) -> bool:
    return tensor.dtype.name in ("resource", "variant")


def _calls_compiled(graph: Any) -> bool:
    """Whether it calls a compiled function with an input whose shape is open."""
    return any(
        internals.is_compiled_call(op)
        and not all(_is_handle(tensor) or tensor.shape.is_fully_defined() for tensor in op.inputs)
        for each in (graph, *internals.called_graphs(graph).values())
        for op in each.get_operations()
    )
