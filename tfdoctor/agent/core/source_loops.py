"""Finds the loop that a line of the user's stands in.

It goes by indentation. Parsing the file again would repeat the warnings that compiling it gave.
"""

from __future__ import annotations

import functools
import linecache
import re

_LOOP = re.compile(r"(async\s+)?(for|while)\b")
_COMPREHENSION = re.compile(r"^[^#]*\sfor\s[^#]*\sin\s")
_DEFINITION = re.compile(r"(async\s+)?(def|class)\b")


@functools.lru_cache(maxsize=2_000)
def loop_start(path: str, line: int) -> int | None:
    """The first line of the innermost loop around this one, within its function."""
    lines = linecache.getlines(path)[:line]
    if len(lines) < line or not lines:
        return None
    if _COMPREHENSION.match(lines[-1]) or _LOOP.match(lines[-1].lstrip()):
        return line
    depth = _indent(lines[-1])
    for number in range(line - 1, 0, -1):
        text = lines[number - 1]
        code = text.strip()
        if not depth:
            break
        if code and code[0] not in "#)]}" and _indent(text) < depth:
            if _LOOP.match(code):
                return number
            if _DEFINITION.match(code):
                break
            depth = _indent(text)
    return None


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
