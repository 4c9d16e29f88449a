"""Version numbers, for comparing."""

import re


def version_numbers(text: str | None) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,9}", text or "")[:3])
