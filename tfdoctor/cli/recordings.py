"""Opens whatever the user names as a recording: its folder, a folder of workers' recordings, or a ticket."""

from collections.abc import Sequence
from pathlib import Path

from ..launch.store import latest_recording
from ..recording import layout
from ..recording.model import Launch, UnusableInput
from ..recording.reader import read_launch


def open_recordings(paths: Sequence[Path]) -> list[Launch]:
    """With no path, the latest run."""
    if not paths:
        latest = latest_recording()
        if latest is None:
            raise UnusableInput("there is no recording yet; make one with: tfdoctor run SCRIPT")
        return [read_launch(latest)]
    places = {place.resolve(): place for path in paths for place in _places(path)}
    return [launch for place in places.values() for launch in _open(place)]


def _places(path: Path) -> list[Path]:
    if (path / layout.MANIFEST).exists():
        return [path]
    if path.name == layout.MANIFEST:
        return [path.parent]
    workers = [manifest.parent for manifest in path.glob(f"*/{layout.MANIFEST}")] if path.is_dir() else []
    return sorted(workers, key=lambda folder: (len(folder.name), folder.name)) or [path]


def _open(place: Path) -> list[Launch]:
    if not place.is_file():
        return [read_launch(place)]
    from ..ticket.archive import read_ticket

    return read_ticket(place)
