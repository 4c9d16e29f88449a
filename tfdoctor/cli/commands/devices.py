import click

from ...probes.interpreter import choose_interpreter
from ...probes.surveys import survey_devices
from ...recording.manifest import probed
from ...recording.vocabulary import Subject
from ..output import Output, python_option, reporting


@click.command("devices")
@python_option
@reporting
def command(output: Output, python: str | None) -> None:
    """Show the devices that the driver and TensorFlow see, and why they differ."""
    python = choose_interpreter(python)
    output.finish(probed(Subject.DEVICES, python, survey_devices(python)))
