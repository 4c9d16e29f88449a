"""Standard streams that are closed, or that take no more."""

import os
import sys
from contextlib import suppress


def discard(name: str) -> None:
    """Drop what is written to `sys.<name>` from now on. Python would otherwise fail again as it flushes at exit."""
    with suppress(OSError, AttributeError):
        getattr(sys, name).close()
    setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115 - it stays open until the exit
