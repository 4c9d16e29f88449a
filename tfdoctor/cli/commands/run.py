import sys
from collections.abc import Collection, Hashable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from ...diagnosis.catalog import all_rules, all_tables
from ...diagnosis.types import Report
from ...launch.placement_log import write_placement_log
from ...launch.signals import die_by_interrupt
from ...launch.store import new_recording, prune_cache
from ...launch.supervisor import supervise
from ...launch.target import Mode, resolve_target
from ...recording.model import Recording, UnusableInput
from ...reporter.formats import render
from ...reporter.style import Style
from ..live_report import LiveReport
from ..output import Output, python_option, reporting, writable_file
from ..program import ProgramCommand, program_argument
from ..streams import discard


def _seconds(ctx: click.Context, option: click.Parameter, text: str | None) -> float | None:
    with suppress(ValueError):
        if text is None or 0 < float(text) < float("inf"):
            return None if text is None else float(text)
    raise UnusableInput(f"--duration takes a positive number of seconds, not {text}")


@click.command("run", cls=ProgramCommand)
@python_option
@click.option("--record", metavar="DIR", type=click.Path(path_type=Path), help="Keep the recording in DIR.")
@click.option("--placement-log", metavar="FILE", type=click.Path(), help="Write every placed op to FILE.")
@click.option(
    "--duration", metavar="SECONDS", callback=_seconds, help="Also report after this long; the program goes on."
)
@click.option("--live", is_flag=True, help="Print each finding as it becomes certain.")
@click.option("--ops", is_flag=True, help="Also time the ops of a few steps, and the stages of the input pipeline.")
@program_argument
@reporting
def command(
    output: Output,
    python: str | None,
    record: Path | None,
    placement_log: str | None,
    duration: float | None,
    live: bool,
    ops: bool,
    mode: Mode,
    program: tuple[str, ...],
) -> None:
    """Run a program, and diagnose it and its children.

    \b
      tfdoctor run [OPTIONS] SCRIPT [ARGS]...
      tfdoctor run [OPTIONS] -m MODULE [ARGS]...
      tfdoctor run [OPTIONS] -- COMMAND [ARGS]...

    The program keeps stdout, the report goes to stderr, and the exit status is the program's.
    """
    target = resolve_target(mode, program, python)
    log = writable_file(placement_log) if placement_log else None
    folder = new_recording(record)

    def deliver(report: Report) -> None:
        _deliver(report, output, live_report.printed)

    live_report = LiveReport(output, duration, live, deliver)
    launch = supervise(
        target, folder, lambda: _prepare(output), live_report, log_placement=log is not None, time_ops=ops
    )
    if log is not None:
        try:
            write_placement_log(folder, log)
        except OSError as error:
            click.echo(f"tfdoctor: cannot write {log}: {error.strerror}", err=True)
    report = output.diagnose(Recording([launch]))
    deliver(report)
    if launch.manifest.signal == "SIGINT":
        die_by_interrupt()
    sys.exit(launch.manifest.exit_status or output.status(report))


def _prepare(output: Output) -> None:
    """Work that would otherwise delay the report."""
    all_rules()
    import_module("tfdoctor.diagnosis.engine")
    all_tables()
    import_module(f"tfdoctor.reporter.as_{output.format}")
    prune_cache()


def _deliver(report: Report, output: Output, printed: Collection[Hashable]) -> None:
    """A report that cannot be written must not hide the program's exit status."""
    try:
        if output.file is None and output.format == "text":
            click.echo(err=True)
        try:
            output.write(report, sys.stderr, printed)
        except UnusableInput as error:
            text = render(report, "text", Style.for_stream(sys.stderr, output.verbose))
            click.echo(f"tfdoctor: {error}; here is the report\n\n{text}", err=True, nl=False)
    except OSError:
        discard("stderr")
