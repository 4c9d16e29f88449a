import sys

import click

from ...launch.pool_survey import survey_pools
from ...launch.target import Mode, resolve_target
from ...launch.tuning import ROUNDS, candidates, tune
from ...probes.cpus import read_cpu_limits
from ...probes.interpreter import choose_interpreter
from ...probes.live_process import observe_process
from ...recording.manifest import probed
from ...recording.model import Launch, UnusableInput
from ...recording.vocabulary import Subject
from ..output import Output, python_option, reporting
from ..program import ProgramCommand, program_argument

# Far more threads than this exhaust the system before they show anything.
MAX_POOL_SIZE = 4096


def _pool_size(ctx: click.Context, option: click.Parameter, text: str | None) -> int:
    if text is not None and not (text.isascii() and text.isdecimal() and len(text) < 9 and int(text) <= MAX_POOL_SIZE):
        raise UnusableInput(f"--{option.name} takes a whole number from 0 (the default) to {MAX_POOL_SIZE}, not {text}")
    return int(text or 0)


@click.command("threads", cls=ProgramCommand)
@python_option
@click.option("--intra", metavar="N", callback=_pool_size, help="Ask for N intra-op threads.")
@click.option("--inter", metavar="N", callback=_pool_size, help="Ask for N inter-op threads.")
@click.option("--pid", metavar="PID", type=click.IntRange(min=1), help="Look at this running process instead.")
@click.option("--tune", "tuning", is_flag=True, help="Run SCRIPT under several settings, and compare them.")
@click.option(
    "--budget", metavar="SECONDS", type=click.FloatRange(min=1), default=180, help="For --tune. Default: 180."
)
@program_argument
@reporting
def command(
    output: Output,
    python: str | None,
    intra: int,
    inter: int,
    pid: int | None,
    tuning: bool,
    budget: float,
    mode: Mode,
    program: tuple[str, ...],
) -> None:
    """Show the CPUs at hand and the thread pools that TensorFlow really creates.

    \b
      tfdoctor threads [--intra N] [--inter N]
      tfdoctor threads --pid PID
      tfdoctor threads --tune SCRIPT [ARGS]...
    """
    if len([form for form in (intra or inter, pid, tuning) if form]) > 1:
        raise UnusableInput("give only one of --intra/--inter, --pid and --tune")
    if program and not tuning:
        raise UnusableInput(f"to tune {program[0]}, add --tune; to see its pools, use: tfdoctor run -v {program[0]}")
    if tuning:
        output.finish(_tune(mode, program, python, budget))
    elif pid:
        output.finish(probed(Subject.PID, None, observe_process(pid)))
    else:
        output.finish(survey_pools(choose_interpreter(python), intra, inter))


def _tune(mode: Mode, program: tuple[str, ...], python: str | None, budget: float) -> Launch:
    target, limits = resolve_target(mode, program, python), read_cpu_limits()
    settings = candidates(limits.allowed or 1)
    runs = ROUNDS * len(settings)
    click.echo(
        f"The script will run several times: up to {runs}, for at most {budget:g} s in all.\n"
        "Its output is hidden, and a run is stopped once its steps have been timed.",
        err=True,
    )
    with click.progressbar(length=runs, label="Trying thread settings", file=sys.stderr, show_pos=True) as bar:
        trials = tune(target, settings, budget, lambda: bar.update(1))
    return probed(Subject.TUNE, target.python, [limits, *trials])
