"""Saves and checks a recording's manifest."""

import json
import os
import platform
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec

from .. import __version__
from . import layout
from .events.base import Event
from .model import Launch, Manifest, Stream, UnusableInput
from .vocabulary import Subject


def save_manifest(folder: Path, manifest: Manifest) -> None:
    """Replace the manifest in one step, so that a reader never sees half of it."""
    text = json.dumps(msgspec.structs.asdict(manifest), ensure_ascii=False, indent=1)
    draft = folder / f"{layout.MANIFEST}.new"
    with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(text.encode("utf-8", "replace"))
    draft.replace(folder / layout.MANIFEST)


def parse_manifest(data: bytes, origin: object) -> Manifest:
    try:
        # Text decoding comes first because editors add byte order marks.
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UnusableInput(f"{origin} is damaged: its {layout.MANIFEST} is not JSON ({error})") from None
    return check_manifest(fields, origin)


def check_manifest(fields: object, origin: object) -> Manifest:
    if not isinstance(fields, dict) or fields.get("format") != layout.FORMAT:
        raise UnusableInput(f"{origin} is not a tfdoctor recording")
    version = fields.get("version")
    if isinstance(version, int) and version > layout.VERSION:
        raise UnusableInput(
            f"{origin} has format version {version}, and this tfdoctor reads up to version "
            f"{layout.VERSION}; upgrade tfdoctor"
        )
    try:
        return msgspec.convert(fields, Manifest)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UnusableInput(f"{origin} is damaged: {error}") from None


def new_manifest(subject: Subject, python: str | None = None, command: list[str] | None = None) -> Manifest:
    return Manifest(
        tfdoctor_version=__version__,
        subject=subject,
        command=command or [],
        python=python,
        host=platform.node(),
        watcher_pid=os.getpid(),
        started=time.time(),
    )


def probed(subject: Subject, python: str | None, events: Iterable[Event]) -> Launch:
    """A probe's findings, in the form that a run's take."""
    return Launch(new_manifest(subject, python), Stream(events))
