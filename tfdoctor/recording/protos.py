"""Turns TensorFlow's kernel and node descriptions into event fields, for the agent and the probes alike."""

from __future__ import annotations

from typing import Any, Iterable

# By their number in TensorFlow's types.proto.
_DTYPES = (
    "invalid float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 bfloat16 "
    "qint16 quint16 uint16 complex128 float16 resource variant uint32 uint64 float8_e5m2 float8_e4m3fn "
    "float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2 float4_e2m1fn"
)
_DTYPE_NAMES = dict(enumerate(_DTYPES.split()))
_REFERENCE_OFFSET = 100
# Attributes other than types by which kernels are chosen. Others may hold the user's data.
_SELECTING_ATTRIBUTES = frozenset(["_kernel", "bad_indices_policy", "is_max_k", "reduction_dimension"])


def dtype_name(number: int) -> str:
    return _DTYPE_NAMES.get(number % _REFERENCE_OFFSET, f"dtype{number}")


def node_attributes(node: Any) -> dict[str, list[str]]:
    """The attributes of a NodeDef that decide which kernels fit it."""
    attributes = {}
    for name in sorted(node.attr):
        value = node.attr[name]
        kind = value.WhichOneof("value")
        if kind == "type":
            attributes[name] = [dtype_name(value.type)]
        elif kind == "list" and value.list.type:
            attributes[name] = sorted({dtype_name(number) for number in value.list.type})
        elif kind in ("s", "i", "b") and name in _SELECTING_ATTRIBUTES:
            attributes[name] = [_text(getattr(value, kind))]
    return attributes


def kernel_fields(op_type: str, definition: Any, kernels: Iterable[Any]) -> dict[str, Any]:
    """The fields of an `op-kernels` event, from the op's OpDef, if it has one, and its KernelDefs."""
    declared = {"_kernel", *(attribute.name for attribute in (definition.attr if definition else ()))}
    devices, choices = set(), []
    for kernel in kernels:
        devices.add(kernel.device_type)
        # DEFAULT kernels serve any device that has none of its own.
        if kernel.device_type in ("GPU", "DEFAULT"):
            choice = {limit.name: _allowed(limit.allowed_values.list) for limit in kernel.constraint}
            if kernel.label:
                choice["_kernel"] = [kernel.label]
            # A few old kernels ask for an attribute that their op lacks, and so never match.
            if choice not in choices and declared.issuperset(choice):
                choices.append(choice)
    return {"op_type": op_type, "cpu": bool(devices & {"CPU", "DEFAULT"}), "gpu_kernels": choices}


def kernels_by_op(kernel_list: Any) -> dict[str, list[Any]]:
    grouped: dict[str, list[Any]] = {}
    for kernel in kernel_list.kernel:
        grouped.setdefault(kernel.op, []).append(kernel)
    return grouped


def _allowed(values: Any) -> list[str]:
    return [*map(dtype_name, values.type), *map(_text, [*values.s, *values.i, *values.b])]


def _text(value: object) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
