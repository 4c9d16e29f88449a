"""Folds a TensorFlow log into its distinct messages and placed ops, in bounded memory.

A web page moves a log's line breaks, so they are ignored here: all white space becomes one
space, and a message runs from its header to the next header.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import BinaryIO

from ..recording.events.base import Event
from ..recording.events.logs import LoggedOp, LogMessage, LogRead
from ..recording.model import UnusableInput
from ..recording.vocabulary import LogLevel
from .log_files import LogFile
from .log_text import pieces
from .tracebacks import user_frames

# Kinds of message. A real log has some tens; this bounds the memory for one whose messages all differ.
MAX_MESSAGES = 3_000
# After this many different texts from one source line, its further messages are counted as one kind.
MAX_VARIANTS = 16
# About twice as many as TensorFlow has op types.
MAX_OP_KINDS = 3_000
# Enough to identify a message.
MAX_TEXT_LENGTH = 400
# Finding a message's line takes a search, so only this many get one.
MAX_LOCATED = 300
# TensorFlow's own lines are often longer than this. If nearly all are shorter, the log was re-wrapped.
_WRAPPED_WIDTH = 125
# Messages of one source that agree this far are repeats.
_KEY_LENGTH = 64
# Kept from piece to piece: enough for a traceback before a match, and for a message after it.
_BEHIND, _AHEAD = 30_000, 1_000

# Each begins with fixed text, which makes the search for it fast.
_NATIVE = re.compile(r"\.(?:cc|h|cpp|py):\d+\] ?")
_PYTHON = {
    LogLevel(level[0]): re.compile(rf"{level}:(?:tensorflow:|absl:| (?=All log))")
    for level in ("INFO", "WARNING", "ERROR")
}
_EXCEPTIONS = (re.compile("Error: "), re.compile("Exception: "))
_PLACED = re.compile(r": \((\w{1,80})\):? ?/\S{0,80}?((?:XLA_)?[CGTcgt][Pp][Uu]:\d{1,4})\b")
_EXECUTED = re.compile(r"Executing op (\w{1,80}) in device \S{0,80}?([CGT]PU:\d{1,4})\b")
_LEVEL = re.compile(r"(?:^| )([IWEF])(?:\d{4} \S+ \d+)? \S*$")
_NEXT_HEADER = re.compile(
    r" (?:\d{4}-\d\d-\d\d [\d:.]+: |[IWEF]\d{4} \d|[IWEF] \S+:\d+\]|(?:WARNING|ERROR|INFO):|=== Source|Traceback \()"
)
_TRACEBACK = "Traceback (most recent call last)"
_IMPORT = re.compile(r"tensorflow[\\/]__init__\.py\", line \d+, in <module>")


def read_log(file: BinaryIO, name: str, phrases: Sequence[str]) -> list[Event]:
    """`phrases` are sought anywhere, in messages or out of them."""
    counter, log = _MessageCounter(phrases), LogFile(file, name)
    for piece in pieces(log):
        counter.add(piece)
    if counter.is_empty:
        raise UnusableInput(f"{name} is empty; TensorFlow logs to stderr, so save that too: 2>&1")
    return counter.finish(log)


class _Placements:
    """TensorFlow prints each node twice, with a header and without, and a user may have kept either."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.between: set[tuple[str, str]] = set()
        self._after_gpu: set[tuple[str, str]] | None = None

    def add(self, op_type: str, device: str) -> None:
        key = (op_type, device.upper())
        if op_type.startswith("_"):
            # A function's results end its graph.
            self._after_gpu = None if "Ret" in op_type else self._after_gpu
        elif key in self.counts or len(self.counts) < MAX_OP_KINDS:
            self.counts[key] += 1
            if "GPU" in key[1]:
                self.between |= self._after_gpu or set()
                self._after_gpu = set()
            elif self._after_gpu is not None:
                self._after_gpu.add(key)


class _MessageCounter:
    def __init__(self, phrases: Sequence[str]) -> None:
        self._phrases = phrases
        self._messages: dict[tuple[str, str], LogMessage] = {}
        self._variants: Counter[str] = Counter()
        self._dropped = 0
        self._headed, self._bare, self._eager = _Placements(), _Placements(), _Placements()
        self._text, self._start = "", 0
        # The latest pieces with their line breaks, and the number of their first line.
        self._original, self._latest, self._first_line = "", "", 1

    @property
    def is_empty(self) -> bool:
        return not (self._start or self._text.strip())

    def add(self, piece: str) -> None:
        self._first_line += self._original.count("\n", 0, len(self._original) - len(self._latest))
        self._original, self._latest = self._latest + piece, piece
        self._text += " " + " ".join(piece.split())
        end = len(self._text) - _AHEAD
        if end > self._start:
            self._scan(end)
            self._start = min(end, _BEHIND)
            self._text = self._text[end - self._start :]

    def finish(self, log: LogFile) -> list[Event]:
        self._scan(len(self._text))
        graphs = self._headed if self._headed.counts else self._bare
        counts = {**dict.fromkeys(self._eager.counts, 1), **graphs.counts}
        ops = [LoggedOp(*key, count, key in graphs.between | self._eager.between) for key, count in counts.items()]
        lines = self._first_line + len(self._original.splitlines()) - 1
        return [
            LogRead(name=log.name, lines=lines, ops=ops, dropped=self._dropped, is_cut=log.is_cut),
            *self._messages.values(),
        ]

    def _scan(self, end: int) -> None:
        text, start = self._text, self._start
        for match in _NATIVE.finditer(text, start):
            if match.start() >= end:
                break
            header = text.rfind(" ", max(match.start() - 300, 0), match.start()) + 1 or match.start()
            self._count(text[header : match.end()], header, match.end(), LogLevel.NONE)
        for level, pattern in _PYTHON.items():
            for match in pattern.finditer(text, start):
                if match.start() < end:
                    self._count(match[0], match.start(), match.end(), level)
        for pattern in _EXCEPTIONS:
            for match in pattern.finditer(text, start):
                name = text.rfind(" ", max(match.start() - 100, 0), match.start()) + 1 or match.start()
                if name < match.start() < end:
                    self._count(text[name : match.end()], name, name, LogLevel.EXCEPTION)
        for phrase in self._phrases:
            first = text.find(phrase, start, end + len(phrase) - 1)
            if first >= 0:
                self._count(phrase, first, first, LogLevel.PHRASE, text.count(phrase, first, end + len(phrase) - 1))
        self._scan_placements(end)

    def _scan_placements(self, end: int) -> None:
        text = self._text
        for match in _PLACED.finditer(text, self._start):
            at = match.start()
            if at < end:
                headed = text[text.rfind(" ", max(at - 500, 0), at) - 1] == "]"
                (self._headed if headed else self._bare).add(*match.groups())
        for match in _EXECUTED.finditer(text, self._start):
            if match.start() < end:
                self._eager.add(*match.groups())

    def _count(self, source: str, header: int, body: int, level: LogLevel, times: int = 1) -> None:
        variant = "" if level == LogLevel.PHRASE else self._text[body : body + _KEY_LENGTH]
        message = self._messages.get((source, variant))
        if message is None and self._variants[source] >= MAX_VARIANTS:
            variant = ""
            message = self._messages.get((source, variant))
        if message is not None:
            message.count += times
        elif len(self._messages) < MAX_MESSAGES or level == LogLevel.PHRASE:
            self._variants[source] += 1
            self._messages[source, variant] = self._describe(source, header, body, level, times)
        else:
            self._dropped += 1

    def _describe(self, source: str, header: int, body: int, level: LogLevel, times: int) -> LogMessage:
        before = self._text[max(header - _BEHIND, 0) : header]
        native = None if level else _LEVEL.search(before[-80:])
        text = _NEXT_HEADER.split(self._text[body : body + MAX_TEXT_LENGTH], 1)[0]
        traceback = before.rpartition(_TRACEBACK)[2] if level == LogLevel.EXCEPTION and _TRACEBACK in before else ""
        # An earlier exception has ended that traceback.
        traceback = "" if re.search(r"\w(Error|Exception): ", traceback) else traceback
        line, length = self._locate(self._text[header : body + 40])
        text = text[: None if length is None else max(length - (body - header), 0)].strip() or text
        return LogMessage(
            # What stands just before a phrase can change its meaning.
            text=before[-20:].partition(" ")[2] + text if level == LogLevel.PHRASE else text,
            count=times,
            line=line,
            level=LogLevel(native[1]) if native else level,
            source={LogLevel.PHRASE: source, LogLevel.EXCEPTION: ""}.get(
                level, re.split(r"[\\/]", source.strip("]: "))[-1]
            ),
            stack=user_frames(traceback),
            in_import=bool(_IMPORT.search(traceback)),
        )

    def _locate(self, start: str) -> tuple[int | None, int | None]:
        """The line of the message that starts so, and its length if a line break seems to end it."""
        if len(self._messages) > MAX_LOCATED:
            return None, None
        found = re.search(r"\s+".join(map(re.escape, start.split())), self._original)
        if found is None:
            return None, None
        number = self._first_line + self._original.count("\n", 0, found.start())
        lines = self._original[found.start() : found.start() + 2 * MAX_TEXT_LENGTH].split("\n")
        # In a log that was re-wrapped, no line is long.
        widths = sorted(map(len, self._original[:20_000].splitlines()))
        return number, len(" ".join(lines[0].split())) if widths[len(widths) * 9 // 10] > _WRAPPED_WIDTH else None
