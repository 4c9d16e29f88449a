import click

from ...probes.interpreter import choose_interpreter
from ...probes.surveys import survey_install
from ...recording.manifest import probed
from ...recording.vocabulary import Subject
from ..output import Output, python_option, reporting


@click.command("env")
@python_option
@reporting
def command(output: Output, python: str | None) -> None:
    """Describe the system and the install, and check that TensorFlow is sound.

    It works when TensorFlow is absent or crashes, and needs no pip.
    """
    python = choose_interpreter(python)
    output.finish(probed(Subject.ENV, python, survey_install(python)))
