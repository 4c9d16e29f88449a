"""Figures in words."""

from pathlib import PureWindowsPath

from .types import Location

KIB = 1 << 10
MIB = 1 << 20


def size(amount: float) -> str:
    if abs(amount) < 1024:
        return f"{amount:.0f} B"
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        amount /= 1024
        if abs(amount) < 1024 or unit == "TiB":
            break
    return f"{amount:.1f} {unit}" if abs(amount) < 9.95 else f"{amount:,.0f} {unit}"


def duration(seconds: float) -> str:
    for unit, length, below in (
        ("us", 1e-6, 1000),
        ("ms", 1e-3, 1000),
        ("s", 1, 120),
        ("min", 60, 120),
        ("h", 3600, 48),
    ):
        if abs(seconds) < length * below:
            return f"{number(seconds / length)} {unit}"
    return f"{number(seconds / 86400)} days"


def number(value: float) -> str:
    """Whole when large, with one decimal when small."""
    return f"{value:,.0f}" if abs(value) >= 9.95 else f"{value:.1f}".removesuffix(".0")


def count(amount: float, noun: str, plural: str = "") -> str:
    text = number(amount)
    return f"{text} {noun if text == '1' else plural or noun + 's'}"


def listing(words: list[str], limit: int = 4) -> str:
    if len(words) > limit:
        return f"{', '.join(words[:limit])} and {len(words) - limit} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def file_name(path: str) -> str:
    # A Windows path splits at both kinds of slash, whichever machine made the recording.
    return PureWindowsPath(path).name


def place(location: Location) -> str:
    return f"{file_name(location.file)}:{location.line}"
