from collections.abc import Iterator

from ...recording.events.timing import MapLoop, PythonOp, StepCost
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, EagerKind
from ..analysis.eager_code import eager_cost, lines_by_place
from ..analysis.op_times import loop_share
from ..analysis.phases import TimeSpent, cost, require_times, run_share
from ..catalog import Rule, Unknown
from ..types import Fact, Finding
from ..units import count, duration

EXPLANATION = """\
`tf.map_fn` is a loop. It runs its function once for each element, and every op of every turn is
scheduled by itself. Over a batch of a thousand rows, that takes longer than a small model does.

Write the same for the whole batch, with broadcasting, `tf.gather`, `tf.where`, `tf.sequence_mask` or
`tf.einsum`. `tf.vectorized_map` does this for you if the function has only ops that it knows, and
otherwise falls back on a loop.

`tf.py_function` and `tf.numpy_function` leave the graph and hold the GIL. If the function loops over
the rows, write it with TensorFlow's ops for the whole batch. One that has no loop gives only a note.

A Python function is timed. The time of a loop inside a graph is estimated from its turns and ops,
unless `tfdoctor run --ops` measures it. If only the running graph knows the number of turns, it is
taken to be the size of the batch. A short map beside heavy ops is left alone, as is one in a tf.data
pipeline or under XLA.
"""

# One op on tiny tensors, in a loop, was measured to take 0.8 to 1 microsecond. This errs on the low side.
OP_SECONDS = 0.7e-6
# Without this share, the step would be less than 1.5 times as fast.
MIN_SHARE_OF_STEP = 0.33
# A step that is a smaller part of the run is not what the user waits for.
MIN_SHARE = 0.15
# A shorter time, over the whole run, is not worth changing the code for.
MIN_SECONDS = 0.5

_VECTORISE = "write it for the whole batch at once, with broadcasting or ops such as tf.gather and tf.where"


def check(recording: Recording) -> Iterator[Finding]:
    is_hidden = False
    for process, spent in require_times(recording):
        steps = {step.number: step for step in process.all(StepCost) if step.timed}
        for loop in process.all(MapLoop):
            if step := steps.get(loop.step):
                share, is_measured = _share_of(process, loop, step)
                is_hidden |= share is None and _is_costly(step.seconds, spent)
                if share and share >= MIN_SHARE_OF_STEP and _is_costly(share * step.seconds, spent):
                    yield _for_loop(process, loop, step, share, is_measured)
        for function in process.all(PythonOp):
            step = steps.get(function.step)
            if step and function.seconds >= MIN_SHARE_OF_STEP * step.seconds and _is_costly(function.seconds, spent):
                yield _for_python(process, function, step)
        yield from _in_eager_code(process, spent)
    if is_hidden:
        raise Unknown("only the running graph knows how often a map_fn turns; `tfdoctor run --ops` measures it")


def _is_costly(seconds: float, spent: TimeSpent) -> bool:
    return seconds >= MIN_SECONDS and spent.own_share(seconds) >= MIN_SHARE


def _share_of(process: Process, loop: MapLoop, step: StepCost) -> tuple[float | None, bool]:
    """The loop's share of its step, and whether that was measured."""
    measured = loop_share(process, loop.scope)
    if loop.turns is None:
        return measured, measured is not None
    # The fastest run is the one that other programs on the machine disturbed least.
    estimate = min(loop.turns * loop.ops * OP_SECONDS / step.fastest_seconds, 1)
    # Both err on the low side, since the profiler leaves out the cheapest ops.
    return (estimate, False) if measured is None or measured < estimate else (measured, True)


def _for_loop(process: Process, loop: MapLoop, step: StepCost, share: float, is_measured: bool) -> Finding:
    seconds, name = share * step.seconds, "vectorized_map falls back on a loop, which" if loop.is_fallback else "map_fn"
    facts = (
        [Fact("each step", f"{loop.turns:,} turns of {count(loop.ops, 'op')}, in {duration(step.seconds / step.runs)}")]
        if loop.turns
        else []
    )
    return Finding(
        "warning",
        f"{name} runs element by element, and takes {'' if is_measured else 'an estimated '}{share:.0%} of the step",
        fix=_VECTORISE + ("" if loop.is_fallback else ", or try tf.vectorized_map"),
        stack=loop.stack,
        evidence={
            "cause": "map_fn",
            "turns": loop.turns,
            "step_share": round(share, 3),
            "basis": "measured" if is_measured else "predicted",
            "lost_seconds": seconds,
            "run_share": run_share(process, seconds),
        },
        facts=[*facts, cost(process, seconds, f"in {count(step.runs, 'step')}", estimated=not is_measured)],
        processes=[process.id],
        cost_seconds=seconds,
    )


def _for_python(process: Process, function: PythonOp, step: StepCost) -> Finding:
    share, seconds = min(function.seconds / step.seconds, 1), min(function.seconds, step.seconds)
    how = "runs element by element, and takes" if function.by_element else "takes"
    return Finding(
        "warning" if function.by_element else "note",
        f"the Python function {function.name} {how} {share:.0%} of the step",
        fix="write it with TensorFlow's ops, for the whole batch at once; "
        "if it only reports, call it outside the step, once in an epoch",
        stack=function.stack,
        evidence={
            "cause": "python",
            "step_share": round(share, 3),
            "basis": "measured",
            "lost_seconds": seconds,
            "run_share": run_share(process, seconds),
        },
        facts=[cost(process, seconds, f"in {count(function.calls, 'call')}")],
        processes=[process.id],
        cost_seconds=seconds,
        cause=function.name,
    )


def _in_eager_code(process: Process, spent: TimeSpent) -> Iterator[Finding]:
    total = eager_cost(process, spent)
    if total is None:
        return
    for lines in lines_by_place(process, EagerKind.MAP_FN):
        part = total.part(lines)
        seconds = part.dispatch_seconds
        if (
            seconds >= part.arithmetic_seconds
            and _is_costly(seconds, spent)
            and spent.own_share(seconds) >= MIN_SHARE_OF_STEP
        ):
            yield Finding(
                "warning",
                f"map_fn runs element by element in eager code, in about {round(part.ops, -2):,} ops",
                fix=_VECTORISE,
                stack=lines[0].stack,
                evidence={"cause": "map_fn", "lost_seconds": seconds, "run_share": run_share(process, seconds)},
                facts=[cost(process, seconds, "of dispatch", estimated=True)],
                processes=[process.id],
                cost_seconds=seconds,
                explains={"seconds": seconds},
            )


RULE = Rule(
    name="serial-map",
    summary="map_fn or a Python function runs element by element inside a step",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.TIMING, Area.FUNCTIONS, Area.PIPELINES),
)
