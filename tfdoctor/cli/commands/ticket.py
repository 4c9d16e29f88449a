import os
import platform
import shlex
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from ...diagnosis.settings import Settings
from ...diagnosis.types import Severity
from ...diagnosis.units import count, file_name, size
from ...launch.pool_survey import survey_pools
from ...launch.store import latest_recording
from ...probes.interpreter import choose_interpreter
from ...probes.surveys import survey_devices, survey_install
from ...recording.manifest import probed
from ...recording.model import Launch, UnusableInput
from ...recording.vocabulary import Subject
from ...reporter.phrases import printable, verdict
from ...reporter.style import MAX_WIDTH
from ...ticket.making import ISSUE_FILE, Ticket, make_ticket
from ..output import fail_on_option, ignore_option, python_option, writable_file
from ..recordings import open_recordings


@click.command("ticket")
@click.argument("recordings", metavar="[RECORDING]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("-o", "--output", "file", metavar="FILE.zip", default="ticket.zip", help="Default: ticket.zip.")
@python_option
@click.option("--no-source", is_flag=True, help="Leave out even the blamed lines.")
@click.option("--no-redact", is_flag=True, help="Mask nothing, for a ticket that stays in-house.")
@click.option("--no-run", is_flag=True, help="Leave out the latest run.")
@fail_on_option
@ignore_option
@click.option("-v", "--verbose", is_flag=True, help="Also print the text to paste.")
def command(
    recordings: tuple[Path, ...],
    file: str,
    python: str | None,
    no_source: bool,
    no_redact: bool,
    no_run: bool,
    fail_on: Severity | None,
    ignore: tuple[str, ...],
    verbose: bool,
) -> None:
    """Make one redacted attachment for a support ticket.

    It holds env, devices, threads and a run: the latest, unless RECORDING names another.
    """
    path = writable_file(file)
    if path.suffix.lower() != ".zip":
        raise UnusableInput(f"a ticket is a zip file; give -o a name that ends in .zip, not {file}")
    if already := next((one for one in recordings if one.is_file() and one.suffix == ".zip"), None):
        raise UnusableInput(f"{already} is a ticket already; to open it, use: tfdoctor report")
    runs = open_recordings(recordings) if recordings or (latest_recording() and not no_run) else []
    launches = [*runs, *_probe(choose_interpreter(python or _interpreter_of(runs)))]
    ticket = make_ticket(path, launches, Settings(ignore), source=not no_source, masking=not no_redact)
    if verbose:
        click.echo(ticket.issue)
    for line in _account(path, runs, ticket):
        click.echo(textwrap.fill(printable(line), MAX_WIDTH, subsequent_indent=" " * 10, break_on_hyphens=False))
    sys.exit(int(fail_on is not None and ticket.report.reaches(fail_on)))


def _interpreter_of(runs: list[Launch]) -> str | None:
    """The run's own, but never one that a recording from another host names."""
    own = [run.python for run in runs if run.manifest.host == platform.node()]
    return next((python for python in own if python and os.path.isfile(python)), None)


def _probe(python: str) -> list[Launch]:
    with ThreadPoolExecutor() as pool:
        install, devices = pool.submit(survey_install, python), pool.submit(survey_devices, python)
        pools = survey_pools(python)
        return [probed(Subject.ENV, python, install.result()), probed(Subject.DEVICES, python, devices.result()), pools]


def _program(command: list[str]) -> str:
    names = [file_name(word) for word in command if not word.startswith("-")]
    return next((name for name in names if not name.startswith("python")), "a part of a program")


def _account(path: Path, runs: list[Launch], ticket: Ticket) -> list[str]:
    described = [_program(run.command) for run in ticket.report.runs if run.subject == Subject.RUN]
    run = "no run" if not runs else f"the run of {described[0]}" if len(runs) == 1 else count(len(runs), "recording")
    masked = ", ".join(f"{kind} ({times})" for kind, times in (ticket.masked or {}).items()) or "nothing needed it"
    return [
        f"Wrote {path} ({size(path.stat().st_size)}).",
        f"Verdict:  {verdict(ticket.report)}",
        f"Included: env, devices, threads, {run}, and {count(ticket.source_lines, 'line')} of source; the report as "
        f"Markdown, HTML and JSON; and {ISSUE_FILE}, to paste into TensorFlow's issue form",
        f"Masked:   {'NOTHING, because of --no-redact' if ticket.masked is None else masked}",
        f"Masking goes by patterns. Before you send it, read: tfdoctor report -v {shlex.quote(path.name)}",
    ]
