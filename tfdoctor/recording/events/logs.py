"""Events about a log that was read."""

from msgspec import Struct

from ..vocabulary import LogLevel
from .base import Event, Stack


class LogMessage(Event, kw_only=True):
    """Messages of a log that begin alike. The text is that of the first."""

    text: str
    count: int = 1
    line: int | None = None
    level: LogLevel = LogLevel.NONE
    # The file and line in TensorFlow that wrote it, or else the phrase.
    source: str = ""
    stack: Stack = ()
    in_import: bool = False


class LoggedOp(Struct):
    op_type: str
    device: str
    count: int
    between_gpu_ops: bool


class LogRead(Event, kw_only=True):
    name: str = ""
    lines: int = 0
    ops: list[LoggedOp] = []
    # Messages of too many kinds to keep.
    dropped: int = 0
