from pathlib import Path

import click

from ...diagnosis.knowledge.messages import sought_phrases
from ...probes.logs import read_log
from ...recording.manifest import probed
from ...recording.model import UnusableInput
from ...recording.vocabulary import Subject
from ..output import Output, reporting


@click.command("logs")
@click.argument("log", metavar="FILE", type=click.Path(allow_dash=True))
@reporting
def command(output: Output, log: str) -> None:
    """Sort a TensorFlow log into what matters, what is harmless, and what is not known.

    FILE may be - for standard input. Lines from log_device_placement become a table.
    """
    if output.file is not None and output.file.resolve() == Path(log).resolve():
        raise UnusableInput(f"{log} is the log itself, and is left as it is; give -o another file")
    try:
        with click.open_file(log, "rb") as file:
            events = read_log(file, "the input" if log == "-" else log, sought_phrases())  # type: ignore[arg-type]
    except OSError as error:
        raise UnusableInput(f"cannot read {log}: {error.strerror}") from None
    output.finish(probed(Subject.LOGS, None, events))
