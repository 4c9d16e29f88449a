"""How to read graphs, ops and the kernel registry in each version."""

from __future__ import annotations

import sys
from typing import Any

from .loaded import module, session_api

VARIABLE_OPS = frozenset(["VarHandleOp", "VariableV2", "Variable"])
ASSIGN_OPS = frozenset(["AssignVariableOp", "Assign"])
_INNER_FUNCTIONS = {
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), ("f",)),
    **dict.fromkeys(("While", "StatelessWhile"), ("cond", "body")),
    **dict.fromkeys(("If", "StatelessIf"), ("then_branch", "else_branch")),
}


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


def inner_graphs(op: Any, graphs: dict[str, Any]) -> list[Any]:
    """Those that a call, a loop or a branch runs. `graphs` are the `called_graphs` of the outermost graph."""
    names = [op.get_attr(name).name for name in _INNER_FUNCTIONS.get(op.type, ())]
    return [graphs[name] for name in names if name in graphs]


def with_inner_ops(ops: list[Any], graphs: dict[str, Any]) -> list[Any]:
    """These ops, and those of the functions, loops and branches among them. A dataset's functions are left out."""
    found, seen = list(ops), set()
    for op in found:
        for graph in inner_graphs(op, graphs) if op.type in _INNER_FUNCTIONS else ():
            if id(graph) not in seen:
                seen.add(id(graph))
                found += graph.get_operations()
    return found


def constant_of(tensor: Any) -> int | None:
    """A whole number that is known when the graph is built. `constant_value` would make the tensor unfeedable."""
    op = tensor.op
    if op.type == "Const":
        return int(module("framework.tensor_util").MakeNdarray(op.get_attr("value")))
    if op.type == "StridedSlice" and op.inputs[0].op.type in ("Const", "Shape"):
        # The first size in a shape.
        shape = op.inputs[0].op
        if shape.type == "Const":
            return int(module("framework.tensor_util").MakeNdarray(shape.get_attr("value"))[0])
        return shape.inputs[0].shape.as_list()[0] if shape.inputs[0].shape.rank else None
    return None


def python_token(op: Any) -> str | None:
    """The name under which the function of a py_function or numpy_function op is registered."""
    return op.get_attr("token").decode() if "PyFunc" in op.type else None


def registered_function(token: str) -> Any:
    function = module("ops.script_ops")._py_funcs._funcs.get(token)
    return vars(function)["_func"] if type(function).__name__ == "EagerFunc" else function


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
