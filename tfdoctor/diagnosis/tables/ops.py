"""Tables of what `run --ops` has timed."""

from collections import defaultdict
from collections.abc import Iterator

from ...recording.events.ops import OpTimes
from ...recording.events.pipelines import Pipeline
from ...recording.events.process import Fault
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.op_times import pipeline_times
from ..catalog import TableMaker
from ..types import Location, Row
from ..units import count


def _hot_ops(recording: Recording) -> Iterator[Row]:
    for process in recording.processes:
        seconds: dict[tuple[str, str | None, Location | None], float] = defaultdict(float)
        total = 0.0
        for times in process.all(OpTimes):
            weight = times.stands_for / max(times.steps, 1)
            total += weight * times.op_seconds
            for op in times.ops:
                seconds[op.op_type, op.layer, op.stack[0] if op.stack else None] += weight * op.seconds
        for (op_type, layer, location), taken in sorted(seconds.items(), key=lambda row: -row[1]):
            yield {
                "process": process.id,
                "op_type": op_type,
                "layer": layer,
                "location": location,
                "seconds": taken,
                "share": taken / total if total else None,
            }


def _caption(recording: Recording) -> str:
    if not any(launch.manifest.times_ops for launch in recording.launches):
        return ""
    reasons = dict.fromkeys(fault.reason for _, fault in recording.each(Fault) if fault.area == Area.OPS)
    steps = sum(times.steps for _, times in recording.each(OpTimes) if times.ops)
    if not steps:
        usual = (
            "no function or session ran three times outside the program's own profiler, or its ops were not reported"
        )
        return f"Unknown: {next(iter(reasons), usual)}."
    method = f"Forward and backward together, over all threads. Scaled to the whole run from {count(steps, 'step')}."
    return " ".join([method, *(f"Incomplete: {reason}." for reason in reasons)])


def _stages(recording: Recording) -> Iterator[Row]:
    for process, pipeline in recording.each(Pipeline):
        if times := pipeline_times(process, pipeline):
            for one in times.stages:
                if one.stage or times.share(one) >= 0.01:
                    yield {
                        "process": process.id,
                        "stage": one.stage.name if one.stage else one.name,
                        "location": one.stage.stack[0] if one.stage and one.stage.stack else None,
                        "per_step_seconds": one.seconds / times.steps,
                        "share": times.share(one),
                    }


HOT_OPS = TableMaker(
    name="hot_ops",
    title="Hot ops",
    order=4,
    rows=_hot_ops,
    caption=_caption,
    explains_absence=True,
    is_asked_for=True,
    columns={
        "process": "process",
        "op_type": "op type",
        "layer": "layer",
        "location": "line",
        "seconds": "time",
        "share": "share",
    },
)
STAGES = TableMaker(
    name="pipeline_stages",
    title="Input stages",
    order=4,
    rows=_stages,
    caption=lambda _: (
        "For a parallel stage, the time for which it was waited for. A map includes a batch fused with it."
    ),
    is_asked_for=True,
    columns={
        "process": "process",
        "stage": "stage",
        "location": "line",
        "per_step_seconds": "per step",
        "share": "share",
    },
)
