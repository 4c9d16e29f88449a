from collections.abc import Iterator

from ...recording.events.base import Stack
from ...recording.events.timing import Conversion, TensorRead
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, Converted, EagerKind
from ..analysis.eager_code import eager_cost, eager_loops
from ..analysis.phases import TimeSpent, cost, require_times, run_share
from ..catalog import Rule
from ..types import Finding, Severity
from ..units import count, size

EXPLANATION = """\
A NumPy array becomes a tensor in one copy. A Python list is read number by number, and so is a list
of arrays, which takes about a hundred times as long.

- A list of arrays: join them with `np.stack` first.
- Lists of numbers, also in a `feed_dict`: keep the data in one array, made before the loop, and
  take slices of it.

The other way round, each `tensor[i]` and each turn of `for x in tensor` is an op of its own. Call
`.numpy()` once, and index or loop over the array. `.numpy()` copies the whole tensor, so call it
before the loop, not for each element.

A conversion that is a small part of the run is left alone. Converting lists of numbers once gives
only a note, since making an array of them takes about as long.
"""

# Without these conversions, the program would be at least 1.4 times as fast.
MIN_SHARE = 0.3
# Several lines can make up that share. One with less than this is not worth naming.
MIN_SHARE_NAMED = 0.1
# A shorter time, over the whole run, is not worth changing the code for.
MIN_SECONDS = 0.5
# Fewer calls convert a data set once, in parts.
MIN_CALLS = 10
# Fewer elements than this are read in under half a second.
MIN_ELEMENTS = 3_000
# With a smaller share of its ops, a loop takes elements in order to compute with them, as over time steps.
MIN_INDEXING_SHARE = 0.3

_KEEP_AN_ARRAY = "keep the data in one NumPy array, made once before the loop, and pass slices of it"
_WORDS = {
    Converted.ARRAYS: ("a list of {} is converted number by number", "join them with np.stack(...) first"),
    Converted.NUMBERS: ("a Python list of {} is converted number by number", _KEEP_AN_ARRAY),
    Converted.FED_LIST: ("a Python list of {} is fed, and converted number by number", _KEEP_AN_ARRAY),
    Converted.COPY: (
        "numpy() copies a tensor of {} again and again",
        "call numpy() once before the loop, or slice the tensor before you call it",
    ),
}


def check(recording: Recording) -> Iterator[Finding]:
    for process, spent in require_times(recording):
        conversions = [one for one in process.all(Conversion) if one.what != Converted.COPY or one.calls >= MIN_CALLS]
        if _is_costly(sum(one.seconds for one in conversions), spent):
            for one in conversions:
                if spent.own_share(one.seconds) >= MIN_SHARE_NAMED:
                    yield _for_conversion(process, one)
        yield from _for_elements(process, spent)


def _is_costly(seconds: float, spent: TimeSpent) -> bool:
    return seconds >= MIN_SECONDS and spent.own_share(seconds) >= MIN_SHARE


def _for_conversion(process: Process, one: Conversion) -> Finding:
    title, cure = _WORDS[one.what]
    items = (
        size(one.items)
        if one.what == Converted.COPY
        else count(one.items, "array" if one.what == Converted.ARRAYS else "item")
    )
    is_once = one.what != Converted.ARRAYS and one.calls < MIN_CALLS
    if is_once:
        cure = "build or load the data as a NumPy array, without lists on the way"
    severity: Severity = "note" if is_once else "warning"
    return _finding(process, severity, title.format(items), cure, one.stack, one.what, one.calls, one.seconds)


def _for_elements(process: Process, spent: TimeSpent) -> Iterator[Finding]:
    total, reads = eager_cost(process, spent), sum(read.reads for read in process.all(TensorRead))
    if total is None:
        return
    for loop in eager_loops(process):
        indexing = [line for line in loop.lines if line.kind_of_ops == EagerKind.ELEMENTS]
        whole, elements = total.part(loop.lines), total.part(indexing).ops
        is_reading = elements >= max(MIN_ELEMENTS, MIN_INDEXING_SHARE * whole.ops) and reads >= elements / 4
        if is_reading and _is_costly(whole.dispatch_seconds, spent):
            yield _finding(
                process,
                "warning",
                "a tensor is read into Python element by element",
                "call .numpy() on the whole tensor once, and index or loop over that array",
                max(indexing, key=lambda line: line.ops).stack,
                "elements",
                elements,
                whole.dispatch_seconds,
            )


def _finding(
    process: Process, severity: Severity, title: str, cure: str, stack: Stack, cause: str, calls: int, seconds: float
) -> Finding:
    return Finding(
        severity,
        title,
        fix=cure,
        stack=stack,
        evidence={"cause": cause, "calls": calls, "lost_seconds": seconds, "run_share": run_share(process, seconds)},
        facts=[
            cost(
                process,
                seconds,
                f"in {count(calls, 'conversion')}",
                estimated=cause in ("elements", Converted.FED_LIST),
            )
        ],
        processes=[process.id],
        cost_seconds=seconds,
        explains={"seconds": seconds},
    )


RULE = Rule(
    name="slow-conversion",
    summary="converting between Python values and tensors takes much of the run",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.TIMING, Area.PLACEMENT),
)
