"""Takes a log out of what holds it: a notebook, or the JSON, JSON lines or CSV of a logging service."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from ..recording.model import UnusableInput

# JSON and CSV are read whole, since a service may list the latest record first.
MAX_DOCUMENT_LENGTH = 128 << 20
# As Docker, CloudWatch, Google Cloud, journald, Loki, Splunk and Python's JSON loggers name them, in lower case.
_TEXT_KEYS = ("log", "message", "@message", "textpayload", "jsonpayload", "msg", "text", "line", "_raw", "data")
_TIME_KEYS = ("timestamp", "@timestamp", "time", "_time")
_DOCUMENT_START = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{]\s*[{"])')
_JSON_LINE = re.compile(r'(?m)^[ \t]*\{ ?".*\}[ \t]*$')
_LINES_PER_PIECE = 5_000


def unwrapped(pieces: Iterator[str], name: str) -> Iterator[str]:
    """Takes and gives whole lines. Plain text passes through."""
    first = next(pieces, "")
    header, _, rest = first.lstrip().partition("\n")
    delimiter = next((mark for mark in ",;\t" if _is_header(header, mark)), None)
    pieces = chain([first], pieces)
    if delimiter:
        yield from _joined(_texts(_rows(_whole(pieces, name), delimiter)))
    elif _DOCUMENT_START.match(first) and not (rest.strip() and _parsed(header)):
        text = _whole(pieces, name)
        found = list(_texts(_parsed(text)))
        yield from _joined(found or map(_from_json_lines, text.split("\n")))
    else:
        yield from map(_from_json_lines, pieces)


def _is_header(line: str, delimiter: str) -> bool:
    names = [name.strip('" ').lower() for name in line.split(delimiter)]
    return (
        len(names) > 1
        and any(name in _TEXT_KEYS for name in names)
        and all(re.fullmatch(r"[\w@./ -]*", name) for name in names)
    )


def _whole(pieces: Iterable[str], name: str) -> str:
    text = io.StringIO()
    for piece in pieces:
        text.write(piece)
        if text.tell() > MAX_DOCUMENT_LENGTH:
            limit = MAX_DOCUMENT_LENGTH >> 20
            raise UnusableInput(f"{name} is JSON or CSV of more than {limit} MiB; export it as text or as JSON lines")
    return text.getvalue()


def _rows(text: str, delimiter: str) -> list[dict[str, Any]]:
    csv.field_size_limit(MAX_DOCUMENT_LENGTH)
    return list(csv.DictReader(io.StringIO(text.lstrip()), delimiter=delimiter, restkey=""))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _from_json_lines(text: str) -> str:
    def message(match: re.Match[str]) -> str:
        found = _text_of(_parsed(match[0]))
        return match[0] if found is None else found.rstrip("\r\n")

    return _JSON_LINE.sub(message, text) if '{"' in text or '{ "' in text else text


def _texts(part: Any) -> Iterator[str]:
    """The messages in parsed data, earliest first, each without its last line break."""
    if isinstance(part, list):
        times = [_field(record, _TIME_KEYS) for record in part[:1] + part[-1:]]
        is_reversed = bool(times) and None not in times and str(times[0]) > str(times[1])
        for record in reversed(part) if is_reversed else part:
            yield from _texts(record)
    elif isinstance(part, dict):
        if "cell_type" in part:
            yield from map(_cell_output, part.get("outputs") or ())
        elif (text := _text_of(part)) is not None:
            yield text.removesuffix("\n")
        else:
            yield from _texts([value for value in part.values() if isinstance(value, list)])


def _text_of(record: Any) -> str | None:
    # CloudWatch Insights gives a record as a list of fields and values.
    if isinstance(record, dict) and record.get("field") == "@message":
        return str(record.get("value"))
    text = _field(record, _TEXT_KEYS)
    return _text_of(text) if isinstance(text, dict) else text if isinstance(text, str) else None


def _field(record: Any, keys: tuple[str, ...]) -> Any:
    fields = {key.lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
    return next(
        (fields[key] for key in keys if fields.get(key)), next((fields[key] for key in keys if key in fields), None)
    )


def _cell_output(output: Any) -> str:
    fields = output if isinstance(output, dict) else {}
    if traceback := fields.get("traceback"):
        return "\n".join(map(str, traceback))
    return "".join(map(str, fields.get("text") or "")).removesuffix("\n")


def _joined(lines: Iterable[str]) -> Iterator[str]:
    every = list(lines)
    for start in range(0, len(every), _LINES_PER_PIECE):
        yield "\n".join(every[start : start + _LINES_PER_PIECE]).replace("\r\n", "\n").replace("\r", "\n") + "\n"
