"""Passes signals on to the script exactly once.

Ctrl-C, `timeout` and batch schedulers signal the whole process group, so the script already has the signal.
`kill PID` and `docker stop` signal tfdoctor alone. A handler cannot tell which happened, but an idle
process in the same group, the bystander, can: it dies only in the first case.
"""

import os
import signal
import subprocess
from contextlib import suppress
from types import FrameType
from typing import Any

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
# Schedulers signal a job's processes one after another.
_BYSTANDER_SECONDS = 0.1


class SignalRelay:
    def __init__(self) -> None:
        self._script: subprocess.Popen[bytes] | None = None
        self._pending: list[int] = []
        self._bystander: subprocess.Popen[bytes] | None = None
        self._previous: dict[int, Any] = {}
        self._relaying = False

    def __enter__(self) -> "SignalRelay":
        for number in (getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)):
            # An ignored signal stays ignored, so that the script inherits that, as under nohup.
            if signal.getsignal(number) != signal.SIG_IGN:
                self._previous[number] = signal.signal(number, self._receive)
        # Before the script, which could otherwise be signalled with the group while no bystander is in it.
        self._bystander = _start_bystander()
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        self._dismiss_bystander()

    def attach(self, script: subprocess.Popen[bytes]) -> None:
        if self._pending:
            # These came before the script could get them, and may have ended the bystander.
            self._dismiss_bystander()
            self._bystander = _start_bystander()
        self._script = script
        self._relay_pending()

    def _receive(self, number: int, _: FrameType | None) -> None:
        self._pending.append(number)
        self._relay_pending()

    def _relay_pending(self) -> None:
        if self._script is None or self._relaying:
            return
        self._relaying = True
        try:
            while self._pending:
                number = self._pending.pop(0)
                if not self._script_has(self._script, number):
                    with suppress(OSError):
                        self._script.send_signal(number)
        finally:
            self._relaying = False

    def _script_has(self, script: subprocess.Popen[bytes], number: int) -> bool:
        if self._bystander is None:
            # On Windows the console gives Ctrl-C to every process on it.
            return number == signal.SIGINT
        try:
            self._bystander.wait(_BYSTANDER_SECONDS)
        except subprocess.TimeoutExpired:
            return False
        self._dismiss_bystander()
        self._bystander = _start_bystander()
        try:
            return os.getpgid(script.pid) == os.getpgrp()
        except OSError:
            return True

    def _dismiss_bystander(self) -> None:
        if self._bystander is not None:
            self._bystander.communicate()
            self._bystander = None


def _start_bystander() -> subprocess.Popen[bytes] | None:
    if os.name != "posix":
        return None
    try:
        # It ends by itself when the pipe closes, even if tfdoctor is killed. It must leave no core file.
        return subprocess.Popen(
            ["/bin/sh", "-c", "ulimit -c 0; read line"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None
