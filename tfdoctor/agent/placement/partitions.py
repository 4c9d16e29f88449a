"""Reads the per-device graphs that TensorFlow really ran, and ties their nodes to the script's ops."""

from __future__ import annotations

import re
from typing import Any, Iterable, Iterator

from ...recording import protos
from ...recording.device_names import is_host, short_device
from .. import internals

_SENDS = ("_Send", "_HostSend")
_RECEIVES = ("_Recv", "_HostRecv")
_REWRITTEN = re.compile(r"_(?:Mkl)?(?:Native)?(?:Fused)?([A-Z]\w*?)(?:WithBias|Ex)?$")
_PLUMBING = frozenset([*_SENDS, *_RECEIVES, "_Arg", "_Retval", "_DeviceArg", "_DeviceRetval", "_MklToTf", "NoOp"])


def _source(reference: str) -> tuple[str, int]:
    name, _, index = reference.partition(":")
    return name, int(index or 0)


class Partitions:
    def __init__(self, graph_defs: Iterable[Any], graph: Any) -> None:
        self._graph = graph
        self._called: dict[str, Any] | None = None
        self._nodes = {node.name: node for graph_def in graph_defs for node in graph_def.node}

    def nodes(self) -> Iterator[Any]:
        return (node for node in self._nodes.values() if node.op not in _PLUMBING)

    def written_op(self, node: Any) -> Any:
        """The op that the script made for this node, looking inside inlined functions; None if it made none."""
        op = _find(self._graph, node.name)
        origin = node.experimental_debug_info
        if op is None and origin.original_node_names:
            if self._called is None:
                self._called = internals.called_graphs(self._graph)
            graphs = [self._called.get(name) for name in getattr(origin, "original_func_names", ())]
            candidates = (_find(graph, origin.original_node_names[0]) for graph in filter(None, graphs))
            op = next(filter(None, candidates), None)
        return op

    @staticmethod
    def op_types(node: Any) -> list[str]:
        """The op types that the script would know, for a node that the optimiser may have fused."""
        rewritten = _REWRITTEN.match(node.op)
        if rewritten is None:
            return [node.op]
        fused = node.attr["fused_ops"].list.s if "fused_ops" in node.attr else []
        base = rewritten.group(1)
        return ["FusedBatchNormV3" if base.startswith("BatchNorm") else base, *(name.decode() for name in fused)]

    @staticmethod
    def attributes(node: Any) -> dict[str, list[str]]:
        """A rewritten node has the label of the optimiser's own kernel, which says nothing of the script's op."""
        attributes = protos.node_attributes(node)
        if _REWRITTEN.match(node.op):
            attributes.pop("_kernel", None)
        return attributes

    def transfers(self) -> Iterator[tuple[str, str, Any]]:
        """Source device, target device, and the tensor if it is known, for each copy between devices."""
        for send in self._nodes.values():
            if send.op == "_Send" and self._carries_data(send):
                source, target = (_end(send, side) for side in ("send_device", "recv_device"))
                if source != target:
                    name, index = _source(send.input[0])
                    op = self.written_op(self._nodes[name])
                    yield source, target, op.outputs[index] if op and index < len(op.outputs) else None

    def round_trips(self) -> set[str]:
        """Host nodes that lie between data from a device and data going back to one."""
        host = {name: node for name, node in self._nodes.items() if is_host(short_device(node.device) or "")}
        if len(host) == len(self._nodes):
            return set()
        sends = [node for node in self._nodes.values() if node.op in _SENDS and self._carries_data(node)]
        # _HostSend passes on a tensor that is already in host memory, so only _Send is a copy.
        copied = {node.attr["tensor_name"].s for node in sends if node.op == "_Send" and node.name not in host}
        arrivals = [
            name for name, node in host.items() if node.op in _RECEIVES and node.attr["tensor_name"].s in copied
        ]
        departures = [node.name for node in sends if node.name in host and not is_host(_end(node, "recv_device"))]
        producers = {name: [_source(edge)[0] for edge in node.input if edge[0] != "^"] for name, node in host.items()}
        consumers: dict[str, list[str]] = {}
        for name, inputs in producers.items():
            for producer in inputs:
                consumers.setdefault(producer, []).append(name)
        return _reachable(arrivals, consumers) & _reachable(departures, producers)

    def _carries_data(self, send: Any) -> bool:
        """A control edge crosses devices as an empty constant, named with a counter."""
        producer = self._nodes.get(_source(send.input[0])[0])
        return producer is not None and not (producer.op == "Const" and re.search(r"/_\d+$", producer.name))


def _end(send: Any, side: str) -> str:
    return short_device(send.attr[side].s.decode()) or ""


def _find(graph: Any, name: str) -> Any:
    try:
        return graph.get_operation_by_name(name)
    except (KeyError, ValueError):
        return None


def _reachable(starts: list[str], edges: dict[str, list[str]]) -> set[str]:
    found, pending = set(starts), list(starts)
    while pending:
        for name in edges.get(pending.pop(), ()):
            if name not in found:
                found.add(name)
                pending.append(name)
    return found
