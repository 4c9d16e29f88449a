"""Turns the spans of a few steps into times by op, layer and line, by loop, and by tf.data stage."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, Iterable

from ...recording.counters import Counters
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..internals import Span
from .layers import Layers

# Finding an op's line takes a tenth of a millisecond, so it is done for the slowest nodes only.
MAX_NODES = 400
# These bound the recording.
MAX_ROWS = 40
MAX_NAMED = 40
# One op's gradient has fewer ops than this.
MAX_NEIGHBOURS = 16
# Scheduling the next op of a loop takes less than this.
MAX_GAP_SECONDS = 0.0001
_OP = re.compile(r"([^:\s]+):([\w-]+)$")
# These only wait for the ops inside them, or for input.
_WAITING = re.compile(
    r"(Stateless)?(While|If|Case)$|.*PartitionedCall$|_?Xla(Launch|Run|Compile)|while$|call$|a?_+inference_"
    r"|.*IteratorGetNext|QueueDequeue|_(Host)?Recv|_SOURCE|NoOp"
)
_GRADIENT = re.compile(r"(.*/)?gradients?(_tape)?(_\d+)?/")
_LOOP = re.compile(r"((?:[^/]+/)*?(?:map|pfor)(?:_\d+)?/while)(?:[/_]|$)")


class OpRecorder(Observer):
    area = Area.OPS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._layers = agent.get(Layers)

    def record(self, spans: list[Span], graphs: Iterable[Any], steps: int, **fields: float) -> Counters:
        """Returns counters in which to keep how many steps these stand for."""
        matches = ((span, _OP.match(span.name)) for span in spans)
        ops = [span for span, match in matches if match and not _WAITING.match(match[2])]
        seconds = _own_seconds(ops)
        index = _Index(graphs)
        rows: dict[tuple[str, str | None, Frames], float] = defaultdict(float)
        for name in sorted(seconds, key=lambda name: -seconds[name])[:MAX_NODES]:
            rows[self._describe(index, *name.split(":"))] += seconds[name]
        slowest = sorted(rows.items(), key=lambda row: -row[1])[:MAX_ROWS]
        counters = self.writer.counters(
            "op-times",
            ("stands_for",),
            steps=steps,
            ops=[
                {"op_type": op_type, "layer": layer, "stack": self.stack(site), "seconds": taken}
                for (op_type, layer, site), taken in slowest
            ],
            op_seconds=sum(seconds.values()),
            loops=_named(_loop_seconds(ops)),
            stages=_named(_stage_seconds(spans)),
            **fields,
        )
        counters.stands_for = steps
        return counters

    def _describe(self, index: _Index, node: str, op_type: str) -> tuple[str, str | None, Frames]:
        """The type is that of the op that ran, which may have been fused with others, or of its forward op."""
        op_type = re.sub(r"^_(Mkl|ITEX|Zen)?(Native)?(Fused(?!BatchNorm))?|Backprop.*", "", op_type)
        op = index.find(node)
        forward = op is not None and _GRADIENT.match(op.name) and index.forward(op)
        if forward:
            op, op_type = forward, forward.type
        if op is None:
            return op_type, None, ()
        site, call = self.sites.select(internals.op_frames(op)), self._layers.call_of(op)
        if call is None:
            scope, slash, _ = _GRADIENT.sub("", op.name).partition("/")
            return op_type, scope if slash else None, site[:1]
        # A built-in layer has no line of the user's inside it.
        is_built_in = [frame[:2] for frame in site[:1]] == [frame[:2] for frame in call.called_at[:1]]
        return op_type, call.name, (call.made_at if is_built_in and call.made_at else site)[:1]


class _Index:
    def __init__(self, graphs: Iterable[Any]) -> None:
        self._ops: dict[str, Any] = {}
        for graph in graphs:
            for op in internals.with_inner_ops(graph.get_operations(), internals.called_graphs(graph)):
                self._ops.setdefault(op.name, op)

    def find(self, node: str) -> Any:
        """The runtime puts the names of the calls and loops around a node before its own."""
        parts = node.split("/")
        names = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((self._ops[name] for name in names if name in self._ops), None)

    def forward(self, gradient: Any) -> Any:
        """A gradient's name begins with that of its forward op, or it takes that op's output or input."""
        noted = internals.forward_op(gradient)
        parts = re.sub(r"_grad(_\d+)?/", "/", _GRADIENT.sub("", gradient.name)).split("/")
        names = ("/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1))
        return (
            noted
            or next((self._ops[name] for name in names if name in self._ops), None)
            or _neighbour(gradient, parts[:-1])
        )


def _neighbour(gradient: Any, scope: list[str]) -> Any:
    """The nearest forward op in the same scope, through the other ops of this gradient."""
    pending = [gradient]
    for op in pending:
        for tensor in op.inputs:
            if not _GRADIENT.match(tensor.op.name):
                own = [tensor.op] if op.type.startswith(tensor.op.type) else []
                near = [*own, *tensor.consumers(), tensor.op]
                found = [
                    one for one in near if one.name.split("/")[:-1] == scope and one.type not in ("Shape", "Const")
                ]
                if found:
                    return found[0]
            elif len(pending) < MAX_NEIGHBOURS and tensor.op.name.startswith(gradient.name.rpartition("/")[0]):
                pending += [tensor.op]
    return None


def _own_seconds(ops: list[Span]) -> dict[str, float]:
    """Each node's time, less that of the ops inside it. Where a GPU ran it, the host's time is only the launch."""
    seconds: dict[str, float] = defaultdict(float)
    on_device = {span.name for span in ops if span.on_device}
    around: dict[object, list[Span]] = defaultdict(list)
    for span in sorted(ops, key=lambda span: (span.start, -span.end)):
        if span.on_device or span.name not in on_device:
            outer = around[span.on_device, span.thread]
            while outer and outer[-1].end < span.end:
                outer.pop()
            if outer and span.thread is not None:
                seconds[outer[-1].name] -= span.end - span.start
            seconds[span.name] += span.end - span.start
            outer.append(span)
    return {name: taken for name, taken in seconds.items() if taken > 0}


def _loop_seconds(ops: list[Span]) -> dict[str, float]:
    """A loop lasts from its first op to its last, with the scheduling between them, unless other work intervenes."""
    seconds: dict[str, float] = defaultdict(float)
    ends: dict[str, float] = {}
    for span in sorted(ops, key=lambda span: span.start):
        loop = _LOOP.match(_GRADIENT.sub("", span.name.partition(":")[0]))
        if loop:
            last_end = ends.get(loop[1], 0.0)
            start = last_end if span.start - last_end < MAX_GAP_SECONDS else span.start
            seconds[loop[1]] += max(span.end - start, 0)
            ends[loop[1]] = max(last_end, span.end)
    return seconds


def _stage_seconds(spans: list[Span]) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for span in spans:
        if span.name.startswith("Iterator::"):
            seconds[span.name] += span.end - span.start
    return seconds


def _named(seconds: dict[str, float]) -> list[dict[str, object]]:
    slowest = sorted(seconds, key=lambda name: -seconds[name])[:MAX_NAMED]
    return [{"name": name, "seconds": seconds[name]} for name in slowest]
