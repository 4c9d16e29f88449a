"""The ticket's zip. Reading one happens in memory: nothing in it is run, extracted or taken as a path."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec

from ..recording.manifest import check_manifest
from ..recording.model import Launch, Stream, UnusableInput
from ..recording.schema import typed_event

FORMAT = "tfdoctor-ticket"
# 1: the first release.
VERSION = 1
# Packed events hold their own stacks, as in this version of the recording. So the first release can open them.
_PACKED_VERSION = 1
INDEX, RECORDINGS = "ticket.json", "recordings.json"
# GitHub takes attachments of 25 MB.
MAX_ZIP_BYTES = 25 << 20
MAX_RECORDINGS_BYTES = 64 << 20
_MAX_INDEX_BYTES = 1 << 20
# Tiny objects take thirty times their size in memory. Real recordings of the largest size have half as many as these.
MAX_CONTAINERS, MAX_VALUES = 2_500_000, 10_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, msgspec.MsgspecError, ValueError, RuntimeError, OSError)


class _PackedStream(msgspec.Struct):
    events: list[dict[str, Any]]
    gap: str | None = None


class _PackedLaunch(msgspec.Struct):
    manifest: dict[str, Any]
    watcher: _PackedStream
    streams: list[_PackedStream]


def pack(launch: Launch) -> Any:
    streams = [{"events": stream.events, "gap": stream.gap} for stream in (launch.watcher, *launch.streams)]
    manifest = msgspec.structs.replace(launch.manifest, version=_PACKED_VERSION)
    return msgspec.to_builtins({"manifest": manifest, "watcher": streams[0], "streams": streams[1:]})


def unpack(launches: Any, origin: object) -> list[Launch]:
    def stream(packed: _PackedStream) -> Stream:
        return Stream(filter(None, map(typed_event, packed.events)), packed.gap)

    try:
        return [
            Launch(check_manifest(one.manifest, origin), stream(one.watcher), list(map(stream, one.streams)))
            for one in msgspec.convert(launches, list[_PackedLaunch])
        ]
    except (*_DAMAGE, LookupError, TypeError) as error:
        raise UnusableInput(f"{origin} is damaged: {error}") from None


def write_ticket(path: Path, index: dict[str, object], launches: list[Any], files: dict[str, str]) -> None:
    recordings = json.dumps(launches, separators=(",", ":"))
    if len(recordings) > MAX_RECORDINGS_BYTES:
        raise UnusableInput(f"the recordings exceed a ticket's {MAX_RECORDINGS_BYTES >> 20} MiB; give fewer workers")
    members = {INDEX: json.dumps({"format": FORMAT, "version": VERSION, **index}, indent=2), RECORDINGS: recordings}
    draft = path.with_name(f".{path.name}.new")
    try:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in (files | members).items():
                archive.writestr(name, text.encode("utf-8", "replace"))
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise UnusableInput(f"cannot write {path}: {error.strerror}") from None


def read_ticket(path: Path) -> list[Launch]:
    try:
        if path.stat().st_size > MAX_ZIP_BYTES:
            raise UnusableInput(f"{path} is larger than the {MAX_ZIP_BYTES >> 20} MiB that a ticket can be")
        with zipfile.ZipFile(path) as archive:
            _check_index(_member(archive, INDEX, _MAX_INDEX_BYTES, path), path)
            launches = unpack(_member(archive, RECORDINGS, MAX_RECORDINGS_BYTES, path), path)
    except PermissionError:
        raise UnusableInput(f"cannot read {path}: permission denied") from None
    except MemoryError:
        raise UnusableInput(f"there is not enough memory to open {path}") from None
    except _DAMAGE as error:
        raise UnusableInput(f"{path} is damaged, or is neither a ticket nor a recording's folder: {error}") from None
    if not launches:
        raise UnusableInput(f"{path} is damaged: it holds no recording")
    return launches


def _member(archive: zipfile.ZipFile, name: str, limit: int, path: Path) -> Any:
    if name not in archive.namelist():
        raise UnusableInput(f"{path} is not a tfdoctor ticket: it has no {name}")
    entry = archive.getinfo(name)
    if entry.file_size > limit:
        raise UnusableInput(f"{path} is refused: its {name} is larger than {limit >> 20} MiB")
    # The other methods unpack without a bound on memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnusableInput(f"{path} is refused: it is packed by a method other than deflate")
    with archive.open(entry) as file:
        data = file.read(limit)
    if data.count(b"{") + data.count(b"[") > MAX_CONTAINERS or data.count(b",") > MAX_VALUES:
        raise UnusableInput(f"{path} is refused: its {name} holds more items than any ticket does")
    return json.loads(data)


def _check_index(index: Any, path: Path) -> None:
    if not isinstance(index, dict) or index.get("format") != FORMAT or not isinstance(index.get("version"), int):
        raise UnusableInput(f"{path} is not a tfdoctor ticket")
    if index["version"] > VERSION:
        raise UnusableInput(
            f"{path} has format version {index['version']}, and this tfdoctor reads up to version {VERSION}; "
            "upgrade tfdoctor"
        )
