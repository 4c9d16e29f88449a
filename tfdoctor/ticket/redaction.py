"""Takes what is private out of recordings. Every file of a ticket is rendered from what this returns."""

import getpass
import os
import platform
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..recording.events.base import Frame
from ..recording.events.content import Content
from ..recording.model import Launch
from ..recording.secrets import SECRET_NAME, secrets_in_environment
from .fields import DROPPED, replace_strings
from .masks import Masker

Lines = Collection[tuple[str, int]]
# In a traceback, the lines under each "File" line; and the stack that TensorFlow puts into a message.
_QUOTED_SOURCE = re.compile(r'(File "[^\n]*\n)(?:(?![ \t]*File ")[ \t]+[^\n]*(?:\n|$))+')
_NUMBER = r"[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|nan|inf|True|False|b?'[^'\n]*'|b?\"[^\"\n]*\")"
_ARRAY = re.compile(
    rf"(?<![\w\]])(?<!shape=)(?<!shape )(?<!shape: )\[[\s\[]*{_NUMBER}(?:[\s,.\[\]]+{_NUMBER})*[\s,.\]]*"
)
# The middle of a long message is cut out, so its second half may begin inside an array.
_CUT_ARRAY = re.compile(r"(?<=\n\.\.\.\n)[^\[\]]*\]")
_SCALAR = re.compile(rf"(?<=numpy=){_NUMBER}|(?<=Tensor\(){_NUMBER}")


def masker_for(launches: list[Launch]) -> Masker:
    """One that knows this machine, this user, and all that stands in the recordings."""
    homes, users = [], [os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME", "SUDO_USER")]
    with suppress(RuntimeError, KeyError, OSError):
        homes += [str(Path.home()), str(Path.home().resolve())]
        users += [getpass.getuser(), Path.home().name]
    hosts: list[str] = []
    texts: list[str] = []
    secrets = secrets_in_environment()

    def collect(content: Content, value: Any, _: Struct | None) -> Any:
        if content is Content.COMMAND:
            secrets.extend(_secret_arguments(value))
            texts.extend(value)
        elif content is Content.HOST:
            hosts.append(value)
        elif content is not Content.WORD:
            texts.append(value)
        return value

    for launch in launches:
        replace_strings(launch, collect)
    masker = Masker(homes, users, [*hosts, platform.node()], secrets)
    for text in dict.fromkeys(texts):
        masker.learn(text)
    return masker


def redact(launch: Launch, masker: Masker) -> Launch:
    def mask(content: Content, value: Any, _: Struct | None) -> Any:
        if content is Content.WORD:
            return value
        if content is Content.HOST:
            return masker.host(value)
        if content is Content.COMMAND:
            hidden = _secret_arguments(value)
            return [masker.secret() if word in hidden else masker.mask(word) for word in value]
        return masker.mask(value)

    return replace_strings(launch, mask)


def without_source_and_data(launch: Launch, kept: Lines) -> Launch:
    """Drop all source but the `kept` lines, and the user's data. This is done with or without masking."""

    def drop(content: Content, value: Any, owner: Struct | None) -> Any:
        if content is Content.SOURCE:
            return value if isinstance(owner, Frame) and (owner.file, owner.line) in kept else DROPPED
        if content is Content.VALUE:
            return DROPPED if getattr(owner, "values_are_private", True) else value
        if content is Content.COMMAND:
            return _without_code(value)
        return _without_quoted_data(value) if content is Content.MESSAGE else value

    return replace_strings(launch, drop)


def _without_quoted_data(message: str) -> str:
    text = _CUT_ARRAY.sub("<values>", _QUOTED_SOURCE.sub(r"\1", message))
    return _SCALAR.sub("<value>", _ARRAY.sub(_array, text))


def _without_code(command: list[str]) -> list[str]:
    """Replace what follows the -c of a Python or a shell, but not that of the script itself."""
    words, among_options = list(command), False
    for index, word in enumerate(command):
        if among_options and re.fullmatch("-[A-Za-z]*c", word) and index + 1 < len(command):
            words[index + 1] = "<code>"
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
