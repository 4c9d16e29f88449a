"""How to read and run sessions in each version."""

from __future__ import annotations

import gc
import re
import sys
from types import FrameType
from typing import Any, Iterable

from .frames import calling_frames, is_agent_file
from .loaded import module, session_api
from .runtime import proto

# Files whose sessions make runs of their own before the user's first.
SESSION_MANAGERS = re.compile(r"(monitored_session|session_manager|supervisor)\.py$")
SESSION_FILES = re.compile(r"client[\\/]session\.py$")


def _new_raw_session(graph: Any, config: Any) -> Any:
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


def open_sessions() -> list[Any]:
    """The local sessions that are open. TensorFlow keeps no list of them."""
    base = module("client.session").BaseSession
    # Not isinstance, which would ask the script's objects for their __class__.
    found = [thing for thing in gc.get_objects() if issubclass(type(thing), base)]
    return [one for one in found if vars(one).get("_session") is not None and not (one._closed or one.sess_str)]


def run_privately(graph: Any, config: Any, target: Any, options: Any) -> Any:
    """Run one op in a session that Python does not know of, and return the run's metadata."""
    api = session_api()
    buffers = RunBuffers(options)
    session = _new_raw_session(graph, config)
    try:
        api.TF_SessionRun_wrapper(session, buffers.options, {}, [], [target._c_op], buffers.metadata)
        return buffers.read_metadata()
    finally:
        api.TF_CloseSession(session)
        api.TF_DeleteSession(session)
        buffers.delete()


class RunBuffers:
    """The two C buffers through which a run takes its options and returns its metadata."""

    def __init__(self, options: Any) -> None:
        self.options = session_api().TF_NewBufferFromString(options.SerializeToString())
        self.metadata = session_api().TF_NewBuffer()

    def read_metadata(self) -> Any:
        return proto("RunMetadata").FromString(session_api().TF_GetBuffer(self.metadata))

    def delete(self) -> None:
        session_api().TF_DeleteBuffer(self.options)
        session_api().TF_DeleteBuffer(self.metadata)


def run_options(buffer: Any) -> Any:
    """The RunOptions in a run's buffer, which may be None."""
    return proto("RunOptions").FromString(b"" if buffer is None else session_api().TF_GetBuffer(buffer))


def session_config(session: Any) -> Any:
    return session._config


def graph_version(session: Any) -> int:
    return session._graph.version  # type: ignore[no-any-return]


def session_of(session_callable: Any) -> Any:
    return session_callable._session


def fetched_feeds(handler: Any) -> tuple[list[Any], Iterable[Any]] | None:
    """If a run fetches only what it feeds: the fetches, and the fed values."""
    if handler._fetches and not handler._final_fetches and not handler._targets:
        return handler._fetches, handler._feeds.values()
    return None


def fed_values() -> list[Any]:
    """Inside a run: the values as the program fed them."""
    for frame in calling_frames(4):
        if frame.f_code.co_name == "_run":
            return list(frame.f_locals["feed_dict"].values()) if frame.f_locals["feed_dict"] else []
    return []


def is_closed_by_finalizer() -> bool:
    """Inside the hook on `close`: whether the garbage collector called it, and not the program."""
    frame: FrameType | None = sys._getframe(2)
    # A subclass's own close() may lie in between.
    while frame and (frame.f_code.co_name == "close" or is_agent_file(frame.f_code.co_filename)):
        frame = frame.f_back
    return frame is None or frame.f_code.co_name == "__del__"
