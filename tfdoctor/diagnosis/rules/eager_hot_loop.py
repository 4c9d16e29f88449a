from collections.abc import Iterator

from ...recording.events.base import Frame, Stack
from ...recording.events.timing import TensorRead
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, EagerKind
from ..analysis.eager_code import EagerCost, EagerLoop, eager_cost, eager_loops, lines_by_place
from ..analysis.phases import TimeSpent, cost, require_times, run_share
from ..catalog import Rule
from ..types import Effect, Fact, Finding, Related
from ..units import duration, listing, place

EXPLANATION = """\
In eager code, Python dispatches each op by itself, which takes 50 to 200 microseconds. A step of a
small model has hundreds of ops that each compute for a few microseconds, so nearly all of its time
is dispatch. Under `tf.function` the step is traced once, and then runs as one call:

    @tf.function
    def train_step(x, y):
        with tf.GradientTape() as tape:
            loss = loss_of(y, model(x, training=True))
        weights = model.trainable_weights
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return loss

Pass it tensors or arrays, not Python numbers that change. A trace has no values, so `.numpy()` and
NumPy's functions fail in it; the finding names those lines. Return the tensor, and read it outside.
Python's side effects, such as `print` and `list.append`, happen only while tracing.

`compile(run_eagerly=True)` and `tf.config.run_functions_eagerly(True)` are for debugging, and have
the same cost.

Eager code whose time is arithmetic gains little from a trace, and is left alone. So is a loop that
spends most of its time outside TensorFlow, and the building or loading of a model.
"""

# Fewer ops than this take under a second to dispatch.
MIN_OPS = 10_000
# A trace would then make the program at least 1.4 times as fast.
MIN_SHARE = 0.3
# Where dispatch is less than this many times the arithmetic, a trace would not even halve the step.
MIN_DISPATCH_RATIO = 1.5
# A line that reads tensors less often than this is a message now and then, or no part of the step.
MIN_READS = 10

_SETTINGS = {
    EagerKind.RUN_EAGERLY: ("run_eagerly makes the model's step run op by op", "remove run_eagerly=True"),
    EagerKind.FUNCTIONS_EAGERLY: ("every tf.function is made to run op by op", "remove this call"),
}


def check(recording: Recording) -> Iterator[Finding]:
    for process, spent in require_times(recording):
        total = eager_cost(process, spent)
        if total is None:
            continue
        reads = [
            read for read in process.all(TensorRead) if read.needs_array and read.stack and read.reads >= MIN_READS
        ]
        for lines in lines_by_place(process, *_SETTINGS):
            if _is_costly(part := total.part(lines), spent):
                kind = lines[0].kind_of_ops
                # A callback's reads are not recorded, and one with no caller is outside every function.
                inside = [
                    read
                    for read in reads
                    if read.in_keras_loop or (kind == EagerKind.FUNCTIONS_EAGERLY and len(read.stack) > 1)
                ]
                yield _finding(process, part, *_SETTINGS[kind], lines[0].stack, inside, kind)
        for loop in eager_loops(process):
            if _is_costly(part := total.part(loop.lines), spent):
                yield _for_loop(process, part, loop, reads)


def _is_costly(part: EagerCost, spent: TimeSpent) -> bool:
    return (
        part.ops >= MIN_OPS
        and spent.own_share(part.dispatch_seconds) >= MIN_SHARE
        and part.dispatch_seconds >= MIN_DISPATCH_RATIO * part.arithmetic_seconds
    )


def _for_loop(process: Process, part: EagerCost, loop: EagerLoop, reads: list[TensorRead]) -> Finding:
    line, example = loop.stack[0], loop.example
    inside = [
        read for read in reads if any(_same(frame, line) for frame in read.stack[1:]) and not _same(read.stack[0], line)
    ]
    # The frames that lie between the loop's line and the op.
    called = next((example.stack[:index] for index, frame in enumerate(example.stack) if _same(frame, line)), None)
    is_whole_step = sum(one.ops for one in loop.lines if line in one.loop_lines) >= 0.8 * part.sampled_ops
    if is_whole_step and example.in_model and line == example.loop_lines[0]:
        cure = "call the model through a tf.function that is made once, before the loop: call = tf.function(model)"
    elif is_whole_step and called != ():
        name = called[-1].function if called and called[-1].function.isidentifier() else "the function that this calls"
        cure = f"put @tf.function on {name}"
    else:
        cure = f"move the TensorFlow calls in the loop of line {loop.loop[1]} into a function with @tf.function"
        inside += [read for read in reads if (read.stack[0].file, read.loop_start) == loop.loop]
    return _finding(process, part, "this loop's step runs op by op", cure, loop.stack, inside, EagerKind.PLAIN)


def _same(one: Frame, other: Frame) -> bool:
    return (one.file, one.line) == (other.file, other.line)


def _finding(
    process: Process, part: EagerCost, title: str, cure: str, stack: Stack, reads: list[TensorRead], kind: EagerKind
) -> Finding:
    obstacles = list(dict.fromkeys(read.stack[0] for read in reads))
    if obstacles:
        places = listing([place(line) for line in obstacles])
        outside = "use TensorFlow's ops there" if kind != EagerKind.PLAIN else "return the tensor and read it outside"
        cure += f"; a trace cannot give the NumPy array wanted at {places}, so {outside}"
    seconds = part.dispatch_seconds
    return Finding(
        "warning",
        f"{title}, and dispatch takes {seconds / (seconds + part.arithmetic_seconds):.0%} of its time",
        fix=cure,
        stack=stack,
        related=[Related(line, "reads a tensor's value, which stands in the way") for line in obstacles[:3]],
        evidence={
            "cause": kind,
            "ops": part.ops,
            "lost_seconds": seconds,
            "arithmetic_seconds": part.arithmetic_seconds,
            "run_share": run_share(process, seconds),
        },
        facts=[
            Fact("ops", f"about {round(part.ops, -2):,}, which compute for {duration(part.arithmetic_seconds)} in all"),
            cost(process, seconds, "of dispatch", estimated=True),
        ],
        processes=[process.id],
        cost_seconds=seconds,
        effect=Effect(("slow-conversion", "serial-map"), "seconds", seconds),
    )


RULE = Rule(
    name="eager-hot-loop",
    summary="a repeated step runs op by op, and dispatch takes its time",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.TIMING, Area.PLACEMENT),
)
