"""Takes what is private out of recordings. Every file of a ticket is rendered from what this returns."""

import getpass
import os
import platform
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..recording.events.base import Frame
from ..recording.events.content import Content
from ..recording.model import Launch
from ..recording.secrets import secrets_in_environment
from .arguments import masked_arguments, secret_arguments, without_code
from .error_text import without_source, without_values
from .fields import DROPPED, replace_strings
from .masks import Masker

Lines = Collection[tuple[str, int]]
_NUMBER = r"[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|nan|inf|True|False|b?'[^'\n]*'|b?\"[^\"\n]*\")"
_ARRAY = re.compile(
    rf"(?<![\w\]])(?<!shape=)(?<!shape )(?<!shape: )\[[\s\[]*{_NUMBER}(?:[\s,.\[\]]+{_NUMBER})*[\s,.\]]*"
)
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
            secrets.extend(secret_arguments(value))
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
            return masked_arguments(value, masker)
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
            return without_code(value)
        # An error in an import is about the install, and comes before any data.
        if content is Content.ERROR and not getattr(owner, "in_import", False):
            return without_values(value)
        return _without_arrays(value) if content in (Content.MESSAGE, Content.ERROR) else value

    return replace_strings(launch, drop)


def _without_arrays(message: str) -> str:
    return _SCALAR.sub("<value>", _ARRAY.sub(_array, without_source(message)))


def _array(match: re.Match[str]) -> str:
    # Short lists of whole numbers are shapes, and a list of names is what identifies some errors.
    harmless = re.fullmatch(r"\[(?:\d+(?:, ?\d+){0,5}|'[a-z_]+'(?:, '[a-z_]+')*)\][\s,.]*", match[0])
    return match[0] if harmless else "[<values>] "
