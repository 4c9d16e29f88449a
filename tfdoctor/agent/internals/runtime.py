"""How to read TensorFlow's version, its settings and the eager context."""

from __future__ import annotations

import re
import sys
from typing import Any

from .loaded import module

# Once this has been imported, `release` works.
VERSION_MODULE = "tensorflow.python.framework.versions"


def version(tensorflow: Any) -> str:
    """A module of the user's that is merely named tensorflow has no version."""
    found = getattr(tensorflow, "__version__", None) or getattr(sys.modules.get(VERSION_MODULE), "__version__", None)
    return str(found or "unknown")


def proto(name: str) -> Any:
    return getattr(sys.modules["tensorflow.core.protobuf.config_pb2"], name)


def any_context() -> Any:
    """The script's eager context, whether or not it has started. None if it has not been made."""
    return module("eager.context")._context


def eager_context() -> Any:
    """The script's eager context if it has started, else None. Asking starts nothing."""
    context = any_context()
    return context if context is not None and context._context_handle is not None else None


def executing_eagerly() -> bool:
    return bool(module("eager.context").executing_eagerly())


def is_cuda_build() -> bool:
    build = module("platform.build_info")
    return bool(getattr(build, "build_info", vars(build)).get("is_cuda_build"))


def release() -> tuple[int, int]:
    major, minor = module("framework.versions").__version__.split(".")[:2]
    return int(major), int(minor)


def is_version_1() -> bool:
    return release() < (2, 0)


def idle_threads(listing: bool, first: bool, first_session: bool, configured_size: int) -> int:
    """How many threads a call starts that belong to no pool. Before 2.4 each call also makes an XLA device."""
    if release() >= (2, 4):
        return 0
    threads = 0 if listing else 1
    if first:
        return threads + configured_size + 2
    return threads + 1 if first_session else threads


def reads_at_import(variable: str, value: str) -> bool:
    """Whether the import has already read this variable, and this value would have changed the result.

    Older versions read both variables later.
    """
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


def requested_threads(context: Any) -> tuple[int | None, int | None]:
    """The intra-op and inter-op sizes that were given to tf.config.threading."""
    return context._intra_op_parallelism_threads, context._inter_op_parallelism_threads
