from collections.abc import Iterator

from ...recording.events.functions import TracedFunction
from ...recording.events.timing import UnrolledLoop
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..analysis.phases import cost, require_times, run_share
from ..catalog import NotApplicable, Rule
from ..types import Effect, Fact, Finding, Related

EXPLANATION = """\
A loop over a Python `range`, list or array runs while the function is traced, and each turn adds its
ops to the graph. Tracing takes about a millisecond for each op, and the first call must then
optimise them all.

Loop over a tensor. AutoGraph then makes one loop op, whose body is traced once:

    outputs = tf.TensorArray(tf.float32, size=length)
    for position in tf.range(length):
        state = cell(inputs[position], state)
        outputs = outputs.write(position, state)

A Python list cannot be appended to or indexed in such a loop; use a `tf.TensorArray` or a tensor.
What the loop changes must have a value before it, and keep its shape.

A loop over layers or variables is left alone, since each turn uses other weights. So is a trace that
is a small part of the run: an unrolled graph often runs a little faster than a loop.
"""

# A loop of fewer turns is over layers, heads or scales, and is meant to be unrolled.
MIN_TURNS = 30
# With fewer of the trace's ops, most of its cost would be left after the cure.
MIN_SHARE_OF_TRACE = 0.5
# Where turns have weights of their own, they cannot be one loop op.
MAX_VARIABLES_PER_TURN = 0.5
# Beside long training, the trace is not worth changing the code for.
MIN_SHARE = 0.25


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(TracedFunction):
        raise NotApplicable("the program traced no function")
    for process, spent in require_times(recording):
        for loop in process.all(UnrolledLoop):
            if (
                loop.turns >= MIN_TURNS
                and loop.loop_ops >= MIN_SHARE_OF_TRACE * loop.own_ops
                and loop.variables <= MAX_VARIABLES_PER_TURN * loop.turns
                and spent.own_share(loop.trace_seconds + loop.first_call_seconds) >= MIN_SHARE
            ):
                yield _finding(process, loop)


def _finding(process: Process, loop: UnrolledLoop) -> Finding:
    seconds = loop.trace_seconds + loop.first_call_seconds
    name = next((one.name for one in process.all(TracedFunction) if one.number == loop.number), "a function")
    how = (
        "make the loop's condition a tensor"
        if loop.is_while
        else "loop over tf.range(n) or a tensor, not a Python range or list"
    )
    return Finding(
        "warning",
        f"a Python loop is unrolled into a trace of {loop.trace_ops:,} ops",
        fix=f"{how}, so that the body is traced once; gather results in a tf.TensorArray",
        stack=loop.stack,
        related=[
            Related(line, "starts the loop") for line in loop.loop if loop.stack and line.line != loop.stack[0].line
        ],
        evidence={
            "function": name,
            "turns": loop.turns,
            "ops": loop.trace_ops,
            "lost_seconds": seconds,
            "run_share": run_share(process, seconds),
        },
        facts=[
            Fact("loop", f"about {loop.turns:,} turns of {loop.loop_ops // loop.turns:,} ops, in {name}"),
            cost(process, seconds, "to trace and first run it"),
        ],
        processes=[process.id],
        cost_seconds=seconds,
        effect=Effect(("retracing",), "seconds", seconds),
    )


RULE = Rule(
    name="unrolled-loop",
    summary="a Python loop is unrolled into a huge trace",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.TIMING, Area.FUNCTIONS),
)
