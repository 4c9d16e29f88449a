from collections.abc import Iterator

from ...recording.events.process import LateSetting, UncaughtError
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, Milestone
from ..catalog import Rule
from ..types import Fact, Finding, Related

EXPLANATION = """\
TensorFlow reads each of its settings once. `TF_CPP_MIN_LOG_LEVEL` and `TF_ENABLE_ONEDNN_OPTS` are
read during the import, and `KERAS_BACKEND` when Keras is imported, which `import tensorflow` does.
`CUDA_VISIBLE_DEVICES` is read when the devices are first listed. Memory growth, visible devices and
thread counts are fixed by the first op, variable or session, which may be in a module that you
import.

A variable that is set later is ignored without a message. `tf.config` raises "cannot be modified after
being initialized", without saying what did the initialising, and many programs catch that error
and go on. A second session's `gpu_options` are ignored too.

Move the setting above the line that the finding names. A variable is safest in the shell:

    CUDA_VISIBLE_DEVICES=1 python train.py

A variable that is set for a program started afterwards is left alone. Thread settings that fail
silently are reported as `threads-ignored`.
"""

# What had happened, what the earlier line did, and where the setting belongs.
_MOMENTS = {
    Milestone.IMPORTED: ("TensorFlow was imported", "imported TensorFlow", "before TensorFlow is imported"),
    Milestone.KERAS_LOADED: (
        "Keras was loaded",
        "imported TensorFlow, and Keras with it",
        "before TensorFlow is imported",
    ),
    Milestone.DRIVER_STARTED: ("the devices were listed", "listed the devices", "before TensorFlow is imported"),
    Milestone.STARTED: (
        "TensorFlow had started",
        "initialised TensorFlow",
        "before TensorFlow's first op, variable or session",
    ),
}


def check(recording: Recording) -> Iterator[Finding]:
    for process, late in recording.each(LateSetting):
        if not (late.variable and _starts_children(recording, process, late)):
            yield _finding(process, late)


def _starts_children(recording: Recording, process: Process, late: LateSetting) -> bool:
    return late.later_programs > 0 or any(
        other.start.parent_pid == process.start.pid and other.start.time > late.time and not other.start.forked
        for other in recording.processes
    )


def _finding(process: Process, late: LateSetting) -> Finding:
    happened, did, belongs = _MOMENTS.get(late.moment, _MOMENTS[Milestone.STARTED])
    uncaught = process.last(UncaughtError)
    fatal = late.error is not None and uncaught is not None and uncaught.message == late.error
    outcome = "stopped the program" if fatal else "was refused" if late.error else "had no effect"
    return Finding(
        "error" if fatal else "warning",
        f"{late.setting} came after {happened}, and {outcome}",
        fix=f"make this setting {belongs}" + (", or in the shell" if late.variable else ""),
        stack=late.stack,
        related=[Related(line, did) for line in late.read_stack[:1]],
        evidence={"setting": late.variable or late.setting, "after": late.moment, "error": late.error},
        facts=[Fact("error", late.error)] if late.error else [],
        processes=[process.id],
    )


RULE = Rule(
    name="setting-too-late",
    summary="memory growth, visible devices or a variable was set after it could take effect",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.SETTINGS,),
)
