from collections.abc import Iterator

from ...recording.events.devices import Driver
from ...recording.events.process import Setup
from ...recording.events.threads import ThreadVariables
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.workers import Worker, workers_of
from ..catalog import Rule
from ..types import Fact, Finding
from ..units import listing

EXPLANATION = """\
The workers of a job should run the same software with the same settings. Different TensorFlow or
Keras versions build different graphs, whose collective ops may then hang or mismatch. A variable
such as `TF_ENABLE_ONEDNN_OPTS` or `XLA_FLAGS` that is set on only some hosts changes their numbers
or their speed.

Start all workers from one image or environment, and set the variables in the job's script, not in a
host's profile.

The rule compares TensorFlow, Keras, NumPy, Python, the NVIDIA driver, and the variables that change
how TensorFlow computes. Paths, device lists and the log level may differ. A different driver alone
gives only a note.
"""

_MAY_DIFFER = ("TF_CPP_MIN_LOG_LEVEL", "SLURM_")
_DRIVER = "driver"


def check(recording: Recording) -> Iterator[Finding]:
    workers = workers_of(recording)
    setups = [(worker, _setup(worker)) for worker in workers]
    groups: dict[str, dict[str, list[Worker]]] = {}
    for item in dict.fromkeys(item for _, setup in setups for item in setup if not item.startswith(_MAY_DIFFER)):
        for worker, setup in setups:
            if item in setup or _is_known_to_be_unset(item, worker):
                groups.setdefault(item, {}).setdefault(setup.get(item, "unset"), []).append(worker)
    differing = {item: values for item, values in groups.items() if len(values) > 1}
    if differing:
        yield Finding(
            "note" if set(differing) == {_DRIVER} else "warning",
            f"the workers differ in {listing(list(differing))}",
            fix="start them all from one image or environment, and set the variables in the job's script",
            evidence={
                item: {value: [worker.name for worker in group] for value, group in values.items()}
                for item, values in differing.items()
            },
            facts=[
                Fact(item, f"{value} on {listing([worker.name for worker in group], 3)}")
                for item, values in differing.items()
                for value, group in sorted(values.items(), key=lambda pair: -len(pair[1]))[:4]
            ],
        )


def _is_known_to_be_unset(item: str, worker: Worker) -> bool:
    """A missing variable is a difference only if the worker's variables were recorded. A missing version never is."""
    is_variable = item.isupper()
    return is_variable and worker.trains and worker.process.last(ThreadVariables) is not None


def _setup(worker: Worker) -> dict[str, str]:
    process = worker.process
    setup, threads = process.last(Setup) or Setup(), process.last(ThreadVariables) or ThreadVariables()
    driver = process.launch.watcher.last(Driver) or Driver()
    found = {"TensorFlow": process.tensorflow_version, "Python": process.start.python_version, _DRIVER: driver.version}
    items = found | setup.versions | setup.variables | (threads.values if worker.trains else {})
    return {item: value for item, value in items.items() if value}


RULE = Rule(
    name="workers-differ",
    summary="the workers of a job have different versions or settings",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.PROCESS,),
)
