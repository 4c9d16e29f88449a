"""How to read TensorFlow's stacks, and the frames around a hook."""

from __future__ import annotations

import functools
import os
import re
import sys
from types import CodeType, FrameType
from typing import Any, Iterator

from ...recording.source_files import HOOK_FILE
from .loaded import module

# The package's folder, as frames name it. Under `tfdoctor run` it is no real path: see sitecustomize.py.
OWN_FOLDER = os.path.join(sys._getframe().f_code.co_filename.rsplit(os.sep, __name__.count("."))[0], "")


def is_agent_file(file: str) -> bool:
    return file.startswith(OWN_FOLDER) or file.endswith(HOOK_FILE)


def calling_frames(limit: int) -> Iterator[FrameType]:
    """Inside an observer: the frames that led to the hooked call, innermost first, without those of the agent."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and limit:
        if not is_agent_file(frame.f_code.co_filename):
            yield frame
            limit -= 1
        frame = frame.f_back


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


_SET_UP = (
    "add_weight",
    "add_variable",
    "_variable_call",
    "load_model",
    "load_weights",
    "set_weights",
    "restore",
    "load",
)


@functools.lru_cache(maxsize=2_000)
def role_of(code: CodeType) -> str:
    """What a library's function is to the ops beneath it: "map", "layer", "function", "set-up", or nothing."""
    name, file = code.co_name, os.path.basename(code.co_filename)
    if name == "__call__":
        is_function = file in ("polymorphic_function.py", "def_function.py")
        return "function" if is_function else "layer" if file in ("layer.py", "base_layer.py") else ""
    return "map" if file == "map_fn.py" else "set-up" if name in _SET_UP else ""


def read_needs_array(in_numpy: bool = False) -> bool:
    """Inside a hook that reads a tensor, or that on `numpy`: whether the program itself asked for a NumPy array."""
    for frame in calling_frames(8):
        if frame.f_code.co_name not in ("numpy", "__array__"):
            return in_numpy and not re.search(r"(tensorflow(_core)?|keras)[\\/]", frame.f_code.co_filename)
        in_numpy = True
    return False
