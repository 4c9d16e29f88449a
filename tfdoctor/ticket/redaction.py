"""Makes recordings fit for strangers. Every file of a ticket is rendered from what this returns."""

import getpass
import os
import platform
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..recording.secrets import SECRET_NAME, secrets_in_environment
from ..recording.vocabulary import Change
from .masks import Masker

Lines = Collection[tuple[str, int]]
# These hold tfdoctor's and TensorFlow's own words, which a user's name must not garble.
_OWN_WORDS = frozenset(
    ("kind", "format", "subject", "pool", "role", "moment", "cause", "kind_of_unit", "area", "probe", "signal",
     "trigger", "device", "devices", "requested", "op_type", "op_types", "attributes", "gpu_kernels", "markers",
     "system", "architecture", "implementation")
)  # fmt: skip
_ERROR_TEXTS = ("message", "error", "output", "reason")
# In a traceback, the lines under each "File" line; and the stack that TensorFlow puts into a message.
_QUOTED_SOURCE = re.compile(r'(File "[^\n]*\n)(?:(?![ \t]*File ")[ \t]+[^\n]*(?:\n|$))+')
_NUMBER = r"[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|nan|inf|True|False|b?'[^'\n]*'|b?\"[^\"\n]*\")"
_ARRAY = re.compile(
    rf"(?<![\w\]])(?<!shape=)(?<!shape )(?<!shape: )\[[\s\[]*{_NUMBER}(?:[\s,.\[\]]+{_NUMBER})*[\s,.\]]*"
)
# The middle of a long message is cut out, so its second half may begin inside an array.
_CUT_ARRAY = re.compile(r"(?<=\n\.\.\.\n)[^\[\]]*\]")
_SCALAR = re.compile(rf"(?<=numpy=){_NUMBER}|(?<=Tensor\(){_NUMBER}")


def masker_for(launches: list[Any]) -> Masker:
    """One that knows this machine, this user, and all that stands in the recordings."""
    homes, users = [], [os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME", "SUDO_USER")]
    with suppress(RuntimeError, KeyError, OSError):
        homes += [str(Path.home()), str(Path.home().resolve())]
        users += [getpass.getuser(), Path.home().name]
    hosts: list[str] = []
    _walk(launches, lambda key, text: hosts.append(text) if key == "host" else None)
    secrets = secrets_in_environment()
    secrets += [word for launch in launches for word in _secret_arguments(launch["manifest"]["command"])]
    masker = Masker(homes, users, [*hosts, platform.node()], secrets)
    _walk(launches, lambda key, text: None if key in _OWN_WORDS else masker.learn(text))
    return masker


def redact(launches: list[Any], masker: Masker) -> list[Any]:
    def mask(key: str, text: str) -> str:
        return text if key in _OWN_WORDS else masker.host(text) if key == "host" else masker.mask(text)

    for launch in launches:
        command = launch["manifest"]["command"]
        hidden = _secret_arguments(command)
        command[:] = [masker.secret() if word in hidden else word for word in command]
    return list(_walk(launches, mask))


def without_source_and_data(value: Any, kept: Lines) -> Any:
    """Drop all source but the `kept` lines, and the values of tensors. This is done with or without masking."""
    if isinstance(value, list | tuple):
        return [without_source_and_data(item, kept) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: without_source_and_data(item, kept) for key, item in value.items()}
    if {"file", "line", "source"} <= fields.keys() and (fields["file"], fields["line"]) not in kept:
        fields["source"] = ""
    if "command" in fields:
        fields["command"] = _without_code(fields["command"])
    if fields.get("cause") == Change.PYTHON_VALUE:
        fields["values"] = []
    for key in _ERROR_TEXTS:
        if isinstance(fields.get(key), str):
            text = _CUT_ARRAY.sub("<values>", _QUOTED_SOURCE.sub(r"\1", fields[key]))
            fields[key] = _SCALAR.sub("<value>", _ARRAY.sub(_array, text))
    return fields


def _without_code(command: list[str]) -> list[str]:
    """Replace what follows the -c of a Python or a shell, but not that of the script itself."""
    words, among_options = list(command), False
    for index, word in enumerate(command):
        if among_options and re.fullmatch("-[A-Za-z]*c", word):
            words[index + 1 : index + 2] = ["<code>"] * (index + 1 < len(command))
        if re.search(r"(^|[\\/])(python[\d.]*|(ba|z|da)?sh)(\.exe)?$", word):
            among_options = True
        elif word == "-m" or not (word.startswith("-") or command[index - 1] in ("-X", "-W")):
            among_options = False
    return words


def _array(match: re.Match[str]) -> str:
    # Short lists of whole numbers are shapes, and a list of names is what identifies some errors.
    harmless = re.fullmatch(r"\[(?:\d+(?:, ?\d+){0,5}|'[a-z_]+'(?:, '[a-z_]+')*)\][\s,.]*", match[0])
    return match[0] if harmless else "[<values>] "


def _secret_arguments(command: list[str]) -> list[str]:
    named = re.compile(rf"--?[\w.-]*(?:{SECRET_NAME})[\w.-]*", re.I)
    values = [value for option, value in pairwise(command) if named.fullmatch(option)]
    return values + [word for word in command if " " in word and named.fullmatch(word.partition("=")[0])]


def _walk(value: Any, visit: Callable[[str, str], Any], key: str = "") -> Any:
    if isinstance(value, str):
        return visit(key, value)
    if isinstance(value, dict):
        return {name: _walk(item, visit, key if key in _OWN_WORDS else name) for name, item in value.items()}
    return [_walk(item, visit, key) for item in value] if isinstance(value, list | tuple) else value
