"""The `tfdoctor` command. Every error becomes its message and exit status here."""

import errno
import sys
from importlib import import_module
from typing import Any

import click

from .. import __version__
from .streams import discard

# With their one-line help, so that listing them imports none.
COMMANDS = {
    "run": "Run a program, and diagnose it and its children.",
    "devices": "Show the devices that the driver and TensorFlow see.",
    "threads": "Show the thread pools in force, or find the fastest.",
    "kernels": "Show which ops cannot run on a GPU.",
    "env": "Check that the install is sound.",
    "logs": "Explain a TensorFlow log.",
    "report": "Show a saved recording or a ticket again.",
    "compare": "Show what a fix changed.",
    "ticket": "Make one redacted attachment for a support ticket.",
    "explain": "Explain a rule, or list the rules.",
    "completion": "Print the script for a shell's completion.",
}
USAGE_STATUS = 2
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__package__}.commands.{name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def main(self, *args: Any, **options: Any) -> Any:
        for name in ("stdout", "stderr"):
            if getattr(sys, name) is None:
                discard(name)
        try:
            return super().main(*args, **options)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            discard("stdout")
            click.echo(f"tfdoctor: cannot write {error.filename or 'the output'}: {error.strerror}", err=True)
            sys.exit(USAGE_STATUS)

    def invoke(self, ctx: click.Context) -> Any:
        from ..recording.model import UnusableInput

        try:
            return super().invoke(ctx)
        except (UnusableInput, click.UsageError) as error:
            from ..reporter.phrases import printable

            message = error.format_message() if isinstance(error, click.UsageError) else str(error)
            click.echo(f"tfdoctor: {printable(message)}", err=True)
            ctx.exit(USAGE_STATUS)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80})
@click.version_option(__version__, prog_name="tfdoctor")
def main() -> None:
    """Find out why a TensorFlow program is slow, holds memory, or ignores its settings.

    Start with: tfdoctor run your_script.py
    """
