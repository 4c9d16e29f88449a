"""Masks a command line argument by argument, so that a value is hidden whole and an option's name never is."""

import re
from collections.abc import Iterator

from ..recording.secrets import SECRET_NAME
from .masks import Masker

_OPTION = re.compile(r"--[A-Za-z][\w.-]*|-[A-Za-z]")
_NAMED = re.compile(r"(?s)(-{0,2}[A-Za-z+][\w.-]*=)(.*)")


def secret_arguments(command: list[str]) -> list[str]:
    return [value for _, value, is_secret in _split(command) if is_secret]


def masked_arguments(command: list[str], masker: Masker) -> list[str]:
    return [name + (masker.secret() if is_secret else masker.mask(value)) for name, value, is_secret in _split(command)]


def without_code(command: list[str]) -> list[str]:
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


def _split(command: list[str]) -> Iterator[tuple[str, str, bool]]:
    """For each word: the name that it begins with, the value, and whether that is a secret."""
    for previous, word in zip(["", *command], command, strict=False):
        named = _NAMED.fullmatch(word)
        is_option = _OPTION.fullmatch(word.partition("=")[0])
        if previous.startswith("-") and "=" not in previous and _names_a_secret(previous) and not is_option:
            yield "", word, True
        elif named:
            yield named[1], named[2], bool(named[2]) and _names_a_secret(named[1])
        else:
            yield (word, "", False) if is_option else ("", word, False)


def _names_a_secret(name: str) -> bool:
    return bool(re.search(SECRET_NAME, name, re.I))
