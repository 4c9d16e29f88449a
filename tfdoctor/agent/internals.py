"""All that differs between TensorFlow versions: where the hook points are, and how to read objects."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple


class Point(NamedTuple):
    """Something to hook. `places` are "module:attribute" alternatives; each one that exists is hooked."""

    area: str
    places: tuple[str, ...]
    # Importing one of these packages without finding any place makes the area's checks unknown.
    expected_in: tuple[str, ...] = ("tensorflow",)


_PYTHON = "tensorflow.python."
_SESSION = _PYTHON + "client.session:"
_OPS = _PYTHON + "framework.ops:"

SESSION_INIT = Point("sessions", (_SESSION + "BaseSession.__init__",))
SESSION_CLOSE = Point("sessions", (_SESSION + "BaseSession.close",))
SESSION_RUN = Point("sessions", (_SESSION + "BaseSession._do_run",))
SESSION_RESULTS = Point("sessions", (_SESSION + "_FetchHandler.build_results",))
SESSION_MAKE_CALLABLE = Point("sessions", (_SESSION + "BaseSession.make_callable",))
SESSION_CALLABLE = Point("sessions", (_SESSION + "BaseSession._Callable.__call__",))
GRAPH_IMPORT = Point("graphs", (_OPS + "Graph._add_new_tf_operations",))

VARIABLE_OPS = frozenset(["VarHandleOp", "VariableV2", "Variable"])
ASSIGN_OPS = frozenset(["AssignVariableOp", "Assign"])
# Files whose sessions make runs of their own before the user's first.
SESSION_MANAGERS = ("monitored_session.py", "session_manager.py", "supervisor.py")


def module(name: str) -> Any:
    """A module under `tensorflow.python` that is already loaded. The agent never imports one."""
    return sys.modules[_PYTHON + name]


def version(tensorflow: Any) -> str:
    return str(getattr(tensorflow, "__version__", None) or module("framework.versions").__version__)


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
