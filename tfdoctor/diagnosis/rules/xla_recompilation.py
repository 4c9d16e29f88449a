from collections.abc import Iterator

from ...recording.events.functions import Compilations, CompiledShapes, HiddenCompilations, TracedFunction
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..analysis import footprints
from ..analysis.repetition import MAX_BUCKETS, curve, goes_on
from ..catalog import NotApplicable, Rule, Unknown
from ..types import Fact, Finding
from ..units import count, duration

EXPLANATION = """\
XLA compiles a program for exact shapes. A function with `jit_compile=True` whose trace leaves a size
open, through an `input_signature` or `reduce_retracing`, is traced once and then compiled again for
every new shape. TensorFlow gives no warning. Keras 3 compiles its steps by default when there is
a GPU, so batches of varying length meet this without having asked for XLA.

Pad to a few fixed sizes, with `padded_batch` or `bucket_by_sequence_length`, or turn XLA off:

    model.compile(..., jit_compile=False)

The rule counts the distinct shapes in the calls, and times the calls that brought a new one. Shapes
that level off are normal. Where the inputs come from an iterator inside the graph, as in Keras 2's
`fit`, they cannot be seen and the check is unknown. Compilations for new values, such as the limit
of a `tf.range`, are not seen.
"""

# Programs often have up to eight further shapes on purpose, as buckets. `retracing` allows the same.
MIN_COMPILATIONS = 9
# The smallest program takes several times this long to compile.
MIN_SECONDS_EACH = 0.003


def check(recording: Recording) -> Iterator[Finding]:
    for process, record in recording.each(Compilations):
        excessive = record.compilations >= MAX_BUCKETS or goes_on(record.points, record.calls)
        slow = record.compile_seconds >= MIN_SECONDS_EACH * record.compilations
        if record.compilations >= MIN_COMPILATIONS and excessive and slow:
            yield _finding(process, record)
    if recording.has(HiddenCompilations):
        raise Unknown("a compiled step takes its inputs from an iterator inside the graph, so their shapes are hidden")
    if not recording.has(Compilations):
        raise NotApplicable("no function compiled by XLA leaves a shape open")


def _finding(process: Process, record: Compilations) -> Finding:
    function = next(one for one in process.all(TracedFunction) if one.number == record.number)
    shapes = next(one for one in process.all(CompiledShapes) if one.number == record.number)
    name, switch = ("Keras's step", "model.compile") if function.library else (function.name, "tf.function")
    compilations = f"{record.compilations + 1:,} in {count(record.calls, 'call')}"
    return Finding(
        "warning",
        f"XLA compiles {name} again for each new shape of its input",
        fix=f"pad the input to a few fixed sizes, or pass jit_compile=False to {switch}",
        stack=shapes.stack,
        evidence={
            "function": function.name,
            "argument": shapes.argument,
            "values": shapes.values,
            "compilations": record.compilations + 1,
            "calls": record.calls,
            "lost_seconds": record.compile_seconds,
        },
        facts=[
            Fact("shapes", f"{shapes.argument}: {', '.join(shapes.values)}, ..."),
            Fact("compiled", compilations, curve(record.points, record.calls)),
            Fact("cost", f"{duration(record.compile_seconds)} in the calls that brought a new shape"),
        ],
        processes=[process.id],
        cost_seconds=record.compile_seconds,
        explains={"bytes": footprints.of_compilations(function, record.compilations)},
    )


RULE = Rule(
    name="xla-recompilation",
    summary="a compiled function is compiled again and again for new shapes",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.FUNCTIONS, Area.XLA),
)
