"""How to read graphs, ops and the kernel registry in each version."""

from __future__ import annotations

import sys
from typing import Any

from .loaded import module, session_api

VARIABLE_OPS = frozenset(["VarHandleOp", "VariableV2", "Variable"])
ASSIGN_OPS = frozenset(["AssignVariableOp", "Assign"])


def registered_kernels(op_type: str | None = None) -> Any:
    kernels = sys.modules["tensorflow.core.framework.kernel_def_pb2"].KernelList()
    api = session_api()
    buffer = api.TF_GetAllRegisteredKernels() if op_type is None else api.TF_GetRegisteredKernelsForOp(op_type)
    kernels.ParseFromString(api.TF_GetBuffer(buffer))
    api.TF_DeleteBuffer(buffer)
    return kernels


def op_definition(op_type: str) -> Any:
    registry = module("framework.op_def_registry")
    return registry.get(op_type) if hasattr(registry, "get") else registry.get_registered_ops().get(op_type)


def called_graphs(graph: Any) -> dict[str, Any]:
    """The graphs of the functions that a graph calls, by name, where Python still has them."""
    graphs = {}
    for name, function in list(graph._functions.items()):
        inner = getattr(function, "graph", None)
        if inner is not None:
            graphs[name.decode() if isinstance(name, bytes) else name] = inner
    return graphs


def device_request(op: Any) -> list[tuple[str, int, str]]:
    """The `with tf.device(...)` lines around an op, innermost first."""
    return [(scope.filename or "", scope.lineno or 0, "") for scope in op._device_assignments or ()]


def new_graph() -> Any:
    return module("framework.ops").Graph()


def add_op(graph: Any, op_type: str, inputs: list[Any], dtype: int, attributes: dict[str, Any]) -> Any:
    """Add an op with one output. No default graph, device scope or eager context is involved."""
    output = module("framework.dtypes").as_dtype(dtype)
    return graph._create_op_internal(op_type, inputs, [output], attrs=attributes)


def attribute(**fields: object) -> Any:
    return sys.modules["tensorflow.core.framework.attr_value_pb2"].AttrValue(**fields)
