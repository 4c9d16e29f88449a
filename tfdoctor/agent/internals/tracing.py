"""How to read traced functions in each version."""

from __future__ import annotations

import re
from typing import Any

from .frames import calling_frames
from .loaded import eager_api
from .tensors import static_bytes

_SEPARATOR = r"[\\/]"
_FUNCTION_FILES = ("polymorphic_function.py", "def_function.py")
_CALLS = ("__call__", "_call", "_initialize", "get_concrete_function", "_get_concrete_function_garbage_collected")
# In every version, the tf.function's own call is within this many frames of the trace.
_TRACING_FRAMES = 12
# tf.data and saving trace the script's functions for their own purposes. Keras traces only its own functions.
_EXPORTERS = rf"python{_SEPARATOR}(data|saved_model|checkpoint){_SEPARATOR}|keras{_SEPARATOR}.*(saving|export)"
OWN_TRACERS = re.compile(_EXPORTERS)
ALL_TRACERS = re.compile(rf"{_EXPORTERS}|keras{_SEPARATOR}")


def call_being_traced() -> tuple[Any, Any, dict[str, Any]] | None:
    """The tf.function whose call led to this trace, with its arguments; None for TensorFlow's own helpers."""
    for frame in calling_frames(_TRACING_FRAMES):
        if frame.f_code.co_filename.endswith(_FUNCTION_FILES):
            if frame.f_code.co_name not in _CALLS:
                break
            names = frame.f_locals
            return names["self"], names["args"], names.get("kwds", names.get("kwargs")) or {}
    return None


def is_binding_method() -> bool:
    return any(frame.f_code.co_name == "class_method_to_instance_method" for frame in calling_frames(4))


def traced_name(hook_arguments: tuple[Any, ...]) -> str:
    return str(getattr(hook_arguments[0], "_name", None) or hook_arguments[-1].name)


def wants_compiling(function: Any) -> bool:
    return bool(getattr(function, "_jit_compile", None) or getattr(function, "_experimental_compile", None))


def captured_handles(function: Any) -> frozenset[int]:
    return frozenset(tensor._id for tensor in function.graph.external_captures if tensor.dtype.name == "resource")


def captured_sizes(graph: Any) -> dict[int, int]:
    """The bytes of each tensor and variable that a trace holds on to, by its id."""
    tensors = {tensor._id: static_bytes([tensor]) or 0 for tensor in graph.external_captures}
    # Reading the handle of a distributed or lazy variable would run code.
    plain = [variable for variable in graph._watched_variables if "_handle" in vars(variable)]
    return {**tensors, **{vars(variable)["_handle"]._id: static_bytes([variable]) or 0 for variable in plain}}


def call_inputs(inputs: Any) -> Any:
    """Those of a concrete function's call. 1.15 passes a generator, which must be left for TensorFlow to read."""
    return inputs if isinstance(inputs, (list, tuple)) else ()


def is_compiled(function: Any) -> bool:
    flag = getattr(function, "_attrs", {}).get("_XlaMustCompile")
    return bool(getattr(flag, "b", flag))


def is_compiled_call(op: Any) -> bool:
    return op.type.endswith("PartitionedCall") and bool(getattr(op.node_def.attr.get("_XlaMustCompile"), "b", False))


def python_function(function: Any) -> Any:
    return function._python_function


def function_name(function: Any) -> str:
    return str(function._name)


def decorated_target(function: Any) -> Any:
    """What one of TensorFlow's own decorators has wrapped, or None."""
    decorator = vars(function).get("_tf_decorator")
    return None if decorator is None else decorator.decorated_target


def collect_graphs(context: Any, on: bool) -> None:
    """Switch the collection of function graphs without going through the hooks. Switching off discards them."""
    api = eager_api()
    switch = api.TFE_ContextEnableGraphCollection if on else api.TFE_ContextDisableGraphCollection
    switch(context._context_handle)
