"""What all events share."""

import re

from msgspec import Struct

from .content import FilePath, Source, Text


def _kebab_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower()


class Event(Struct, kw_only=True, tag_field="kind", tag=_kebab_case):
    time: float = 0.0


class Frame(Struct, frozen=True):
    file: FilePath
    line: int
    function: Text = ""
    source: Source = ""


# The user's frames, innermost first. Empty when none was on the stack.
Stack = tuple[Frame, ...]
