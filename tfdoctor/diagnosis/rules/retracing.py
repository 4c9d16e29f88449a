import re
from collections.abc import Iterator

from ...recording.events.functions import RetraceCause, TracedFunction
from ...recording.events.models import Recompiled
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, Change
from ..analysis import footprints
from ..analysis.phases import cost, of_the_run, run_share, time_spent
from ..analysis.repetition import MAX_BUCKETS, curve, goes_on
from ..catalog import NotApplicable, Rule
from ..knowledge.versions import version_numbers
from ..types import Effect, Fact, Finding, Related
from ..units import count, duration

EXPLANATION = """\
A `tf.function` builds a graph for each new kind of arguments, and keeps it. A tensor's kind is its
dtype and shape. Anything else counts by value or by identity: each Python number, each new object
and each length of a list gets a graph of its own. So does each new `tf.function`, even around the
same code. A trace takes a hundred times as long as a call or more, and its graph stays in memory.

- A Python number: pass `tf.constant(value)`, or keep it in a `tf.Variable`.
- A shape: give an `input_signature` with `None` for the sizes that vary, or pad to a few buckets.
- A dtype: convert before the call.
- An object: make it once, or pass the tensors in it.
- A list's length: stack the items into one tensor.
- A function made anew: wrap it once, outside the loop.
- `compile` in a loop: each call throws the model's traced steps away. Compile once, and assign to
  `model.optimizer.learning_rate`. Compiling for other trainable weights, or for another kind of loss
  or optimizer, is needed, and is left alone.

Traces that level off are normal: bucketed lengths, a last partial batch, training on and off. So
are a trace for each model that is then trained, and those that Keras, tf.data and SavedModel make
for themselves. TensorFlow's own warning counts only the last ten calls, so it fires on buckets and
misses a trace in each epoch.
"""

# A flag or a mode has only a few values, and each needs a trace.
MIN_RETRACES = 5
# Programs often have up to eight shapes or wrappers on purpose: for buckets, layers or folds.
MIN_RETRACES_BY_CAUSE = {Change.SHAPE: 9, Change.MADE_ANEW: 9, Change.NEW_INSTANCE: 9}
# Traces that are never called are being exported.
MIN_CALLS_PER_RETRACE = 0.5
# Each model of a search or a cross-validation needs its own trace. This many calls make that worth its cost.
MIN_CALLS_PER_MODEL = 10
# Beside long training, the trace after each compile is not worth changing the code for.
MIN_RECOMPILED_SHARE = 0.1

_NEW_OBJECTS = (Change.MADE_ANEW, Change.NEW_INSTANCE, Change.OBJECT)
_WHY = {
    Change.PYTHON_NUMBER: "`{argument}` is a Python number that changes",
    Change.PYTHON_VALUE: "`{argument}` is a Python value that changes",
    Change.SHAPE: "the shape of `{argument}` changes",
    Change.DTYPE: "the dtype of `{argument}` changes",
    Change.OBJECT: "`{argument}` is a new object each time",
    Change.LENGTH: "the length of `{argument}` changes",
    Change.MADE_ANEW: "its tf.function is made anew",
    Change.NEW_INSTANCE: "it is called on a new instance each time",
}
_CURES = {
    Change.PYTHON_NUMBER: "pass tf.constant({argument}), or keep the number in a tf.Variable and assign to it",
    Change.PYTHON_VALUE: "pass `{argument}` as a tensor, or keep it out of the traced function",
    Change.SHAPE: "add {relax}=True to tf.function, or pad `{argument}` to a few fixed sizes",
    Change.DTYPE: "convert `{argument}` to one dtype before the call",
    Change.OBJECT: "make `{argument}` once and reuse it, or pass the tensors that it holds",
    Change.LENGTH: "stack the items of `{argument}` into one tensor, "
    "and leave its first size open with an input_signature",
    Change.MADE_ANEW: "call tf.function once, outside the loop or the function that repeats, and reuse the result",
    Change.NEW_INSTANCE: "make the instance once and reuse it, or move the traced code into a plain function",
}


def check(recording: Recording) -> Iterator[Finding]:
    functions = [(process, function) for process, function in recording.each(TracedFunction) if not function.library]
    if not (functions or recording.has(Recompiled)):
        raise NotApplicable("the program traced no tf.function of its own")
    for process, line in recording.each(Recompiled):
        spent = time_spent(process)
        if line.traced >= MIN_RETRACES and spent and spent.own_share(line.trace_seconds) >= MIN_RECOMPILED_SHARE:
            yield _recompiled(process, line)
    for process, function in functions:
        causes = [cause for cause in process.all(RetraceCause) if cause.number == function.number]
        if causes and _is_excessive(function, causes[-1]):
            yield _finding(process, function, causes[-1])


def _is_excessive(function: TracedFunction, cause: RetraceCause) -> bool:
    enough = function.retraces >= MIN_RETRACES_BY_CAUSE.get(cause.cause, MIN_RETRACES)
    too_many = cause.argument is not None and function.retraces >= MAX_BUCKETS
    called = function.calls >= MIN_CALLS_PER_RETRACE * function.retraces
    well_used = function.calls >= MIN_CALLS_PER_MODEL * function.retraces
    if well_used and function.new_models >= function.retraces / 2:
        return False
    return enough and called and (too_many or goes_on(function.points, function.calls))


def _finding(process: Process, function: TracedFunction, cause: RetraceCause) -> Finding:
    lost = function.trace_seconds - function.first_trace_seconds
    why = _WHY.get(cause.cause, "its device, strategy or captured values change").format(argument=cause.argument)
    anew = cause.cause == Change.MADE_ANEW and bool(cause.made_at)
    stack = cause.made_at if anew else cause.stack
    others, note = (cause.stack, "calls it") if anew else (function.stack, f"defines {function.name}")
    traces = f"{function.traces:,} in {count(function.calls, 'call')}"
    facts = [
        Fact("traces", traces, curve(function.points, function.calls)),
        Fact("cost", f"{duration(lost)} of tracing{of_the_run(process, lost)}, and {count(function.ops, 'op')} built"),
    ]
    if cause.values:
        facts.insert(0, Fact("values", f"{', '.join(map(_shortened, cause.values))}, ..."))
    fix, snippet = _cure(process, cause)
    return Finding(
        "warning",
        f"{function.name} is traced again and again, because {why}",
        fix=fix,
        snippet=snippet,
        stack=stack,
        related=[Related(line, note) for line in others[:1] if [line.line] != [frame.line for frame in stack[:1]]],
        evidence={
            "function": function.name,
            "cause": cause.cause,
            "argument": cause.argument,
            "values": cause.values,
            "traces": function.traces,
            "calls": function.calls,
            "ops": function.ops,
            "lost_seconds": lost,
            "run_share": run_share(process, lost),
        },
        facts=facts,
        processes=[process.id],
        cost_seconds=lost,
        cause=function.name,
        explains={"bytes": footprints.of_traces(function), "seconds": lost},
        effect=Effect(("model-churn",), "repeats", function.retraces) if cause.cause in _NEW_OBJECTS else None,
    )


def _recompiled(process: Process, line: Recompiled) -> Finding:
    return Finding(
        "warning",
        f"the model's step is traced again and again, because compile is called {line.compiles + 1:,} times",
        fix="compile once, before the loop; to change the learning rate, assign to model.optimizer.learning_rate. "
        "The optimizer then keeps its state, such as momentum, from one round to the next",
        stack=line.stack,
        evidence={
            "cause": "compile",
            "traces": line.traced + 1,
            "lost_seconds": line.trace_seconds,
            "run_share": run_share(process, line.trace_seconds),
        },
        facts=[cost(process, line.trace_seconds, f"for {count(line.traced, 'needless trace')}")],
        processes=[process.id],
        cost_seconds=line.trace_seconds,
        cause="compile",
        explains={"seconds": line.trace_seconds, "bytes": footprints.of_library_traces(process)},
    )


def _shortened(value: str) -> str:
    return f"{float(value):.6g}" if re.fullmatch(r"-?\d+\.\d+(e[-+]\d+)?", value) else value


def _cure(process: Process, cause: RetraceCause) -> tuple[str, list[str]]:
    if cause.cause == Change.SHAPE and cause.compiled:
        return f"pad `{cause.argument}` to a few fixed sizes; XLA compiles each shape even under an input_signature", []
    if cause.input_signature:
        lines = ["@tf.function(input_signature=[", *(f"    {spec}," for spec in cause.input_signature), "])"]
        return "leave the sizes that vary open", lines
    relax = "reduce_retracing" if version_numbers(process.tensorflow_version) >= (2, 9) else "experimental_relax_shapes"
    cure = _CURES.get(cause.cause, "call it under one device scope and strategy, and keep what it captures the same")
    return cure.format(argument=cause.argument, relax=relax), []


RULE = Rule(
    name="retracing",
    summary="a function is traced again and again",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.FUNCTIONS, Area.KERAS),
)
