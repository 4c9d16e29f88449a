"""Tells the user's lines from library lines."""

from __future__ import annotations

import linecache
import os
import sys
from types import FrameType
from typing import Iterable, Iterator, Pattern, Tuple

from ...recording.layout import MAX_SOURCE_LENGTH
from ...recording.source_files import MAX_FRAMES, Origin, origin_in
from ...recording.writer import SourceFrame
from .. import internals
from .source_loops import loop_start

Position = Tuple[str, int, str]
# The user's frames, innermost first.
Frames = Tuple[Position, ...]

# Generated code can have a new file name each time, so the cache of files must be bounded.
_MAX_FILES = 10_000

# Plain names, because looking up a member of an enum is slow, and is done here for each frame.
_USER, _LIBRARY, _MACHINERY, _GENERATED = Origin.USER, Origin.LIBRARY, Origin.MACHINERY, Origin.GENERATED
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class CallSites:
    def __init__(self, start_folder: str) -> None:
        # Before Python 3.9 the script's own file name is relative to where it started.
        self.start_folder = start_folder
        self._kinds: dict[str, Origin] = {}
        launchers = (os.path.join(sys.prefix, name, "") for name in ("bin", "Scripts"))
        self.system_folders = (os.path.dirname(os.__file__) + os.sep, *launchers)

    def here(self) -> Frames:
        """The user's frames on the current stack."""
        # This runs for each session, dataset and iterator, so it does what `select` does with no call for a frame.
        kinds = self._kinds
        user: list[Position] = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and len(user) < MAX_FRAMES:
            code = frame.f_code
            kind = kinds.get(code.co_filename) or self._kind(code.co_filename)
            if kind is _USER:
                user.append((code.co_filename, frame.f_lineno, code.co_name))
            elif kind is _GENERATED:
                return self.select(internals.mapped_frames())
            frame = frame.f_back
        return tuple(user) or self.select(self._walk())

    def select(self, positions: Iterable[Position]) -> Frames:
        """The user's frames among `positions`. In a program that is itself installed, its library frames."""
        user: list[Position] = []
        library: list[Position] = []
        for position in positions:
            kind = self._kind(position[0])
            if kind is _USER:
                user.append(position)
                if len(user) == MAX_FRAMES:
                    break
            elif kind is _LIBRARY:
                library.append(position)
        return tuple(user or library[:MAX_FRAMES])

    def is_machinery(self, file: str) -> bool:
        return self._kind(file) is _MACHINERY

    def is_users(self, file: str) -> bool:
        return self._kind(file) is _USER

    def passes_through(self, files: Pattern[str]) -> bool:
        """Whether one of these library files lies between here and the user's line."""
        for file, _, _ in self._walk():
            if self._kind(file) is _USER:
                break
            if files.search(file):
                return True
        return False

    def describe(self, site: Frames) -> tuple[SourceFrame, ...]:
        """A site as it is recorded: with its source, since the file may be gone when the report is read."""
        frames = []
        for file, line, function in site:
            path = self._path(file)
            source = linecache.getline(path, line or 0).rstrip()[:MAX_SOURCE_LENGTH]
            frames.append(SourceFrame(cell_name(file) or path, line or 0, function, source))
        return tuple(frames)

    def loop_around(self, position: Position) -> int | None:
        """The first line of the loop that this position stands in."""
        file, line, function = position
        return line if function in _COMPREHENSIONS else loop_start(self._path(file), line or 0)

    def _path(self, file: str) -> str:
        return file if file.startswith("<") else os.path.normpath(os.path.join(self.start_folder, file))

    @staticmethod
    def _walk() -> Iterator[Position]:
        frame = sys._getframe(1)
        while True:
            yield frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name
            if frame.f_back is None:
                return
            frame = frame.f_back

    def _kind(self, file: str) -> Origin:
        kind = self._kinds.get(file)
        if kind is None:
            if len(self._kinds) >= _MAX_FILES:
                self._kinds.clear()
            kind = self._kinds[file] = self._classify(file)
        return kind

    def _classify(self, file: str) -> Origin:
        if file.startswith(internals.OWN_FOLDER):
            return _MACHINERY
        return origin_in(file, self.system_folders)


def cell_name(file: str) -> str | None:
    """Such as "In[3]", if IPython made this file name for a cell."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    name_of = getattr(getattr(shell, "compile", None), "format_code_name", None)
    name = name_of(file) if name_of else None
    return str(name[1]).replace(" ", "") if name else None
