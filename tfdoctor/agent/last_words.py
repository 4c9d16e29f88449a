"""Leaves behind where the script was, for the case that it dies by a signal."""

from __future__ import annotations

import faulthandler
import os
import re
import signal
from time import time
from typing import Any

from ..recording import layout
from ..recording.writer import Counters
from . import internals
from .callsites import Site
from .core import Agent
from .steps import Steps

MAX_LINES = 300
# Far above the descriptors that the script will be given, so that their numbers stay as they are bare.
_LOWEST_DESCRIPTOR = 800
_FATAL = ("SIGSEGV", "SIGABRT", "SIGILL", "SIGBUS", "SIGFPE")


class LastLine:
    """Notes the script's line whenever a step or an op gets a close look."""

    def __init__(self, agent: Agent, steps: Steps) -> None:
        self._agent = agent
        self._lines: dict[Site, Counters] = {}
        agent.after_fork.append(self._lines.clear)
        steps.listeners.append(self.note)

    def note(self) -> None:
        site = self._agent.sites.here()
        line = self._lines.get(site[:1])
        if line is None and site and len(self._lines) < MAX_LINES:
            line = self._agent.writer.counters("line-seen", ("last_time",), stack=self._agent.stack(site))
            self._lines[site[:1]] = line
        if line is not None:
            line.last_time = time()


class CrashDump:
    """Has Python's faulthandler write to the recording, unless the script or a library handles crashes itself."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._ours = False
        agent.hooks.around(internals.FAULT_HANDLER_SWITCH, self._switching)
        agent.hooks.around(internals.FAULT_HANDLER_STATE, lambda: self._ours or None, lambda *_: False)
        agent.after_fork.append(self._disarm)

    def arm(self) -> None:
        if not _fatal_signals_are_free():
            return
        import fcntl

        try:
            opened = os.open(self._agent.writer.path(layout.CRASH), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            try:
                descriptor = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
            finally:
                os.close(opened)
        except OSError:
            return
        faulthandler.enable(descriptor)
        self._ours = True

    def _switching(self, *_: Any, **__: Any) -> None:
        self._ours = False

    def _disarm(self) -> None:
        if self._ours:
            faulthandler.disable()


def _fatal_signals_are_free() -> bool:
    """A Java VM, for one, lives on SIGSEGV. Only Linux tells of handlers that Python did not set."""
    try:
        with open("/proc/self/status") as status:
            masks = re.findall(r"Sig(?:Cgt|Ign):\s*(\w+)", status.read())
    except OSError:
        return False
    return bool(masks) and not any(
        int(mask, 16) >> (getattr(signal, name) - 1) & 1 for mask in masks for name in _FATAL
    )
