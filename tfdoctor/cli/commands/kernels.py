import difflib
import os
import re

import click

from ...diagnosis.knowledge.kernel_registry import Registry
from ...probes.interpreter import choose_interpreter
from ...probes.surveys import survey_kernels
from ...recording.events.install import ProbeFailed
from ...recording.events.placement import ModelProblem
from ...recording.manifest import probed
from ...recording.model import Stream, UnusableInput
from ...recording.vocabulary import Subject
from ..output import Output, python_option, reporting


@click.command("kernels")
@click.argument("names", nargs=-1, type=click.Path(), metavar="[OP | MODEL]...")
@python_option
@reporting
def command(output: Output, python: str | None, names: tuple[str, ...]) -> None:
    """Show which ops cannot run on a GPU.

    OP is an op type such as MatMul. MODEL is a SavedModel, a GraphDef or MetaGraph, or a .keras file; no
    code stored in it is run. With no argument, all CPU-only ops are listed.
    """
    models = [name for name in names if os.path.exists(name)]
    op_types = [name.removeprefix("tf.raw_ops.") for name in names if name not in models]
    for name in op_types:
        if not re.fullmatch(r"\w+", name):
            raise UnusableInput(f"no such model file or op type: {name}")
    python = choose_interpreter(python)
    launch = probed(Subject.KERNELS, python, survey_kernels(python, op_types, models))
    _check(launch.watcher, op_types, bool(models))
    output.finish(launch)


def _check(found: Stream, op_types: list[str], has_models: bool) -> None:
    for problem in found.all(ModelProblem):
        if problem.fatal:
            raise UnusableInput(f"cannot examine {problem.model}: {problem.reason}")
    if has_models and (failure := found.last(ProbeFailed)):
        raise UnusableInput(f"reading a model needs a working TensorFlow (see --python): {failure.reason}")
    known = {name.lower(): name for name in Registry(found).op_types()}
    for name in op_types:
        if name not in known.values():
            close = difflib.get_close_matches(name.lower().replace("_", ""), known, n=3)
            hint = f"; did you mean {' or '.join(known[match] for match in close)}?" if close else ""
            raise UnusableInput(f"there is no op type or file {name}{hint}")
