"""Passes signals on to the script exactly once.

Ctrl-C, `timeout` and batch schedulers signal the whole process group, so the script already has the signal.
`kill PID` and `docker stop` signal tfdoctor alone. A handler cannot tell which happened, but an idle
process in the same group, the bystander, can: it dies only in the first case.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

import psutil

# These cannot be caught, or come from a fault of this process or its own use of the terminal.
_NOT_FORWARDED = ("SIGKILL", "SIGSTOP", "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGTTIN", "SIGTTOU")
# These do not end a process, so the bystander has to trap them.
_HARMLESS = ("WINCH", "URG", "CONT", "TSTP")
# Schedulers signal a job's processes one after another.
_BYSTANDER_SECONDS = 0.1


def die_by_interrupt() -> None:
    """A shell leaves a loop only if its command died by SIGINT. An exit status of 130 lets the loop go on."""
    if os.name == "posix":
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)


class SignalRelay:
    def __init__(self) -> None:
        self._script: subprocess.Popen[bytes] | None = None
        self._pending: list[int] = []
        self._bystander: subprocess.Popen[bytes] | None = None
        self._previous: dict[int, Any] = {}
        self._relaying = False
        self._suspending = False
        self._sent_to_group: set[int] = set()

    def __enter__(self) -> "SignalRelay":
        for number in _forwarded():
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
        if number != getattr(signal, "SIGCHLD", None):
            self._pending.append(number)
            self._relay_pending()
        if os.name == "posix":
            self._follow_suspension(number)

    def _follow_suspension(self, number: int) -> None:
        """After Ctrl-Z the shell waits for tfdoctor to stop, which it does once the script has."""
        if number in (signal.SIGTSTP, signal.SIGCONT):
            self._suspending = number == signal.SIGTSTP
        with suppress(psutil.Error):
            if self._suspending and self._script and psutil.Process(self._script.pid).status() == psutil.STATUS_STOPPED:
                self._suspending = False
                signal.signal(signal.SIGTSTP, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTSTP)
                signal.signal(signal.SIGTSTP, self._receive)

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
        if number not in self._sent_to_group:
            with suppress(subprocess.TimeoutExpired):
                # It may have ended by another signal that is still pending here.
                self._sent_to_group.add(abs(self._bystander.wait(_BYSTANDER_SECONDS)))
                self._dismiss_bystander()
                self._bystander = _start_bystander()
        if number not in self._sent_to_group:
            return False
        self._sent_to_group.remove(number)
        try:
            return os.getpgid(script.pid) == os.getpgrp()
        except OSError:
            return True

    def _dismiss_bystander(self) -> None:
        if self._bystander is not None:
            self._bystander.kill()
            self._bystander.communicate()
            self._bystander = None


def _forwarded() -> set[int]:
    if os.name != "posix":
        return {signal.SIGINT, signal.SIGTERM}
    return set(map(int, signal.valid_signals())) - {getattr(signal, name) for name in _NOT_FORWARDED}


def _start_bystander() -> subprocess.Popen[bytes] | None:
    if os.name != "posix":
        return None
    traps = "".join(f"trap 'exit {getattr(signal, f'SIG{name}'):d}' {name}; " for name in _HARMLESS)
    try:
        # It ends by itself when the pipe closes, even if tfdoctor is killed. It must leave no core file.
        return subprocess.Popen(
            ["/bin/sh", "-c", f"{traps}ulimit -c 0; read line; exit 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None
