"""Turns a log as people bring it into plain text, a piece at a time."""

import codecs
import html
import re
from collections import Counter
from collections.abc import Iterator

import charset_normalizer

from ..recording.model import UnusableInput
from .log_files import LogFile
from .log_records import unwrapped

PIECE_BYTES = 1 << 20
# Shells and editors save logs in these. One stray byte must not turn a whole UTF-8 log into some code page.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Control characters that no terminal uses. Binary data has several in every hundred characters.
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x1a]+")
_MAX_CONTROL_SHARE = 0.02
_ESCAPES = {escape: re.compile(re.escape(escape) + r"[0-9;?]{0,30}[A-Za-z]") for escape in ("\x1b[", "^[[", "\\x1b[")}
# Quotes, Docker Compose, torchrun and mpirun, Ray, Kubernetes and CI, srun --label, syslog.
_PREFIX = (
    r"(?:[ \t]{0,8}>|#(?= )|[\w.-]{1,60} {1,20}\||\[[^\]\n]{1,60}\](?:<std\w+>)?:?|\([^()\n]{0,60}pid=[^()\n]{1,60}\)"
    r"|\d{4}-\d\d-\d\dT[\d:.]{8,20}(?:Z|[+-]\d\d:?\d\d)?(?: std\w+ [FP])?| {0,4}\d{1,5}:(?= )"
    r"|\w{3} [ \d]\d [\d:]{8} \S{1,80} \S{1,80}:) ?"
)
_HEADER = re.compile(
    r"(?:\d{4}-\d\d-\d\d [\d:.]+: )?\b[IWEF](?:\d{4} [\d:.]+ +\d+)? \S+\.cc:\d+\]|WARNING:|Traceback \("
)
# The lines from which a prefix is learnt.
_SAMPLED_LINES = 400
# A prefix is something that nearly every line has.
_PREFIXED_SHARE = 0.8


def pieces(file: LogFile) -> Iterator[str]:
    """Whole lines, without colour codes, quoting or prefixes."""
    prefix: re.Pattern[str] | None = None
    for number, text in enumerate(unwrapped(_decoded(file), file.name)):
        for escape, pattern in _ESCAPES.items():
            if escape in text:
                text = pattern.sub("", text)
        if "&quot;" in text or "&gt;" in text or "&#" in text:
            text = html.unescape(text)
        if number == 0:
            prefix = _find_prefix([line[:400] for line in text.split("\n", _SAMPLED_LINES)[:-1] if line.strip()])
        yield prefix.sub("\n", f"\n{text}")[1:] if prefix else text


def _require_text(start: str, name: str) -> None:
    if start.startswith("PK\x03\x04") or len(_CONTROLS.findall(start)) > _MAX_CONTROL_SHARE * len(start):
        raise UnusableInput(
            f"{name} is not a text file in one encoding; to open a ticket or a recording, use: tfdoctor report"
        )


def _find_prefix(lines: list[str]) -> re.Pattern[str] | None:
    before_headers = Counter(
        re.sub(r"\d+", r"\\d+", re.sub(r"(\\ )+", " +", re.escape(line[: header.start()].rstrip())))
        for line in lines
        if (header := _HEADER.search(line)) and line[: header.start()].strip()
    )
    learnt = [f"{text} ?" for text, _ in before_headers.most_common(1)]
    for candidate in (*learnt, f"(?:{_PREFIX}){{1,4}}"):
        if lines and sum(bool(re.match(candidate, line)) for line in lines) >= _PREFIXED_SHARE * len(lines):
            return re.compile(f"\n{candidate}")
    return re.compile(r"\n(?: ?>)+ ?") if any(line.startswith(">") for line in lines) else None


def _decoded(file: LogFile) -> Iterator[str]:
    data = file.read(PIECE_BYTES)
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
    decoder = codecs.getincrementaldecoder(match.encoding if match else "utf_8")("replace")
    text = decoder.decode(data).removeprefix("\ufeff")
    _require_text(text, file.name)
    while data:
        data = file.read(PIECE_BYTES)
        cut = (text.rfind("\n") + 1 or text.rfind(" ") + 1 or len(text)) if data else len(text)
        yield text[:cut].replace("\r\n", "\n").replace("\r", "\n")
        text = text[cut:] + decoder.decode(data)
