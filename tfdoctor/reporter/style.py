"""What the place that a report goes to can show."""

import os
import shutil
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import IO

MAX_WIDTH = 80
MIN_WIDTH = 40
BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Style:
    verbose: bool = False
    colour: bool = False
    unicode: bool = True
    width: int = MAX_WIDTH
    # The keys of findings that have been printed there already.
    printed: Collection[Hashable] = ()
    # Findings and the verdict only.
    quiet: bool = False
    # With `verbose`: every table and row, as in a page whose tables fold away, or in a ticket.
    whole: bool = False

    def encodable(self, text: str) -> str:
        return text if self.unicode else text.encode("ascii", "backslashreplace").decode()

    @classmethod
    def for_stream(cls, stream: IO[str], verbose: bool, quiet: bool = False) -> "Style":
        terminal = stream.isatty()
        colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        width = shutil.get_terminal_size().columns if terminal else MAX_WIDTH
        return cls(verbose, colour, _shows_unicode(stream), max(MIN_WIDTH, min(width, MAX_WIDTH)), quiet=quiet)


def _shows_unicode(stream: IO[str]) -> bool:
    # Python writes UTF-8 under the C locale too, but the terminal has said that it cannot show it.
    if os.environ.get("LC_ALL") in ("C", "POSIX"):
        return False
    try:
        BARS.encode(getattr(stream, "encoding", None) or "utf-8")
    except (UnicodeError, LookupError):
        return False
    return True
