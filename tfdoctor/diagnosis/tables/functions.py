"""Tables of traced functions and input pipelines."""

from collections.abc import Iterator

from ...recording.events.functions import TracedFunction
from ...recording.events.pipelines import Pipeline
from ...recording.model import Recording
from ..analysis.pipelines import lasting_waits, stage_names
from ..catalog import TableMaker
from ..types import Row


def _functions(recording: Recording) -> Iterator[Row]:
    for process, function in sorted(recording.each(TracedFunction), key=lambda pair: -pair[1].trace_seconds):
        yield {
            "process": process.id,
            "function": function.name,
            "defined_at": function.stack[0] if function.stack else None,
            "library": function.library,
            "calls": function.calls,
            "traces": function.traces,
            "ops": function.ops,
            "trace_seconds": function.trace_seconds,
            "lost_seconds": function.trace_seconds - function.first_trace_seconds,
        }


def _pipelines(recording: Recording) -> Iterator[Row]:
    for process, pipeline in recording.each(Pipeline):
        yield {
            "process": process.id,
            "read_at": pipeline.stack[0] if pipeline.stack else None,
            "stages": stage_names(pipeline),
            "iterators": pipeline.iterators,
            "elements": pipeline.elements if pipeline.elements or pipeline.exhausted else None,
            "wait_share": lasting_waits(pipeline).share,
        }


FUNCTIONS = TableMaker(
    name="functions",
    verbose_rows=6,
    title="Traced functions",
    order=25,
    rows=_functions,
    caption=lambda _: "Calls are those from eager code. The time lost is that of all traces but the first.",
    columns={
        "process": "process",
        "function": "function",
        "defined_at": "defined at",
        "calls": "calls",
        "traces": "traces",
        "ops": "ops built",
        "lost_seconds": "time lost",
    },
)
PIPELINES = TableMaker(
    name="pipelines",
    title="Input pipelines",
    order=26,
    rows=_pipelines,
    columns={
        "process": "process",
        "read_at": "read at",
        "stages": "stages",
        "iterators": "iterators",
        "elements": "elements",
        "wait_share": "waiting",
    },
)
