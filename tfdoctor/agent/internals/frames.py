"""How to read TensorFlow's stacks, and the frames around a hook."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any, Iterator

from .loaded import module

# The file name that the hooks are given, inside TensorFlow's folder.
HOOK_FILE = "tfdoctor_hook.py"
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
