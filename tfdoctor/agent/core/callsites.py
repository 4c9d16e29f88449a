"""Tells the user's lines from library lines."""

from __future__ import annotations

import linecache
import os
import re
import sys
from typing import Iterable, Iterator, Pattern, Tuple

from ...recording.layout import MAX_SOURCE_LENGTH
from ...recording.writer import SourceFrame
from .. import internals

Position = Tuple[str, int, str]
# The user's frames, innermost first.
Frames = Tuple[Position, ...]

# Enough to tell callers of one helper apart, and to show how a line was reached.
MAX_FRAMES = 4
_MAX_FILES = 10_000

_USER, _LIBRARY, _MACHINERY, _GENERATED = range(4)
_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]([^\\/]+)")
_FRAMEWORK = re.compile(r"[\\/](?:tensorflow(?:_core|_estimator)?[\\/]python|(?:tf_)?keras[\\/]src)[\\/]")
_MACHINERY_PACKAGES = re.compile(
    r"(tensorflow(_core|_estimator)?|(tf_)?keras|numpy|absl|six\.py|wrapt|optree"
    r"|IPython|ipykernel.*|tornado|traitlets|_pytest|pytest|pluggy)$"
)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class CallSites:
    def __init__(self, start_folder: str) -> None:
        # Before Python 3.9 the script's own file name is relative to where it started.
        self._start_folder = start_folder
        self._kinds: dict[str, int] = {}
        self._launchers = tuple(os.path.join(sys.prefix, name, "") for name in ("bin", "Scripts"))

    def here(self) -> Frames:
        """The user's frames on the current stack."""
        positions = list(self._walk())
        if any(self._kind(file) == _GENERATED for file, _, _ in positions):
            positions = internals.mapped_frames()
        return self.select(positions)

    def select(self, positions: Iterable[Position]) -> Frames:
        """The user's frames among `positions`. In a program that is itself installed, its library frames."""
        user: list[Position] = []
        library: list[Position] = []
        for position in positions:
            kind = self._kind(position[0])
            if kind == _USER:
                user.append(position)
                if len(user) == MAX_FRAMES:
                    break
            elif kind == _LIBRARY:
                library.append(position)
        return tuple(user or library[:MAX_FRAMES])

    def is_machinery(self, file: str) -> bool:
        return self._kind(file) == _MACHINERY

    def passes_through(self, files: Pattern[str]) -> bool:
        """Whether one of these library files lies between here and the user's line."""
        for file, _, _ in self._walk():
            if self._kind(file) == _USER:
                break
            if files.search(file):
                return True
        return False

    def describe(self, site: Frames) -> tuple[SourceFrame, ...]:
        """A site as it is recorded: with its source, since the file may be gone when the report is read."""
        frames = []
        for file, line, function in site:
            path = file if file.startswith("<") else os.path.normpath(os.path.join(self._start_folder, file))
            source = linecache.getline(path, line or 0).rstrip()[:MAX_SOURCE_LENGTH]
            frames.append(SourceFrame(_cell_name(file) or path, line or 0, function, source))
        return tuple(frames)

    @staticmethod
    def _walk() -> Iterator[Position]:
        frame = sys._getframe(1)
        while True:
            yield frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name
            if frame.f_back is None:
                return
            frame = frame.f_back

    def _kind(self, file: str) -> int:
        kind = self._kinds.get(file)
        if kind is None:
            if len(self._kinds) >= _MAX_FILES:
                self._kinds.clear()
            kind = self._kinds[file] = self._classify(file)
        return kind

    def _classify(self, file: str) -> int:
        if "__autograph_generated_file" in file:
            return _GENERATED
        if file.startswith((internals.OWN_FOLDER, "<frozen", "<decorator", "<embedded")) or _FRAMEWORK.search(file):
            return _MACHINERY
        installed = _INSTALLED.search(file)
        if installed:
            return _MACHINERY if _MACHINERY_PACKAGES.match(installed.group(1)) else _LIBRARY
        if file.startswith((_STANDARD_LIBRARY, *self._launchers)):
            return _MACHINERY
        # "<string>" is the program only under `python -c`; otherwise some library generated it.
        return _LIBRARY if file == "<string>" else _USER


def _cell_name(file: str) -> str | None:
    """Such as "In[3]", if IPython made this file name for a cell."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    name_of = getattr(getattr(shell, "compile", None), "format_code_name", None)
    name = name_of(file) if name_of else None
    return str(name[1]).replace(" ", "") if name else None
