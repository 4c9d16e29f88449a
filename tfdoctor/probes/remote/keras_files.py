"""Traces the architecture in a .keras file. Only Keras's own layers are built, and no weights are read."""

from __future__ import annotations

import json
import zipfile
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

MAX_CONFIG_BYTES = 64 << 20
# A smaller variable gets its value, since some layers read theirs as they are built.
_MIN_EMPTY_ELEMENTS = 1 << 16
# Built-in layers that run stored code or open files.
_UNSAFE_LAYERS = ("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer", "TFOpLambda", "SlicingOpLambda")
_MODELS = ("Sequential", "Functional", "Model")
_MARKERS = ("__keras_tensor__", "__tuple__", "__numpy__", "__tensor__", "__slice__", "__ellipsis__", "TensorShape")
_NAMESPACES = ("layers", "initializers", "regularizers", "constraints", "dtype_policies", "mixed_precision")


def keras_graph(path: Path, tensorflow: Any, problems: list[str]) -> Any:
    """The GraphDef of one call of the model. Raises ValueError with a reason for the user."""
    config = _read_config(path)
    keras = tensorflow.keras
    if config.get("class_name") not in _MODELS:
        raise ValueError("its model is a custom class, whose code is not in the file; export it as a SavedModel")
    try:
        safe = _vetted_model(config, keras, problems)
        with tensorflow.variable_creator_scope(partial(_without_value, tensorflow)):
            model = keras.utils.deserialize_keras_object(safe, safe_mode=True)
        specs = tensorflow.nest.map_structure(
            lambda tensor: tensorflow.TensorSpec(tensor.shape, tensor.dtype), model.inputs
        )
        call = tensorflow.function(lambda inputs: model(inputs, training=False), autograph=False)
        return call.get_concrete_function(specs[0] if len(specs) == 1 else specs).graph.as_graph_def()
    except Exception as error:
        cause = problems[0] if problems else str(error).strip().splitlines()[0][:200]
        raise ValueError(f"its model cannot be rebuilt here ({cause}); export it as a SavedModel") from None


def _without_value(tensorflow: Any, make: Any, **arguments: Any) -> Any:
    """Make a large variable that has a shape and a dtype, but no memory."""
    initial = arguments.get("initial_value")
    if callable(initial):
        value = tensorflow.function(lambda: initial(), autograph=False).get_concrete_function().structured_outputs
        if (value.shape.num_elements() or 0) >= _MIN_EMPTY_ELEMENTS:
            variables = import_module("tensorflow.python.ops.resource_variable_ops")
            return variables.UninitializedVariable(shape=value.shape, dtype=value.dtype, name=arguments.get("name"))
    return make(**arguments)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as file:
            config = json.loads(file.read(MAX_CONFIG_BYTES))
    except Exception:
        config = None
    if not isinstance(config, dict):
        raise ValueError("it is damaged, or not a .keras file")
    return config


def _vetted_model(model: dict[str, Any], keras: Any, problems: list[str]) -> dict[str, Any]:
    """The model's description, with an Identity in place of each layer that is not safe to build."""
    layers = []
    for layer in model["config"]["layers"]:
        name = layer["config"].get("name")
        calls = {key: layer[key] for key in ("name", "inbound_nodes") if key in layer}
        if layer.get("class_name") in _MODELS:
            layer = _vetted_model(layer, keras, problems)
        elif not _is_built_in(layer, keras):
            problems.append(f"layer {name} ({layer.get('class_name')}) needs code or files, and was not examined")
            layer = {"module": "keras.layers", "class_name": "Identity", "config": {"name": name}, **calls}
        layers.append(layer)
    rest = {key: value for key, value in model["config"].items() if key != "layers"}
    shell: dict[str, Any] = {key: model[key] for key in ("name", "inbound_nodes", "build_config") if key in model}
    if not _is_built_in([rest, shell], keras) or not str(model.get("module", "keras")).startswith("keras"):
        raise ValueError("it refers to code outside Keras")
    return {
        **shell,
        "module": model.get("module"),
        "class_name": model["class_name"],
        "config": {**rest, "layers": layers},
    }


def _is_built_in(part: Any, keras: Any) -> bool:
    if isinstance(part, list):
        return all(_is_built_in(item, keras) for item in part)
    if not isinstance(part, dict):
        return True
    if isinstance(part.get("vocabulary"), str) or ("class_name" in part and not _is_known_class(part, keras)):
        return False
    return all(_is_built_in(value, keras) for value in part.values())


def _is_known_class(part: dict[str, Any], keras: Any) -> bool:
    name, module = part["class_name"], part.get("module")
    if name in _MARKERS:
        return module is None
    if not isinstance(name, str) or name in _UNSAFE_LAYERS or part.get("registered_name") not in (None, name):
        return False
    if isinstance(module, str) and module.startswith("keras.src.ops.") and module.count(".") == 3:
        found = getattr(import_module(module), name, None)
        return isinstance(found, type) and issubclass(found, keras.Operation)
    spaces = [getattr(keras, space, None) for space in _NAMESPACES]
    known = any(isinstance(getattr(space, name, None), type) for space in spaces)
    return known and module in (None, "keras", *(f"keras.{space}" for space in _NAMESPACES))
