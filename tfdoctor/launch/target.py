"""Turns what the user asked to run into a command and its environment, and starts it."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from ..probes.interpreter import can_import, choose_interpreter
from ..recording.model import UnusableInput
from ..recording.settings import AgentSettings

Mode = Literal["script", "module", "code", "command"]

_INJECT_FOLDER = str(Path(__file__).absolute().parent.parent / "agent" / "inject")


@dataclass(frozen=True)
class Target:
    command: list[str]
    # None when the command chooses its own.
    python: str | None

    def start(self, settings: AgentSettings) -> subprocess.Popen[bytes]:
        try:
            # Descriptors that the shell opened for the script, as in `<(command)`, must reach it.
            return subprocess.Popen(self.command, env=self.environment(settings), close_fds=False)
        except OSError as error:
            raise UnusableInput(f"cannot start {self.command[0]}: {error.strerror}") from None

    def environment(self, settings: AgentSettings) -> dict[str, str]:
        variables = {**_original_environment(), **settings.variables()}
        earlier = variables.get("PYTHONPATH")
        # An empty entry means the current folder, so none may be added or lost.
        others = [entry for entry in earlier.split(os.pathsep) if entry != _INJECT_FOLDER] if earlier else []
        variables["PYTHONPATH"] = os.pathsep.join([_INJECT_FOLDER, *others])
        if self.python and self.command[0] != self.python:
            variables["PATH"] = _path_starting_at(self.python)
        return variables


def resolve_target(mode: Mode, words: Sequence[str], python: str | None) -> Target:
    if not words:
        raise UnusableInput("nothing to run: give a script, -m MODULE, or -- COMMAND")
    if mode == "command" and not (words[0].endswith(".py") and not shutil.which(words[0])):
        return _command(words, python and choose_interpreter(python))
    interpreter = choose_interpreter(python)
    if mode == "code":
        return Target([interpreter, "-c", *words], interpreter)
    if mode == "module":
        if can_import(interpreter, words[0].partition(".")[0]) is False:
            raise UnusableInput(f"no module named {words[0]} in {interpreter}")
        return Target([interpreter, "-m", *words], interpreter)
    _check_script(words[0])
    return Target([interpreter, *words], interpreter)


def _command(words: Sequence[str], python: str | None) -> Target:
    if python and words[0] in ("python", "python3"):
        return Target([python, *words[1:]], python)
    if not shutil.which(words[0], path=_path_starting_at(python) if python else None):
        raise UnusableInput(
            f"{words[0]} is not executable" if os.path.exists(words[0]) else f"no such command: {words[0]}"
        )
    return Target(list(words), python)


def _check_script(script: str) -> None:
    if script == "-":
        return
    if not os.path.exists(script):
        hint = f"; to run the command of that name, write: tfdoctor run -- {script} ..."
        raise UnusableInput(f"no such script: {script}{hint if shutil.which(script) else ''}")
    if not os.access(script, os.R_OK):
        raise UnusableInput(f"cannot read the script {script}: permission denied")
    if os.path.isdir(script) and not any(Path(script).glob("__main__.py*")):
        raise UnusableInput(f"{script} is a folder with no __main__.py")


def _path_starting_at(python: str) -> str:
    return os.pathsep.join([os.path.dirname(python), os.environ.get("PATH", os.defpath)])


def _original_environment() -> dict[str, str]:
    """The environment less the LC_CTYPE that Python gives itself under the C locale."""
    variables = dict(os.environ)
    if "LC_CTYPE" in variables:
        with suppress(psutil.Error, OSError):
            at_start = psutil.Process().environ()
            if "LC_CTYPE" in at_start:
                variables["LC_CTYPE"] = at_start["LC_CTYPE"]
            elif at_start:
                del variables["LC_CTYPE"]
    return variables
