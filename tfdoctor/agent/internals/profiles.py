"""How to run TensorFlow's profiler, and to read what it writes.

The classes for its protocol buffers are not loaded with TensorFlow, so the few fields that matter are read here.
"""

from __future__ import annotations

import sys
from typing import Any, Iterator, NamedTuple

_VARINT, _FIXED_64, _BYTES = 0, 1, 2


class Span(NamedTuple):
    name: str
    start: float
    end: float
    # Spans of one thread are nested or apart.
    thread: object = None
    on_device: bool = False


def start_profiler(folder: str) -> Any:
    """Returns None if this TensorFlow has no such profiler. It raises if another one is running."""
    api = sys.modules.get("tensorflow.python.profiler.internal._pywrap_profiler")
    session = api and api.ProfilerSession()
    if session is not None:
        session.start(folder, {})
    return session


def is_profiling() -> bool:
    """Whether the program's own profiler is running."""
    modules = (sys.modules.get(f"tensorflow.python.{name}") for name in ("profiler.profiler_v2", "eager.profiler"))
    return any(vars(module).get("_profiler") is not None for module in modules if module)


def forward_op(op: Any) -> Any:
    """The op of which this one computes a gradient, where TensorFlow has noted that."""
    return getattr(op, "_original_op", None)


def op_numbers(graph: Any) -> dict[str, int]:
    """For each op's name, the graph's version just after it was added."""
    ops = graph.get_operations()
    return {op.name: graph.version - (ops[-1]._id - op._id) for op in ops}


def default_graph() -> Any:
    return sys.modules["tensorflow.python.framework.ops"].get_default_graph()


def read_spans(space: bytes) -> Iterator[Span]:
    """The events of an XSpace. Those of XLA and of a GPU are given their op's name, as "node:Type"."""
    planes = [_fields(plane) for plane in _fields(memoryview(space)).get(1, [])]
    compiled = dict(pair for plane in planes for pair in _compiled_ops(plane))
    for plane in planes:
        on_device = _text(plane, 2).startswith("/device:")
        names, stat_names = ({key: _text(value, 2) for key, value in _map(plane, number)} for number in (4, 5))
        for line in map(_fields, plane.get(3, [])):
            began = line.get(3, [0])[0] / 1e9
            for event in map(_fields, line.get(4, [])):
                name = names.get(event.get(1, [0])[0], "")
                if ":" not in name or on_device:
                    stats = _stats(event, stat_names) if compiled or on_device else {}
                    name = compiled.get((stats.get("hlo_module"), stats.get("hlo_op"))) or stats.get("tf_op") or name
                start = began + event.get(2, [0])[0] / 1e12
                yield Span(name, start, start + event.get(3, [0])[0] / 1e12, line.get(1, [0])[0], on_device)


def _compiled_ops(plane: dict[int, list[Any]]) -> Iterator[tuple[tuple[str | None, str | None], str]]:
    """For each instruction of each program that XLA has compiled, the op that it came from."""
    if _text(plane, 2) != "/host:metadata":
        return
    for _, program in _map(plane, 4):
        for proto in (proto for stat in program.get(5, []) for proto in _fields(stat).get(6, [])):
            module = _fields(_fields(proto)[1][0])
            for computation in module.get(3, []):
                for instruction in map(_fields, _fields(computation).get(2, [])):
                    origin = _fields(instruction.get(7, [b""])[0])
                    name, op_type = _text(origin, 2), _text(origin, 1) or _text(instruction, 2)
                    yield (_text(module, 1), _text(instruction, 1)), f"{name or 'XLA'}:{op_type}"


def _stats(event: dict[int, list[Any]], names: dict[int, str]) -> dict[str, str]:
    """Those that are text. A text may be stored among the names, and referred to by its number."""
    stats = map(_fields, event.get(4, []))
    return {names.get(stat.get(1, [0])[0], ""): _text(stat, 5) or names.get(stat.get(7, [0])[0], "") for stat in stats}


def _map(message: dict[int, list[Any]], number: int) -> Iterator[tuple[int, dict[int, list[Any]]]]:
    for entry in map(_fields, message.get(number, [])):
        yield entry.get(1, [0])[0], _fields(entry.get(2, [b""])[0])


def _text(message: dict[int, list[Any]], number: int) -> str:
    return bytes(message.get(number, [b""])[0]).decode(errors="replace")


def _fields(data: Any) -> dict[int, list[Any]]:
    """The values of a message's fields, by their number."""
    fields: dict[int, list[Any]] = {}
    position = 0
    while position < len(data):
        key, position = _varint(data, position)
        if key & 7 == _VARINT:
            value, position = _varint(data, position)
        else:
            size, position = (
                _varint(data, position) if key & 7 == _BYTES else (8 if key & 7 == _FIXED_64 else 4, position)
            )
            value, position = data[position : position + size], position + size
        fields.setdefault(key >> 3, []).append(value)
    return fields


def _varint(data: Any, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        value |= (byte & 127) << shift
        position += 1
        if byte < 128:
            return value, position
        shift += 7
