"""How to read and run sessions in each version."""

from __future__ import annotations

import re
from typing import Any

from .loaded import module, session_api

# Files whose sessions make runs of their own before the user's first.
SESSION_MANAGERS = re.compile(r"(monitored_session|session_manager|supervisor)\.py$")
SESSION_FILES = re.compile(r"client[\\/]session\.py$")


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


def fed_tensor(key: Any) -> Any:
    """The tensor behind a key of the converted feed dictionary."""
    return key.deref() if hasattr(key, "deref") else key


def sessions_opened() -> int:
    return int(module("client.session")._python_session_create_counter.get_cell().value())
