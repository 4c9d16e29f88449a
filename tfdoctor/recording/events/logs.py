"""Events about a log that was read."""

from msgspec import Struct

from ..vocabulary import LogLevel
from .base import Event, Stack
from .content import ErrorText, Text, Word


class LogMessage(Event, kw_only=True):
    """Messages of a log that begin alike. The text is that of the first."""

    text: ErrorText
    count: int = 1
    line: int | None = None
    level: LogLevel = LogLevel.NONE
    # The file and line in TensorFlow that wrote it, or else the phrase.
    source: Text = ""
    stack: Stack = ()
    in_import: bool = False


class LoggedOp(Struct):
    op_type: Word
    device: Word
    count: int
    between_gpu_ops: bool


class LogRead(Event, kw_only=True):
    name: Text = ""
    lines: int = 0
    ops: list[LoggedOp] = []
    # Messages of too many kinds to keep.
    dropped: int = 0
    # It was packed, and only its start could be unpacked.
    is_cut: bool = False
