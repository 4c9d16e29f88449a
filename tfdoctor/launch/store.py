"""Where recordings are kept: a folder that the user names, or the cache of recent runs."""

import os
import platform
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from platformdirs import user_cache_path

from ..recording import layout
from ..recording.events.process import ProcessStarted
from ..recording.model import Manifest, UnusableInput
from ..recording.reader import read_launch, read_manifest

# About a day of trying fixes, in some tens of MB.
KEPT_RUNS = 20
# A process that began this long after an event merely reuses the pid in it.
_PID_REUSE_SECONDS = 2.0
# A run on another host that shares the cache cannot be asked whether it is alive.
_FOREIGN_RUN_SECONDS = 30 * 24 * 3600


def runs_folder() -> Path:
    return user_cache_path("tfdoctor", appauthor=False) / "runs"


def new_recording(requested: Path | None) -> Path:
    """Make an empty folder that only its owner can read, and that no other run will use."""
    if requested is not None:
        return _claim(requested)
    prefix = time.strftime("%Y%m%d-%H%M%S-")
    try:
        runs_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=prefix, dir=runs_folder()))
    except OSError:
        pass
    try:
        return Path(tempfile.mkdtemp(prefix=f"tfdoctor-{prefix}"))
    except OSError as error:
        raise UnusableInput(
            f"cannot write to {runs_folder()} or a temporary folder ({error.strerror}); give --record DIR"
        ) from None


def latest_recording() -> Path | None:
    runs = _cached_runs()
    return runs[-1] if runs else None


def prune_cache() -> None:
    for folder in _cached_runs()[:-KEPT_RUNS]:
        with suppress(UnusableInput):
            if not _in_use(folder):
                shutil.rmtree(folder, ignore_errors=True)


def is_running(manifest: Manifest) -> bool:
    """Whether the tfdoctor that began this recording is still watching, as far as this host can tell."""
    return (
        manifest.ended is None
        and manifest.host == platform.node()
        and manifest.watcher_pid is not None
        and _alive(manifest.watcher_pid, manifest.started)
    )


def _claim(folder: Path) -> Path:
    if folder.exists() and not folder.is_dir():
        raise UnusableInput(f"cannot record in {folder}: it is a file")
    if not folder.absolute().parent.is_dir():
        raise UnusableInput(f"cannot record in {folder}: there is no folder {folder.absolute().parent}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        if any(folder.iterdir()):
            raise FileExistsError
        # Of two runs given one folder at one moment, only one can make this file.
        (folder / layout.MANIFEST).touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise UnusableInput(f"{folder} is not empty, and is left as it is; give --record a new folder") from None
    except OSError as error:
        raise UnusableInput(f"cannot record in {folder}: {error.strerror}") from None
    return folder.absolute()


def _cached_runs() -> list[Path]:
    """Oldest first."""
    dated = []
    with suppress(OSError):
        for folder in runs_folder().iterdir():
            with suppress(OSError):
                dated.append((folder.name[:15], os.stat(folder / layout.MANIFEST).st_mtime_ns, folder))
    return [folder for *_, folder in sorted(dated)]


def _in_use(folder: Path) -> bool:
    manifest = read_manifest(folder)
    if manifest.host != platform.node():
        return manifest.ended is None and time.time() - manifest.started < _FOREIGN_RUN_SECONDS
    # A script outlives a killed tfdoctor, and a daemon outlives its script.
    starts = [start for stream in read_launch(folder).streams for start in stream.all(ProcessStarted)]
    return is_running(manifest) or any(_alive(start.pid, start.time) for start in starts)


def _alive(pid: int, seen: float) -> bool:
    try:
        process = psutil.Process(pid)
        return process.create_time() <= seen + _PID_REUSE_SECONDS and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError, OverflowError):
        return False
