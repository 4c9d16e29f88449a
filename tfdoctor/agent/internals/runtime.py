"""How to read sessions, graphs, ops and the eager context in each version."""

from __future__ import annotations

import re
import sys
from typing import Any

_PYTHON = "tensorflow.python."
VARIABLE_OPS = frozenset(["VarHandleOp", "VariableV2", "Variable"])
ASSIGN_OPS = frozenset(["AssignVariableOp", "Assign"])
# Files whose sessions make runs of their own before the user's first.
SESSION_MANAGERS = re.compile(r"(monitored_session|session_manager|supervisor)\.py$")
SESSION_FILES = re.compile(r"client[\\/]session\.py$")


def module(name: str) -> Any:
    """A module under `tensorflow.python` that is already loaded. The agent never imports one."""
    return sys.modules[_PYTHON + name]


def version(tensorflow: Any) -> str:
    return str(getattr(tensorflow, "__version__", None) or module("framework.versions").__version__)


def proto(name: str) -> Any:
    return getattr(sys.modules["tensorflow.core.protobuf.config_pb2"], name)


def eager_api() -> Any:
    return sys.modules.get(_PYTHON + "pywrap_tfe") or module("pywrap_tensorflow")


def session_api() -> Any:
    return module("client.session").tf_session


def eager_context() -> Any:
    """The script's eager context if it has started, else None. Asking starts nothing."""
    context = module("eager.context")._context
    return context if context is not None and context._context_handle is not None else None


def executing_eagerly() -> bool:
    return bool(module("eager.context").executing_eagerly())


def is_cuda_build() -> bool:
    build = module("platform.build_info")
    return bool(getattr(build, "build_info", vars(build)).get("is_cuda_build"))


def registered_kernels(op_type: str | None = None) -> Any:
    kernels = sys.modules["tensorflow.core.framework.kernel_def_pb2"].KernelList()
    api = session_api()
    buffer = api.TF_GetAllRegisteredKernels() if op_type is None else api.TF_GetRegisteredKernelsForOp(op_type)
    kernels.ParseFromString(api.TF_GetBuffer(buffer))
    api.TF_DeleteBuffer(buffer)
    return kernels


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


def release() -> tuple[int, int]:
    major, minor = module("framework.versions").__version__.split(".")[:2]
    return int(major), int(minor)


def is_version_1() -> bool:
    return release() < (2, 0)


def idle_threads(listing: bool, first: bool, first_session: bool, configured_size: int) -> int:
    """Threads that a call starts beside its pools. Before 2.4 each call also makes an XLA device."""
    if release() >= (2, 4):
        return 0
    return (not listing) + (configured_size + 2 if first else first_session)


def new_raw_session(graph: Any, config: Any) -> Any:
    api = session_api()
    options = api.TF_NewSessionOptions(target=b"", config=config)
    try:
        if not hasattr(graph._c_graph, "get"):
            return api.TF_NewSessionRef(graph._c_graph, options)
        with graph._c_graph.get() as handle:
            return api.TF_NewSessionRef(handle, options)
    finally:
        api.TF_DeleteSessionOptions(options)


def op_definition(op_type: str) -> Any:
    registry = module("framework.op_def_registry")
    return registry.get(op_type) if hasattr(registry, "get") else registry.get_registered_ops().get(op_type)


def places_softly(context: Any) -> bool:
    """Whether an eager op asked of a missing device runs elsewhere. On 1.15 it always does."""
    return context._soft_device_placement is not False or not hasattr(eager_api(), "TFE_ContextSetSoftDevicePlacement")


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


def fed_tensor(key: Any) -> Any:
    """The tensor behind a key of the converted feed dictionary."""
    return key.deref() if hasattr(key, "deref") else key


def op_frames(op: Any) -> list[tuple[str, int, str]]:
    """Where an op was made, innermost first. Empty for an imported op on TensorFlow 2."""
    # On 1.15 the public property reads every source line, at five times the cost.
    frames = getattr(op, "_traceback", None) or op.traceback or ()
    return _positions(frames)


def mapped_frames() -> list[tuple[str, int, str]]:
    """The current stack, innermost first, with AutoGraph's generated lines mapped back to the user's."""
    return _positions(module("util.tf_stack").extract_stack())


def _positions(frames: Any) -> list[tuple[str, int, str]]:
    positions = [
        (frame.filename, frame.lineno, frame.name) if hasattr(frame, "filename") else tuple(frame[:3])
        for frame in frames
    ]
    return positions[::-1]


def sessions_opened() -> int:
    return int(module("client.session")._python_session_create_counter.get_cell().value())


def reads_at_import(variable: str, value: str) -> bool:
    """Whether the import has fixed something other than this value. Older versions read both variables later."""
    if variable == "TF_ENABLE_ONEDNN_OPTS":
        return release() >= (2, 9) and (value == "1") != module("util._pywrap_util_port").IsMklEnabled()
    return release() >= (2, 10) and value != "0"


def unwrapped_module(loaded: Any) -> Any:
    """TensorFlow puts a wrapper, with copies of the names, in the place of its version 1 modules."""
    return vars(loaded).get("_tfmw_wrapped_module", loaded)


def old_name(error: BaseException) -> str | None:
    """The name that this error misses, if TensorFlow 2 has it under tf.compat.v1."""
    pattern = (
        r"module 'tensorflow(?:\._api\.v2)?([\w.]*)' has no attribute '(\w+)'|import name '(\w+)' from 'tensorflow'"
    )
    missing = re.search(pattern, str(error)) if isinstance(error, (AttributeError, ImportError)) else None
    owner = sys.modules.get("tensorflow._api.v2.compat.v1")
    if missing is None or owner is None:
        return None
    path = [*filter(None, (missing.group(1) or "").split(".")), missing.group(2) or missing.group(3)]
    for name in path:
        owner = vars(unwrapped_module(owner)).get(name) if owner is not None else None
    return None if owner is None else ".".join(["tf", *path])
