"""Runs a probe in the interpreter under diagnosis, and survives whatever happens to it."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from ..recording.events.base import Event
from ..recording.events.install import ProbeFailed
from ..recording.model import Manifest, UnusableInput
from ..recording.reader import read_launch
from .interpreter import unobserved_environment

# A first import from a network disk can take a minute.
DEFAULT_TIMEOUT_SECONDS = 120.0
TIMEOUT_VARIABLE = "TFDOCTOR_PROBE_TIMEOUT"
_OUTPUT_BYTES = 20_000

# The package gets a private name and no place on sys.path. The agent's sitecustomize does the same, and cannot share
# the code, since nothing can be imported before it has run. The probe's own imports ignore the current folder.
# _exit skips a teardown that takes half a second.
_BOOTSTRAP = """
import os, sys
root, folder, name, *arguments = sys.argv[1:]
package = sys.modules["_tfdoctor_probe"] = type(sys)("_tfdoctor_probe")
package.__path__ = [root]
path = sys.path[:]
sys.path[:] = filter(None, path)
from _tfdoctor_probe.recording.stream_files import StreamFiles
from _tfdoctor_probe.recording.writer import Writer
probe = __import__("_tfdoctor_probe.probes.remote." + name, fromlist=["probe"]).probe
sys.path[:] = path
probe(Writer(StreamFiles(folder)), *arguments)
os._exit(0)
"""


def run_probe(python: str, name: str, *arguments: str, variables: Mapping[str, str] | None = None) -> list[Event]:
    """The events that `remote/NAME.py` wrote, then a `ProbeFailed` if it did not finish."""
    limit = _timeout()
    with tempfile.TemporaryDirectory(prefix="tfdoctor-") as folder, tempfile.TemporaryFile() as output:
        root = str(Path(__file__).absolute().parent.parent)
        try:
            process = subprocess.Popen(
                [python, "-c", _BOOTSTRAP, root, folder, name, *arguments],
                env={**unobserved_environment(), **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        except OSError as error:
            raise UnusableInput(f"cannot start {python}: {error.strerror}") from None
        status = _wait(process, limit)
        events = [event for stream in read_launch(Path(folder), Manifest()).streams for event in stream.events]
        if status != 0:
            events.append(ProbeFailed(probe=name, reason=_reason(status, limit, output), output=_tail(output)))
    return events


def end_process_tree(pid: int) -> None:
    """Kill a process that tfdoctor started, and all that it started."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with suppress(psutil.Error):
                process.kill()


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def _wait(process: subprocess.Popen[bytes], limit: float) -> int | None:
    try:
        return process.wait(limit)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.returncode is None:
            end_process_tree(process.pid)
            # A process stuck inside the driver ignores even SIGKILL.
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)


def _timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE)
    with suppress(ValueError):
        if 0 < (seconds := float(text or DEFAULT_TIMEOUT_SECONDS)) < float("inf"):
            return seconds
    raise UnusableInput(f"{TIMEOUT_VARIABLE} must be a positive number of seconds, not {text}")


def _reason(status: int | None, limit: float, output: IO[bytes]) -> str:
    if status is None:
        return f"it gave no answer in {limit:g} s"
    if status < 0:
        return f"it crashed with {signal_name(-status)}"
    return last_error(output) or f"it exited with status {status}"


def last_error(output: IO[bytes]) -> str | None:
    """The line that names the last Python exception in a process's saved output."""
    _, found, traceback = _tail(output).rpartition("Traceback (most recent call last):")
    return next((line[:300] for line in traceback.splitlines() if found and line[:1].strip()), None)


def _tail(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
    return output.read().decode("utf-8", "replace").strip()
