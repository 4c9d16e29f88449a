import sys
from pathlib import Path

import click

from ...diagnosis.comparison import compare
from ...recording.model import Recording, UnusableInput
from ...recording.vocabulary import Subject
from ..output import Output, reporting
from ..recordings import open_recordings


@click.command("compare")
@click.argument("before", type=click.Path(path_type=Path))
@click.argument("after", type=click.Path(path_type=Path))
@reporting
def command(output: Output, before: Path, after: Path) -> None:
    """Show what a fix changed: findings gone, left and new, and the time by phase, ops and memory.

    BEFORE and AFTER are recordings or tickets. --fail-on applies to the findings of AFTER,
    and to those of BEFORE that AFTER could not check.
    """
    report = compare(_run(before), _run(after), output.settings)
    output.write(report, sys.stdout)
    sys.exit(output.status(report))


def _run(path: Path) -> Recording:
    runs = [launch for launch in open_recordings([path]) if launch.manifest.subject == Subject.RUN]
    if not runs:
        raise UnusableInput(f"{path} holds no run to compare")
    return Recording(runs)
