"""Gathers every process's placed ops into the file that the user asked for."""

import csv
import json
from contextlib import suppress
from pathlib import Path

from ..recording import layout

HEADINGS = ("op", "type", "requested", "device", "source", "unit", "pid")


def write_placement_log(recording: Path, destination: Path) -> None:
    with destination.open("w", newline="", encoding="utf-8", errors="replace") as file:
        rows = csv.writer(file, delimiter="," if destination.suffix == ".csv" else "\t", lineterminator="\n")
        rows.writerow(HEADINGS)
        for part in sorted(recording.glob(f"*{layout.PLACEMENT_LOG}")):
            with part.open("rb") as lines:
                for line in lines:
                    # A killed script may have left half a line.
                    with suppress(ValueError):
                        rows.writerow([*json.loads(line), part.name.partition("-")[0]])
            part.unlink()
