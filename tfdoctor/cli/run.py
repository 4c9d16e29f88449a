import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from ..diagnosis.catalog import all_rules, all_tables
from ..diagnosis.types import Report
from ..launch.store import new_recording, prune_cache
from ..launch.supervisor import supervise
from ..launch.target import Mode, resolve_target
from ..recording.model import Recording, UnusableInput
from ..reporter.formats import render
from ..reporter.style import Style
from .output import Output, python_option, reporting
from .program import ProgramCommand, program_argument


@click.command("run", cls=ProgramCommand)
@python_option
@click.option("--record", metavar="DIR", type=click.Path(path_type=Path), help="Keep the recording in DIR.")
@program_argument
@reporting
def command(output: Output, python: str | None, record: Path | None, mode: Mode, program: tuple[str, ...]) -> None:
    """Run a program, and diagnose it and its children.

    \b
      tfdoctor run [OPTIONS] SCRIPT [ARGS]...
      tfdoctor run [OPTIONS] -m MODULE [ARGS]...
      tfdoctor run [OPTIONS] -- COMMAND [ARGS]...

    The program keeps stdout, the report goes to stderr, and the exit status is the program's.
    """
    target = resolve_target(mode, program, python)
    launch = supervise(target, new_recording(record), meanwhile=lambda: _prepare(output))
    report = output.diagnose(Recording([launch]))
    _deliver(report, output)
    sys.exit(launch.manifest.exit_status or output.status(report))


def _prepare(output: Output) -> None:
    """Work that would otherwise delay the report."""
    all_rules()
    all_tables()
    import_module(f"tfdoctor.reporter.as_{output.format}")
    prune_cache()


def _deliver(report: Report, output: Output) -> None:
    """A report that cannot be written must not hide the program's exit status."""
    with suppress(OSError):
        if output.file is None and output.format == "text":
            click.echo(err=True)
        try:
            output.write(report, sys.stderr)
        except UnusableInput as error:
            text = render(report, "text", Style.for_stream(sys.stderr, output.verbose))
            click.echo(f"tfdoctor: {error}; here is the report\n\n{text}", err=True, nl=False)
