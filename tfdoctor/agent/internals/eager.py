"""How to read eager ops and device scopes in each version."""

from __future__ import annotations

from typing import Any

from .loaded import eager_api, module
from .runtime import release

# More than the arguments of any op.
_SHORT_LIST = 32


def eager_op_call(args: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The op type, and the inputs and attributes, among the arguments of either eager entry point."""
    if isinstance(args[3] if len(args) > 3 else None, (list, tuple)) and len(args) == 6 and _by_handle(args):
        return args[2], (*args[3], *(args[4] or ()))
    return (args[2], args[5:]) if _by_handle(args) else (args[1], args[3:])


def _by_handle(args: tuple[Any, ...]) -> bool:
    """Whether the call starts with a context handle and a device name, as all did before 2.4."""
    return not hasattr(args[0], "_context_handle")


def eager_op_position() -> int:
    """Where the op type stands among the fast path's arguments."""
    return 1 if release() >= (2, 4) else 2


def places_softly(scope: Any) -> bool:
    """Whether an eager op asked of a missing device runs elsewhere. On 1.15 it always does."""
    return scope._ctx._soft_device_placement is not False or not hasattr(
        eager_api(), "TFE_ContextSetSoftDevicePlacement"
    )


# The attribute of a device scope that has what was given to `tf.device`: a name, or None.
SCOPE_DEVICE = "_device_name"


def eager_tensor_type() -> Any:
    return module("framework.ops").EagerTensor


def tensor_id(tensor: Any) -> int:
    """Unlike `id`, it is never used again for another eager tensor."""
    return int(tensor._id)


def shape_of(tensor: Any) -> object:
    """An eager tensor's shape, as a tuple. This is much faster than the public property."""
    return tensor._shape_tuple()


def elements_of(tensor: Any) -> int:
    """0 if the tensor cannot say, as after a failed op."""
    try:
        return int(tensor._num_elements())
    except Exception:
        return 0


def numbers_in(value: Any) -> int | None:
    """In an op's arguments or results. None if one of them holds something else, such as text or a long list."""
    if type(value) in (list, tuple):
        parts = [numbers_in(part) for part in value] if len(value) <= _SHORT_LIST else [None]
        return None if None in parts else sum(filter(None, parts))
    if isinstance(value, (eager_tensor_type(), module("ops.resource_variable_ops").BaseResourceVariable)):
        return None if value.dtype.name in ("string", "variant") else value.shape.num_elements()
    return 0 if value is None or isinstance(value, (int, float, str, bytes, module("framework.dtypes").DType)) else None
