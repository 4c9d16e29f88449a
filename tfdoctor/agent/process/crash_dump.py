"""Has Python's faulthandler write to the recording, unless the script or a library handles crashes itself."""

from __future__ import annotations

import faulthandler
import os
import re
import signal
from contextlib import suppress
from typing import Any

from ...recording import layout
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import USING_AFTER_FORK, Agent
from ..core.observer import Observer

# A high number, so that the script's own files get the same descriptors as without tfdoctor.
_DESCRIPTOR = 800
_FATAL = ("SIGSEGV", "SIGABRT", "SIGILL", "SIGBUS", "SIGFPE")


class CrashDump(Observer):
    area = Area.CRASHES
    inherited = ("_ours", "_path", "_target")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._ours = False
        self._path: str | None = None
        self._target: str | None = None

    def start(self) -> None:
        if not self.agent.settings.dump_crashes:
            return
        self.hook(internals.FAULT_HANDLER_SWITCH, self._switching)
        self.hook(internals.FAULT_HANDLER_STATE, lambda: self._ours or None, lambda *_: False)
        self.subscribe(USING_AFTER_FORK, lambda _: self._redirect(self.agent.files.path(layout.CRASH)))
        if _fatal_signals_are_free() and not os.path.exists(f"/proc/self/fd/{_DESCRIPTOR}"):
            with suppress(OSError):
                self._point_at(self.agent.files.path(layout.CRASH))
                faulthandler.enable(_DESCRIPTOR)
                self._ours = True

    def forked(self) -> None:
        # A child gets a file once it uses TensorFlow. Disabling would undo handlers that the script has set since.
        self._redirect(os.devnull)

    def _switching(self, *_: Any, **__: Any) -> None:
        self._ours = False

    def _redirect(self, path: str) -> None:
        with suppress(OSError):
            # The script may have closed the descriptor, and been given its number.
            if self._ours and path != self._path and os.readlink(f"/proc/self/fd/{_DESCRIPTOR}") == self._target:
                self._point_at(path)

    def _point_at(self, path: str) -> None:
        opened = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            os.dup2(opened, _DESCRIPTOR, inheritable=False)
        finally:
            os.close(opened)
        self._path, self._target = path, os.path.realpath(path)


def _fatal_signals_are_free() -> bool:
    """A Java VM, for example, needs its own SIGSEGV handler. Only Linux shows handlers that Python did not set."""
    try:
        with open("/proc/self/status") as status:
            masks = re.findall(r"Sig(?:Cgt|Ign):\s*(\w+)", status.read())
    except OSError:
        return False
    return bool(masks) and not any(
        int(mask, 16) >> (getattr(signal, name) - 1) & 1 for mask in masks for name in _FATAL
    )
