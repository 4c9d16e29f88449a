"""What all events share."""

import re

from msgspec import Struct


def _kebab_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower()


class Event(Struct, kw_only=True, tag_field="kind", tag=_kebab_case):
    time: float = 0.0


class Frame(Struct, frozen=True):
    file: str
    line: int
    function: str = ""
    source: str = ""


# The user's frames, innermost first. Empty when none was on the stack.
Stack = tuple[Frame, ...]
