"""How to read traced functions, Keras models and datasets in each version."""

from __future__ import annotations

import re
import sys
from types import FrameType
from typing import Any, Iterator

from .runtime import module

_SEPARATOR = r"[\\/]"
_FUNCTION_FILES = ("polymorphic_function.py", "def_function.py")
_CALLS = ("__call__", "_call", "_initialize", "get_concrete_function", "_get_concrete_function_garbage_collected")
_TRACING_FRAMES = 12
# These trace the script's functions for their own ends. Keras does so too, but only with its own code.
_EXPORTERS = rf"python{_SEPARATOR}(data|saved_model|checkpoint){_SEPARATOR}|keras{_SEPARATOR}.*(saving|export)"
OWN_TRACERS = re.compile(_EXPORTERS)
ALL_TRACERS = re.compile(rf"{_EXPORTERS}|keras{_SEPARATOR}")
KERAS_FILES = re.compile(rf"keras{_SEPARATOR}")
# Under these, a call of a model only works out shapes.
KERAS_BUILDERS = re.compile(r"(operation|functional|sequential|network|core|saving_\w+|save\w*|load)\.py$")
_DATA_FILES = re.compile(rf"python{_SEPARATOR}(data|util){_SEPARATOR}|tfdoctor_hook|core{_SEPARATOR}hooks\.py")


def _frames(frame: FrameType | None, limit: int) -> Iterator[FrameType]:
    while frame is not None and limit:
        yield frame
        frame, limit = frame.f_back, limit - 1


def call_being_traced(start: FrameType) -> tuple[Any, Any, dict[str, Any]] | None:
    """The tf.function whose call led to this trace, with its arguments; None for TensorFlow's own helpers."""
    for frame in _frames(start, _TRACING_FRAMES):
        if frame.f_code.co_filename.endswith(_FUNCTION_FILES):
            if frame.f_code.co_name not in _CALLS:
                break
            names = frame.f_locals
            return names["self"], names["args"], names.get("kwds", names.get("kwargs")) or {}
    return None


def is_binding_method(start: FrameType) -> bool:
    return any(frame.f_code.co_name == "class_method_to_instance_method" for frame in _frames(start, 4))


def traced_name(hook_arguments: tuple[Any, ...]) -> str:
    return str(getattr(hook_arguments[0], "_name", None) or hook_arguments[-1].name)


def wants_compiling(function: Any) -> bool:
    return bool(getattr(function, "_jit_compile", None) or getattr(function, "_experimental_compile", None))


def captured_handles(function: Any) -> frozenset[int]:
    return frozenset(tensor._id for tensor in function.graph.external_captures if tensor.dtype.name == "resource")


def is_compiled(function: Any) -> bool:
    flag = getattr(function, "_attrs", {}).get("_XlaMustCompile")
    return bool(getattr(flag, "b", flag))


def is_compiled_call(op: Any) -> bool:
    return op.type.endswith("PartitionedCall") and bool(getattr(op.node_def.attr.get("_XlaMustCompile"), "b", False))


def is_symbolic(value: Any) -> bool:
    """Whether Keras is only connecting layers."""
    while type(value) in (list, tuple, dict) and value:
        value = next(iter(value.values() if type(value) is dict else value))
    return type(value).__name__ in ("KerasTensor", "Tensor", "SymbolicTensor")


def weight_shapes(model: Any) -> object:
    try:
        return tuple(str(weight.shape) for weight in model.weights)
    except ValueError:
        return None


def keras_is_chosen(tensorflow: Any, variable: str, value: str) -> bool:
    """Whether Keras has already made the choice that this variable is meant to make otherwise."""
    if variable == "KERAS_BACKEND":
        config = sys.modules.get("keras.src.backend.config")
        return config is not None and config.backend() != value
    loader = vars(tensorflow).get("keras")
    chosen = "tensorflow.keras" in sys.modules or bool(loader and vars(loader).get("_tfll_initialized", True))
    is_keras_3 = "keras.src.backend.config" in sys.modules
    return chosen and is_keras_3 and "tf_keras" not in sys.modules and value in ("1", "true", "True")


def unwrapped_dataset(dataset: Any) -> Any:
    adapter = module("data.ops.dataset_ops").DatasetV1Adapter
    while isinstance(dataset, adapter):
        dataset = dataset._dataset
    return dataset


def dataset_builder(start: FrameType) -> tuple[str | None, bool]:
    """The public method that is building a dataset, and whether Keras called it to wrap its input."""
    method = None
    for frame in _frames(start, 30):
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if not _DATA_FILES.search(file):
            return method, "keras" in file and "data_adapter" in file
        if file.endswith(("dataset_ops.py", "readers.py")):
            method = None if name.startswith("_") else method if name == "apply" else name
    return method, False


def is_parallel_stage(dataset: Any) -> bool:
    fields = vars(dataset)
    for name in ("_num_parallel_calls", "_num_parallel_calls_t", "_num_parallel_reads"):
        width = fields.get(name)
        if width is not None:
            return _known_value(width) != 1
    return "ParallelInterleave" in type(dataset).__name__


def _known_value(number: Any) -> int | None:
    """Not by constant_value, which would forbid feeding the tensor."""
    if isinstance(number, int) or type(number).__name__ == "EagerTensor":
        return int(number)
    constant = number.op.get_attr("value") if hasattr(number, "op") and number.op.type == "Const" else None
    return None if constant is None else int(module("framework.tensor_util").MakeNdarray(constant))


def mapped_op_types(dataset: Any) -> list[str]:
    fields = vars(dataset)
    function = getattr(fields.get("_map_func") or fields.get("_predicate"), "function", None)
    graph = getattr(function, "graph", None)
    return [] if graph is None else [op.type for op in graph.get_operations()]
