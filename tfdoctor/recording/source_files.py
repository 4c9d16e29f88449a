"""Tells the user's files from those of libraries, by their paths alone."""

from __future__ import annotations

import re
from enum import Enum, auto

# Enough to tell callers of one helper apart, and to show how a line was reached.
MAX_FRAMES = 4

# The file name that the agent's hooks are given, inside TensorFlow's folder.
HOOK_FILE = "tfdoctor_hook.py"

_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]([^\\/]+)")
_FRAMEWORK = re.compile(r"[\\/](?:tensorflow(?:_core|_estimator)?[\\/]python|(?:tf_)?keras[\\/]src)[\\/]")
_MACHINERY_PACKAGES = re.compile(
    r"(tensorflow(_core|_estimator)?|(tf_)?keras|numpy|absl|six\.py|wrapt|optree"
    r"|IPython|ipykernel.*|tornado|traitlets|_pytest|pytest|pluggy)$"
)


class Origin(Enum):
    USER = auto()
    # Any other installed package. It is blamed only if no line of the user's is on the stack.
    LIBRARY = auto()
    # TensorFlow, Python itself, and what runs the program. These are never blamed.
    MACHINERY = auto()
    # AutoGraph's translation of a function.
    GENERATED = auto()


def origin_of(file: str) -> Origin:
    """The standard library counts as USER here, since only the program's own process knows where that is."""
    if "__autograph_generated_file" in file:
        return Origin.GENERATED
    if file.startswith(("<frozen", "<decorator", "<embedded", "<__array_function__")) or _FRAMEWORK.search(file):
        return Origin.MACHINERY
    installed = _INSTALLED.search(file)
    if installed:
        return Origin.MACHINERY if _MACHINERY_PACKAGES.match(installed.group(1)) else Origin.LIBRARY
    return Origin.USER


def origin_in(file: str, system_folders: tuple[str, ...]) -> Origin:
    """The same for a process whose standard library and launcher scripts are in these folders."""
    origin = origin_of(file)
    if origin is Origin.USER and file.startswith(system_folders):
        return Origin.MACHINERY
    # "<string>" is the program only under `python -c`; otherwise some library generated it.
    return Origin.LIBRARY if file == "<string>" else origin


def short_library_path(file: str) -> str:
    """Without the folder in which it is installed."""
    installed = _INSTALLED.search(file)
    return file[installed.start(1) :] if installed else re.split(r"[\\/]python[\d.]+[\\/]", file)[-1]
