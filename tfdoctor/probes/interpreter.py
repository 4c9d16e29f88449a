"""Chooses the interpreter under diagnosis, and asks it what it can import."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ..recording.model import UnusableInput
from ..recording.settings import FOLDER_VARIABLE

# Finding a module imports nothing, so this is generous even on a network disk.
LOOKUP_SECONDS = 30
_NOT_FOUND = 3
_FIND_MODULE = f"import importlib.util as u, sys; sys.exit(0 if u.find_spec(sys.argv[1]) else {_NOT_FOUND})"


def choose_interpreter(requested: str | None) -> str:
    """`requested`, or else the first candidate that has TensorFlow, or else the first candidate."""
    if requested:
        return _resolve(requested)
    candidates = _candidates()
    if len(candidates) == 1:
        return candidates[0]
    return next((python for python in candidates if can_import(python, "tensorflow")), candidates[0])


def can_import(python: str, module: str) -> bool | None:
    """Whether `python` finds this top-level module; None if it gave no answer."""
    try:
        status = subprocess.run(
            [python, "-c", _FIND_MODULE, module],
            env=unobserved_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LOOKUP_SECONDS,
        ).returncode
    except (OSError, subprocess.TimeoutExpired):
        return None
    return {0: True, _NOT_FOUND: False}.get(status)


def unobserved_environment() -> dict[str, str]:
    """This environment, such that an outer `tfdoctor run` does not record tfdoctor's own subprocesses."""
    return {name: value for name, value in os.environ.items() if name != FOLDER_VARIABLE}


def _resolve(requested: str) -> str:
    path = Path(requested).expanduser()
    found = _python_in(path) if path.is_dir() else shutil.which(str(path) if path.parent.name else requested)
    if found:
        # Not resolved: the link's own place is what makes it a virtual environment's.
        return os.path.abspath(found)
    if path.exists():
        raise UnusableInput(f"{requested} is not a Python interpreter or an environment that has one")
    raise UnusableInput(f"no such interpreter: {requested}")


def _python_in(environment: Path) -> str | None:
    places = os.pathsep.join(str(environment / folder) for folder in ("bin", "Scripts", ""))
    return shutil.which("python", path=places)


def _candidates() -> list[str]:
    activated = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    found = [
        *(_python_in(Path(folder)) for folder in activated if folder),
        sys.executable,
        shutil.which("python3"),
    ]
    distinct: dict[tuple[str, str], str] = {}
    for python in filter(None, found):
        python = os.path.abspath(python)
        distinct.setdefault((os.path.dirname(python), os.path.realpath(python)), python)
    return list(distinct.values())
