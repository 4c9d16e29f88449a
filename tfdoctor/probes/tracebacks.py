"""Picks the user's frames out of a traceback that Python printed."""

import re

from ..recording.events.base import Frame, Stack
from ..recording.source_files import MAX_FRAMES, Origin, origin_of

_FRAME = re.compile(r'File "([^"]{1,500})", line (\d{1,9}),? in (\S{1,200})')
# The traceback may be from another machine, so these are known only by the shape of their paths.
_PYTHON_OR_AGENT = re.compile(r"[\\/][Ll]ib(64)?[\\/](python[\d.]+[\\/]|\w+\.py)|tfdoctor>?[\\/]agent")


def user_frames(text: str, innermost_first: bool = False) -> Stack:
    frames = [Frame(file, int(line), name) for file, line, name in _FRAME.findall(text) if _is_users(file)]
    return tuple(frames if innermost_first else frames[::-1])[:MAX_FRAMES]


def _is_users(file: str) -> bool:
    return origin_of(file) is Origin.USER and not _PYTHON_OR_AGENT.search(file)
