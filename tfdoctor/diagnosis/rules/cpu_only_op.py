import re
from collections.abc import Iterator

from ...recording.events.placement import OpsUsed, PlacementSkipped
from ...recording.events.process import OpFailure
from ...recording.model import Process, Recording, Stream
from ...recording.vocabulary import Area, Subject, UnitKind
from ..analysis.failures import severity_of, without_repeats
from ..analysis.gpu_memory import require_gpu
from ..analysis.logs import logged_ops
from ..analysis.placed_ops import Placed, placed_ops
from ..analysis.symptoms import known_findings
from ..catalog import NotApplicable, Rule, Unknown
from ..knowledge.kernel_registry import Registry, data_dtypes, host_work
from ..types import Fact, Finding, Related
from ..units import count, listing, size

EXPLANATION = """\
Some ops have no GPU kernel, and others have one only for some dtypes: an int32 `MatMul` has none.
TensorFlow puts such an op on the CPU. Between two GPU ops, that means a copy to the host and a
copy back at every step, and the GPU waits for both.

Cast to a dtype that has a kernel, use an equivalent op that has one, or move the op to the edge
of the step, such as the input pipeline. `tfdoctor kernels OP` lists an op's GPU dtypes, and
`tfdoctor kernels MODEL` checks a whole model on a machine with no GPU.

Pinning such an op with `tf.device("/gpu:0")` cannot move it. Without soft placement the run fails
with "no supported kernel for GPU devices is available", in any kind of session. Create the op
outside the scope.

Input pipelines, savers, summaries and string ops belong on the CPU, and are left alone. So are
round trips of a few numbers, and those outside a loop.
"""

# An op that runs less often than this is set-up or evaluation.
MIN_ROUND_TRIPS = 10
# Shapes, seeds and counters pass through the host in any program.
MIN_INPUT_BYTES = 1024
_NO_KERNEL = re.compile(r"no supported kernel for GPU|No registered '\w+' OpKernel for '?GPU|enable soft placement")
_OP_TYPE = re.compile(r"No registered '(\w+)'|node \S*?(\w+?)(?:_\d+)?\}\} = |Op:(\w+)\]|\n(\w+): CPU *\n")


def check(recording: Recording) -> Iterator[Finding]:
    if asked := recording.probed(Subject.KERNELS):
        yield from _in_models(asked)
        return
    require_gpu(recording)
    for process in recording.processes:
        registry = Registry(process.stream)
        yield from _failures(process, registry)
        for placed in placed_ops(process):
            if _is_costly(placed, registry):
                yield _on_host(process, placed, registry)
    for _, skipped in recording.each(PlacementSkipped):
        raise Unknown(skipped.reason)


def check_log(recording: Recording) -> Iterator[Finding]:
    yield from known_findings(recording, RULE.name)
    for op, obstacle in logged_ops(recording):
        if obstacle and op.between_gpu_ops:
            offered = Registry(Stream()).gpu_dtypes(op.op_type)
            yield Finding(
                "warning",
                f"{op.op_type} was placed on the CPU between GPU ops, so data goes to the host and back",
                fix="use a dtype or an op with a GPU kernel, or move it out of the step; tfdoctor run names its line",
                evidence={"op_type": op.op_type, "gpu_dtypes": offered},
                facts=[Fact("on a GPU", listing(offered, 8) or "no dtype")],
                cause=op.op_type,
            )


def _is_costly(placed: Placed, registry: Registry) -> bool:
    ops = placed.ops
    pinned = placed.moved and not placed.request_is_missing
    return (
        (pinned or placed.round_trips >= MIN_ROUND_TRIPS)
        and (ops.input_bytes is None or ops.input_bytes >= MIN_INPUT_BYTES)
        and bool(ops.stack)
        and not ops.folded
        and not host_work(ops.op_type, ops.attributes)
        and registry.obstacle(ops.op_type, ops.attributes) is not None
    )


def _on_host(process: Process, placed: Placed, registry: Registry) -> Finding:
    ops = placed.ops
    dtypes, offered = data_dtypes(ops.attributes), registry.gpu_dtypes(ops.op_type)
    lack = f"{ops.op_type} has no GPU kernel" + (f" for {listing(dtypes)}" if offered and dtypes else "")
    hot = placed.round_trips >= MIN_ROUND_TRIPS
    facts = [Fact("on a GPU", listing(offered, 8) or "no dtype")]
    if hot:
        each = f", with {size(ops.input_bytes)} of input each" if ops.input_bytes else ""
        about = "about " if placed.kind_of_unit == UnitKind.EAGER else ""
        facts.append(Fact("cost", f"{about}{count(placed.round_trips, 'round trip')} to the host{each}"))
    floats = [dtype for dtype in offered if dtype.startswith("float") and dtype not in dtypes]
    cure = f"cast its inputs to {'float32' if 'float32' in floats else floats[-1]}" if floats else None
    return Finding(
        "warning",
        f"{lack}, so data goes to the host and back" if hot else f"{lack}, so it ran on the CPU though pinned",
        fix=f"{cure or 'use an op that has a GPU kernel'}, or move it out of the step, into the input pipeline",
        stack=ops.stack,
        related=[Related(line, f"asks for {ops.requested}") for line in ops.request_stack[:1]],
        evidence={
            "op_type": ops.op_type,
            "dtypes": dtypes,
            "gpu_dtypes": offered,
            "round_trips": placed.round_trips,
            "input_bytes": ops.input_bytes,
            "pinned": placed.moved,
        },
        facts=facts,
        processes=[process.id],
    )


def _failures(process: Process, registry: Registry) -> Iterator[Finding]:
    failures = [failure for failure in process.all(OpFailure) if _NO_KERNEL.search(failure.message)]
    for failure in without_repeats(failures):
        named = _OP_TYPE.search(failure.message)
        op_type = failure.op_type or (named and next(filter(None, named.groups())))
        if "enable soft placement" in failure.message and not re.search(
            r"Supported device types \[CPU\]", failure.message
        ):
            continue
        yield Finding(
            severity_of(process, failure),
            f"{op_type or 'an op'} was pinned to a GPU, but has no GPU kernel for its dtype",
            fix="create this op outside the tf.device scope, or turn on soft placement; it can only run on the CPU",
            stack=failure.op_stack or failure.stack,
            related=[Related(line, "failed here") for line in failure.stack[:1] if failure.op_stack],
            evidence={"op_type": op_type, "gpu_dtypes": registry.gpu_dtypes(op_type or ""), "pinned": True},
            facts=[Fact("error", failure.error)],
            processes=[process.id],
        )


def _in_models(asked: Stream) -> Iterator[Finding]:
    if not asked.all(OpsUsed):
        raise NotApplicable("no model was given")
    registry = Registry(asked)
    stranded = sorted(
        {
            use.op_type
            for event in asked.all(OpsUsed)
            for use in event.ops
            if registry.obstacle(use.op_type, use.attributes) and not host_work(use.op_type, use.attributes)
        }
    )
    if stranded:
        yield Finding(
            "note",
            f"{listing(stranded)} would run on the CPU",
            fix="if that is inside the step, cast to a dtype that has a GPU kernel, or use another op",
            evidence={"op_types": stranded},
        )


RULE = Rule(
    name="cpu-only-op",
    summary="an op with no GPU kernel forces round trips in a hot path, or was pinned to a GPU",
    explanation=EXPLANATION,
    check=check,
    check_log=check_log,
    needs=(Area.PLACEMENT, Area.DEVICES, Area.SESSIONS, Area.FUNCTIONS, Area.FAILURES),
    tables=("transfers",),
    subjects=(Subject.RUN, Subject.KERNELS),
)
