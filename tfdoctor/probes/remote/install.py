"""Describes the interpreter and its packages from their files. It imports none of them, and needs no pip."""

from __future__ import annotations

import os
import platform
import re
import sys
from email.message import Message
from email.parser import HeaderParser
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Iterator

from ...recording.vocabulary import VITAL_MODULES
from ...recording.writer import Writer
from .build import Build

_RELEVANT = re.compile(
    r"tensor(flow|board|rt).*|tf-.*|(intel|nvidia)-.*|keras.*|numpy|proto.*|jax(lib)?|torch|pyarrow|scipy|pandas|pip"
)
_OWNS_FOLDER = re.compile(r"^(\.\./)?tensorflow[\\/]__init__\.py\b", re.M)
_OFTEN_SHADOWED = ("random", "code", "token", "queue", "logging", "json", "copy", "email", "string", "platform", "h5py")


def probe(writer: Writer, first_on_path: str = "") -> None:
    if first_on_path:
        sys.path[:] = [first_on_path, *filter(None, sys.path)]
    writer.event("interpreter", **_interpreter())
    for fields in _packages():
        writer.event("package", **fields)
    for module, file in shadows(first_on_path or os.getcwd()):
        writer.event("shadow", module=module, file=file)
    spec = find_spec("tensorflow")
    writer.event("tensorflow-found", origin=spec.origin if spec and spec.has_location else None)
    writer.event("tensorflow-build", **Build().fields())


def shadows(folder: str) -> Iterator[tuple[str, str]]:
    if Path(folder).name not in ("site-packages", "dist-packages"):
        for module in (*VITAL_MODULES, *_OFTEN_SHADOWED):
            spec = PathFinder.find_spec(module, [folder])
            if spec and spec.has_location and spec.origin:
                yield module, spec.origin


def _interpreter() -> dict[str, object]:
    in_conda = os.path.isdir(os.path.join(sys.prefix, "conda-meta"))
    return {
        "executable": sys.executable,
        "version": platform.python_version(),
        "implementation": platform.python_implementation(),
        "compiler": platform.python_compiler(),
        "bits": 64 if sys.maxsize > 2**32 else 32,
        "environment": "conda" if in_conda else "venv" if sys.prefix != sys.base_prefix else None,
        "libc": " ".join(platform.libc_ver()).strip() or None,
        "markers": {
            "python_version": ".".join(platform.python_version_tuple()[:2]),
            "python_full_version": platform.python_version(),
            "implementation_name": sys.implementation.name,
            "platform_python_implementation": platform.python_implementation(),
            "os_name": os.name,
            "sys_platform": sys.platform,
            "platform_system": platform.system(),
            "platform_machine": platform.machine(),
        },
    }


def _packages() -> Iterator[dict[str, Any]]:
    """Those of TensorFlow's family, and those that they require. The user's other packages are private."""
    found = list(_distributions())
    family = [fields for _, fields in found if re.match(r"(intel-)?tensorflow|tf-|keras", fields["name"])]
    required = {_name(text) for fields in family for text in fields["requires"] if "extra" not in text}
    seen = set()
    for folder, fields in found:
        name = fields["name"]
        if name in required or _RELEVANT.fullmatch(name):
            files = _read(folder / "RECORD") or _read(folder / "installed-files.txt") if fields in family else ""
            yield {
                **fields,
                "requires": fields["requires"] if fields in family else [],
                "installer": _read(folder / "INSTALLER").strip() or None,
                "owns_tensorflow": bool(_OWNS_FOLDER.search(files)),
                "hidden": name in seen,
            }
            seen.add(name)


def _distributions() -> Iterator[tuple[Path, dict[str, Any]]]:
    for entry in dict.fromkeys(os.path.realpath(entry) for entry in sys.path):
        try:
            # Of two copies in one folder, the later install has overwritten the earlier.
            folders = sorted(Path(entry).glob("*-info"), key=os.path.getmtime, reverse=True)
        except OSError:
            continue
        for folder in folders:
            headers = _headers(folder)
            # An interrupted uninstall leaves a folder whose name begins with a tilde.
            if headers["Name"] and headers["Version"] and not folder.name.startswith("~"):
                name, requires = _name(str(headers["Name"])), list(map(str, headers.get_all("Requires-Dist", [])))
                yield (
                    folder,
                    {"name": name, "version": str(headers["Version"]), "location": entry, "requires": requires},
                )


def _headers(folder: Path) -> Message:
    text = _read(folder / "METADATA") or _read(folder / "PKG-INFO") or _read(folder)
    return HeaderParser().parsestr(text.partition("\n\n")[0])


def _name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""
