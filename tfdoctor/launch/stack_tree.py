"""Adds sampled stacks to a tree of bounded size in the watcher's stream."""

import linecache
import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..recording.counters import Counters
from ..recording.events.process import ProcessStarted
from ..recording.layout import MAX_SOURCE_LENGTH
from ..recording.source_files import HOOK_FILE, Origin, origin_in, short_library_path
from ..recording.writer import Writer
from .py_spy import Samples, SpyFrame
from .torn_samples import main_thread_shares, sound

# A node takes about 300 bytes. These are for all processes together, and the last are kept for the user's lines.
MAX_NODES = 4_000
MAX_LIBRARY_NODES = 2_500
# The first calls into a library say what it is doing. Deeper ones would only multiply the stacks.
LIBRARY_DEPTH = 8
# These pass a call on, and say nothing of it.
_WRAPPERS = ("error_handler", "op_dispatch_handler", "wrapper", "wrapped", "new_func", "binary_op_wrapper")
_AGENT = ("<tfdoctor>", os.path.dirname(os.path.dirname(__file__)) + os.sep)

# Gives a notebook's name for a file, if it has one.
FileNamer = Callable[[str], str | None]


class _Call(NamedTuple):
    file: str
    line: int
    function: str
    is_users: bool


class Room:
    """What all the trees of one recording have used."""

    nodes = 0


class StackTree:
    def __init__(self, writer: Writer, started: ProcessStarted, room: Room, name_file: FileNamer) -> None:
        self._writer, self._started, self._room, self._name_file = writer, started, room, name_file
        self._nodes: dict[tuple[int, bool, _Call], tuple[int, Counters]] = {}
        self._totals = writer.counters("stack-sampling", ("samples", "seconds", "cut_seconds"), pid=started.pid)

    def add(self, samples: Samples, seconds: float) -> None:
        """The main thread's samples stand for `seconds`."""
        if not samples.main:
            return
        origins = [origin_in(frame.file or "", tuple(self._started.system_folders)) for frame in samples.frames]
        main, others = main_thread_shares(samples), Counter(sound(samples.others, samples.frames))
        calls = {stack: tuple(_calls(stack, samples.frames, origins)) for stack in {*main, *others}}
        for stack, share in sorted(main.items(), key=lambda pair: -pair[1]):
            self._add(calls[stack], True, share * seconds)
        # Most other threads only wait. Those that are in TensorFlow share the window among them.
        working = Counter({stack: times for stack, times in others.items() if _works(calls[stack])})
        weight = seconds / max(working.total(), len(samples.main))
        for stack, times in working.most_common():
            self._add(calls[stack], False, times * weight)
        self._totals.samples += len(samples.main)
        self._totals.seconds += seconds

    def _add(self, path: tuple[_Call, ...], is_main: bool, seconds: float) -> None:
        number, counters = 0, None
        for call in path:
            key = (number, is_main, call)
            if key not in self._nodes and self._room.nodes < (MAX_NODES if call.is_users else MAX_LIBRARY_NODES):
                self._nodes[key] = self._new_node(*key)
            if key in self._nodes:
                number, counters = self._nodes[key]
            elif call.is_users:
                self._totals.cut_seconds += seconds
                break
        if counters is not None:
            counters.seconds += seconds

    def _new_node(self, parent: int, is_main: bool, call: _Call) -> tuple[int, Counters]:
        number = self._room.nodes = self._room.nodes + 1
        frame: dict[str, object] = {"file": call.file, "line": call.line, "function": call.function}
        if call.is_users and not call.file.startswith("<"):
            frame["file"] = os.path.normpath(os.path.join(self._started.start_folder, call.file))
        if call.is_users:
            frame["source"] = linecache.getline(str(frame["file"]), call.line).rstrip()[:MAX_SOURCE_LENGTH]
            frame["file"] = self._name_file(call.file) or frame["file"]
        fields = {"parent": parent, "frame": frame, "is_users": call.is_users, "in_main_thread": is_main}
        return number, self._writer.counters("stack-node", ("seconds",), pid=self._started.pid, number=number, **fields)


def _calls(stack: tuple[int, ...], frames: list[SpyFrame], origins: list[Origin]) -> Iterator[_Call]:
    shown = [index for index in stack if not _is_agents(frames[index].file or "")]
    # A program that is itself installed has only library frames.
    own = Origin.USER if any(origins[index] is Origin.USER for index in shown) else Origin.LIBRARY
    depth = 0
    for index in shown:
        file, name = frames[index].file or "", frames[index].name
        if origins[index] is own:
            depth = 0
            yield _Call(file, frames[index].line or 0, name.rpartition(".")[2], True)
        elif (
            depth < LIBRARY_DEPTH
            and origins[index] is not Origin.GENERATED
            and name.rpartition(".")[2] not in _WRAPPERS
        ):
            is_import = file.startswith("<frozen importlib")
            depth = LIBRARY_DEPTH if is_import else depth + 1
            yield (
                _Call("importlib", 0, "import", False) if is_import else _Call(short_library_path(file), 0, name, False)
            )


def _is_agents(file: str) -> bool:
    return file.startswith(_AGENT) or file.endswith(HOOK_FILE)


def _works(path: tuple[_Call, ...]) -> bool:
    return any(call.is_users for call in path) and any(
        call.file.startswith(("tensorflow", "keras", "tf_keras")) for call in path
    )
