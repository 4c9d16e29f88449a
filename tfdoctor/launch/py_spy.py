"""Runs py-spy on one process for one window of time. It never pauses the process."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil


class CannotSample(Exception):
    """The message is for the user."""


class SpyFrame(msgspec.Struct, frozen=True):
    name: str
    file: str | None = None
    line: int | None = None


class _Profile(msgspec.Struct):
    name: str
    samples: list[tuple[int, ...]]


class _Shared(msgspec.Struct):
    frames: list[SpyFrame]


class _Speedscope(msgspec.Struct):
    profiles: list[_Profile]
    shared: _Shared


@dataclass(frozen=True)
class Samples:
    """Each stack is the positions of its frames, outermost first."""

    frames: list[SpyFrame]
    main: list[tuple[int, ...]]
    others: list[tuple[int, ...]]
    # Samples that py-spy gave up, because a stack changed while it read.
    failed: int
    cpu_seconds: float


class Window:
    def __init__(self, pid: int, file: Path, rate: int, seconds: int) -> None:
        self._pid, self._file = pid, file
        options = ["--rate", rate, "--duration", seconds, "--format", "speedscope", "--output", file]
        command = [_executable(), "record", "--pid", pid, "--nonblocking", "--idle", "--full-filenames", *options]
        try:
            # In a session of its own, so that a Ctrl-C does not end it before the program.
            self._spy = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise CannotSample(f"py-spy cannot be started: {error.strerror}") from None

    def interrupt(self) -> None:
        """Have it write what it has, and end."""
        with suppress(OSError, ValueError):
            self._spy.send_signal(signal.SIGINT)

    def kill(self) -> None:
        with suppress(OSError):
            self._spy.kill()

    def read(self) -> Samples:
        """Wait for the window's end."""
        assert self._spy.stdout
        cpu_seconds = 0.0
        with self._spy.stdout:
            output = self._spy.stdout.read().decode(errors="replace")
        with suppress(psutil.Error):
            cpu_seconds = sum(psutil.Process(self._spy.pid).cpu_times()[:2])
        self._spy.wait()
        try:
            written = msgspec.json.decode(self._file.read_bytes(), type=_Speedscope)
        except (OSError, msgspec.MsgspecError):
            raise CannotSample(_reason(output)) from None
        finally:
            self._file.unlink(missing_ok=True)
        failed = re.search(r"Errors: (\d+)", output)
        samples = Samples(written.shared.frames, [], [], int(failed[1]) if failed else 0, cpu_seconds)
        for profile in written.profiles:
            is_main = profile.name.endswith('"MainThread"') or profile.name.split()[1:2] == [str(self._pid)]
            (samples.main if is_main else samples.others).extend(filter(None, profile.samples))
        return samples


def _executable() -> str:
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable), os.environ.get("PATH", "")]
    found = shutil.which("py-spy", path=os.pathsep.join(folders))
    if found is None:
        raise CannotSample("py-spy is not installed beside tfdoctor")
    return found


def _reason(output: str) -> str:
    if re.search("permission denied|not permitted|requires root|SYS_PTRACE", output, re.IGNORECASE):
        need = (
            "macOS allows that only to root" if sys.platform == "darwin" else "a container needs --cap-add SYS_PTRACE"
        )
        return f"the system does not let tfdoctor read the program's stacks; {need}"
    error = re.search(r"^Error: (.*)", output, re.MULTILINE)
    return f"py-spy could not read the stacks: {error[1]}" if error else "py-spy wrote no samples"
