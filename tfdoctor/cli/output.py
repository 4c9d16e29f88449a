"""The options that every reporting command has, and what they do."""

import functools
import os
import sys
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import click

from ..diagnosis.catalog import all_rules, known_rule
from ..diagnosis.settings import Settings
from ..diagnosis.types import SEVERITIES, Report, Severity
from ..diagnosis.units import listing
from ..recording.model import Launch, Recording, UnusableInput
from ..reporter.formats import FORMATS, render
from ..reporter.phrases import printable
from ..reporter.style import Style

_BY_EXTENSION = {
    **dict.fromkeys(("", ".txt", ".log"), "text"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".html", ".htm"), "html"),
    ".json": "json",
    ".speedscope": "speedscope",
}


def complete_rule(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in all_rules() if name.startswith(start)]


fail_on_option = click.option(
    "--fail-on", type=click.Choice(SEVERITIES), help="Exit 1 on a finding of this severity or worse."
)
ignore_option = click.option(
    "--ignore",
    metavar="RULE",
    multiple=True,
    callback=lambda _, __, given: tuple(known_rule(name.strip()) for names in given for name in names.split(",")),
    shell_complete=complete_rule,
    help="Drop a rule. Repeatable.",
)
python_option = click.option(
    "--python",
    metavar="PATH",
    envvar="TFDOCTOR_PYTHON",
    help="The interpreter, or its environment's folder. Default: the first with TensorFlow of the "
    "activated environment, tfdoctor's own, and python3 on PATH.",
)


@dataclass(frozen=True)
class Output:
    format: str
    file: Path | None
    fail_on: Severity | None
    settings: Settings
    verbose: bool
    quiet: bool = False

    def diagnose(self, recording: Recording) -> Report:
        # Imported late, so that `run` can do it while the script starts.
        from ..diagnosis.engine import diagnose

        return diagnose(recording, self.settings)

    def write(self, report: Report, stream: IO[str], printed: Collection[Hashable] = ()) -> None:
        if self.file is None:
            style = replace(Style.for_stream(stream, self.verbose, self.quiet), printed=printed)
            click.echo(render(report, self.format, style), stream, nl=False, color=style.colour)
            return
        try:
            self.file.write_text(render(report, self.format, Style(self.verbose, quiet=self.quiet)), "utf-8", "replace")
        except OSError as error:
            raise UnusableInput(f"cannot write {self.file}: {error.strerror}") from None

    def status(self, report: Report) -> int:
        return int(self.fail_on is not None and report.reaches(self.fail_on))

    def finish(self, *launches: Launch) -> None:
        """Diagnose, report on stdout, and exit."""
        report = self.diagnose(Recording(launches))
        self.write(report, sys.stdout)
        sys.exit(self.status(report))


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reporting options, checked and gathered in its `output` argument."""

    @click.option(
        "--format", "format_name", type=click.Choice(FORMATS), help="Default: by FILE's extension, else text."
    )
    @click.option("-o", "--output", "file", metavar="FILE", type=click.Path(), help="Write the report to FILE.")
    @fail_on_option
    @ignore_option
    @click.option("-v", "--verbose", is_flag=True, help="Also show the main tables, and the checks.")
    @click.option("-q", "--quiet", is_flag=True, help="Show only the findings and the verdict.")
    @functools.wraps(command)
    def with_output(
        format_name: str | None,
        file: str | None,
        fail_on: Severity | None,
        ignore: tuple[str, ...],
        verbose: bool,
        quiet: bool,
        **others: Any,
    ) -> None:
        if verbose and quiet:
            raise UnusableInput("-q and -v cannot be given together")
        path = writable_file(file) if file and file != "-" else None
        command(
            output=Output(format_name or _format_for(path), path, fail_on, Settings(ignore), verbose, quiet), **others
        )

    return with_output


def _format_for(path: Path | None) -> str:
    extension = path.suffix.lower() if path else ""
    if path and path.name.lower().endswith(".speedscope.json"):
        return "speedscope"
    if extension not in _BY_EXTENSION:
        hint = f"--format chooses among {listing(list(FORMATS))}"
        click.echo(
            f"tfdoctor: no format is known for {printable(extension)}, so the file is plain text; {hint}", err=True
        )
    return _BY_EXTENSION.get(extension, "text")


def writable_file(name: str) -> Path:
    path = Path(name).absolute()
    if path.is_dir():
        raise UnusableInput(f"cannot write {name}: it is a folder")
    if not path.parent.is_dir():
        raise UnusableInput(f"cannot write {name}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UnusableInput(f"cannot write {name}: permission denied")
    if path.suffix in (".py", ".ipynb") and path.exists():
        raise UnusableInput(f"{name} is a program, and is left as it is; give -o another file")
    return path
