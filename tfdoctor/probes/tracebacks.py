"""Picks the user's frames out of a traceback that Python printed."""

import re

from ..recording.events.base import Frame, Stack

MAX_FRAMES = 4
_FRAME = re.compile(r'File "([^"]{1,500})", line (\d{1,9}),? in (\S{1,200})')
_LIBRARY = re.compile(
    r"-packages[\\/]|[\\/][Ll]ib(64)?[\\/](python[\d.]+[\\/]|\w+\.py)|^<frozen|__autograph|tfdoctor[\\/]agent"
)


def user_frames(text: str, innermost_first: bool = False) -> Stack:
    frames = [Frame(file, int(line), name) for file, line, name in _FRAME.findall(text) if not _LIBRARY.search(file)]
    return tuple(frames if innermost_first else frames[::-1])[:MAX_FRAMES]
