"""Turns what a writer wrote into typed events. The classes in `events/` are the schema.

The agent cannot import those classes, so it names kinds and fields in strings. In strict mode, which
all tests use, a name that the classes lack is an error. Otherwise it is taken to be a later release's.
"""

import os
from collections.abc import Iterator
from typing import Any

import msgspec

from .events import KINDS
from .events.base import Event

STRICT_VARIABLE = "TFDOCTOR_STRICT"


class SchemaError(Exception):
    pass


def is_strict() -> bool:
    """Whether tfdoctor's own mistakes raise an error, and do not merely cost one part of the report."""
    return bool(os.environ.get(STRICT_VARIABLE))


def typed_event(fields: dict[str, Any]) -> Event | None:
    """The event that `fields` describe, or None if a later release added its kind."""
    if is_strict():
        _check(fields)
    kind = KINDS.get(fields["kind"])
    return msgspec.convert(fields, kind) if kind else None


def _check(fields: dict[str, Any]) -> None:
    name = fields["kind"]
    if name not in KINDS:
        raise SchemaError(f"no class in recording/events/ has the kind {name}")
    try:
        event = msgspec.convert(fields, KINDS[name])
    except msgspec.ValidationError as error:
        raise SchemaError(f"an event of kind {name} does not fit its class: {error}") from None
    if unknown := set(_unknown_fields(fields, msgspec.to_builtins(event))):
        raise SchemaError(f"the class of the kind {name} has no field {', '.join(sorted(unknown))}")


def _unknown_fields(written: object, read: Any) -> Iterator[str]:
    if isinstance(written, dict):
        for name, value in written.items():
            yield from _unknown_fields(value, read[name]) if name in read else [name]
    elif isinstance(written, list):
        for value, read_value in zip(written, read, strict=True):
            yield from _unknown_fields(value, read_value)
