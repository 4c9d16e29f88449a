"""How to read Keras and its models in each version."""

from __future__ import annotations

import re
import sys
from typing import Any

from ...recording.variables import is_on

KERAS_FILES = re.compile(r"keras[\\/]")
# Under these, a call of a model only works out shapes.
KERAS_BUILDERS = re.compile(r"(operation|functional|sequential|network|core|saving_\w+|save\w*|load)\.py$")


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
    """Whether Keras has already chosen its backend or version, and this value asks for another."""
    if variable == "KERAS_BACKEND":
        config = sys.modules.get("keras.src.backend.config")
        return config is not None and config.backend() != value
    loader = vars(tensorflow).get("keras")
    chosen = "tensorflow.keras" in sys.modules or bool(loader and vars(loader).get("_tfll_initialized", True))
    is_keras_3 = "keras.src.backend.config" in sys.modules
    return chosen and is_keras_3 and "tf_keras" not in sys.modules and is_on(value)


def runs_eagerly(model: Any) -> bool:
    return bool(vars(model).get("_run_eagerly"))


def callback_method(callback: Any, names: tuple[str, ...]) -> Any:
    """The first of these methods in which a callback does something, or None. No code of the callback's is run."""
    for owner in (callback, *type(callback).__mro__):
        if isinstance(owner, type) and owner.__name__ == "Callback" and "keras" in owner.__module__:
            return None
        found = (getattr(owner, "__dict__", {}).get(name) for name in names)
        # Keras 2's LambdaCallback fills the methods that it was not given with lambdas of its own.
        methods = [
            one for one in found if one is not None and "LambdaCallback." not in getattr(one, "__qualname__", "")
        ]
        if methods:
            return methods[0]
    return None


def policy_name(policy: Any) -> str | None:
    """The name of a dtype policy or a dtype that Keras was given."""
    name = policy if isinstance(policy, str) else getattr(policy, "__dict__", {}).get("_name")
    return name if isinstance(name, str) and re.fullmatch(r"(mixed_)?b?float\d\d", name) else None


def training_setup(model: Any, optimizer: object, loss: object) -> object:
    """What a train step depends on, apart from values such as the learning rate. None if the model is not built."""
    try:
        weights = tuple(map(id, model.trainable_weights))
    except ValueError:
        return None
    kinds = (part if isinstance(part, str) else id(getattr(part, "__code__", type(part))) for part in (optimizer, loss))
    return (weights, *kinds)


def layer_name(layer: Any) -> str:
    return str(vars(layer).get("name") or vars(layer).get("_name") or type(layer).__name__)
