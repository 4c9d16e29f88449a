from pathlib import Path

import click

from ..launch.store import latest_recording
from ..recording.model import UnusableInput
from ..recording.reader import read_launch
from .output import Output, reporting


@click.command("report")
@click.argument("recording", required=False, type=click.Path(path_type=Path))
@reporting
def command(output: Output, recording: Path | None) -> None:
    """Show a saved recording again, even while its program still runs.

    The default is the latest run in the cache.
    """
    folder = recording or latest_recording()
    if folder is None:
        raise UnusableInput("there is no recording yet; make one with: tfdoctor run SCRIPT")
    output.finish(read_launch(folder))
