"""How to read TensorFlow's stacks, and the frames around a hook."""

from __future__ import annotations

from types import FrameType
from typing import Any, Iterator

from .loaded import module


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


def _frames(frame: FrameType | None, limit: int) -> Iterator[FrameType]:
    while frame is not None and limit:
        yield frame
        frame, limit = frame.f_back, limit - 1
