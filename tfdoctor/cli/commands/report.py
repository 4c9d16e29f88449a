from pathlib import Path

import click

from ..output import Output, reporting
from ..recordings import open_recordings


@click.command("report")
@click.argument("recordings", metavar="[RECORDING]...", nargs=-1, type=click.Path(path_type=Path))
@reporting
def command(output: Output, recordings: tuple[Path, ...]) -> None:
    """Show a saved recording or a ticket again, even while its program still runs.

    The default is the latest run in the cache. Several recordings, or their parent folder, are taken
    as the workers of one job.
    """
    output.finish(*open_recordings(recordings))
