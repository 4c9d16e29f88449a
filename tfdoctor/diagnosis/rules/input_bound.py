from collections.abc import Iterator

from msgspec.structs import replace

from ...recording.events.pipelines import Pipeline
from ...recording.events.placement import OpsUsed
from ...recording.events.process import TensorflowLoaded
from ...recording.model import Process, Recording
from ...recording.thresholds import HEAVY_OP_WEIGHT, PYTHON_OP_WEIGHT
from ...recording.vocabulary import Area
from ..analysis.op_times import PipelineTimes, pipeline_times
from ..analysis.phases import cost, run_share
from ..analysis.pipeline_cures import cores_while_waiting, find_cure
from ..analysis.pipelines import MIN_TIMED, Waits, lasting_waits, stage_names
from ..catalog import NotApplicable, Rule, Unknown
from ..knowledge.versions import version_numbers
from ..types import Effect, Fact, Finding, Related
from ..units import duration

EXPLANATION = """\
A tf.data pipeline does its work when an element is asked for, one element at a time, unless it is
told otherwise. The step then waits while files are read and decoded, and the pipeline waits while
the step runs.

Run the costly stage in parallel:

    dataset = dataset.map(load, num_parallel_calls=tf.data.AUTOTUNE)

Before TensorFlow 2.15, also end with `prefetch`; later versions add it themselves. A Python generator
is always serial: let it yield only file names, and load them in a parallel map. Python code in
`py_function` or `numpy_function` holds the GIL, so parallel calls of it take turns, unless they
spend their time in NumPy or in waiting. The process's CPU use during the waits tells these apart.

The wait is measured. Which stage causes it is inferred from the ops in each stage's function, unless
`tfdoctor run --ops` times the stages. A pipeline that already does all of this gives only a note. One
with `cache()` is judged by the last third of its elements, since the first pass fills the cache. A
loop that does nothing but read has no step that waits, and is left alone.

In a session, a few runs are traced to time the iterator. Inside a `tf.function`, as in Keras 2's
`fit`, the wait for a generator, a `Sequence` or a `py_function` is timed. Any other wait there needs
`--ops`, and without it the check is unknown.
"""

# With a smaller share, even a perfect pipeline would make the steps less than 1.5 times as fast.
MIN_WAIT_SHARE = 0.3
# For each element. This is well above what Python takes to return an element that is ready.
MIN_WAIT_SECONDS = 0.002
# A shorter wait, over the whole run, is not worth changing the code for.
MIN_TOTAL_SECONDS = 0.3
# A busy machine stretches the handing over of a large batch to this, so shorter waits must add up to more.
SHORT_WAIT_SECONDS, MIN_TOTAL_OF_SHORT_WAITS = 0.005, 2.0
# Fewer slow elements than this are accidents, and no property of the pipeline.
MIN_SLOW = 4
# A loop that spends less than this on each element only reads the data, and has no step to keep waiting.
MIN_WORK_SECONDS = 0.0003
# A session times only some of its runs. If none of this many elements was timed, the wait cannot be seen.
MIN_UNTIMED_ELEMENTS = 100


def check(recording: Recording) -> Iterator[Finding]:
    hidden = any(op.op_type == "ReduceDataset" for _, used in recording.each(OpsUsed) for op in used.ops)
    if not (recording.has(Pipeline) or hidden):
        raise NotApplicable("the program read no tf.data pipeline of its own")
    for process, pipeline in recording.each(Pipeline):
        times = pipeline_times(process, pipeline)
        if times and (not pipeline.timed or pipeline.is_lower_bound):
            pipeline = _with_profiled_waits(pipeline, times)
        if _starves(pipeline):
            yield _finding(process, pipeline, times)
        hidden |= not (pipeline.elements or pipeline.exhausted) or _untimed(pipeline) or _partly_timed(pipeline)
    if hidden:
        raise Unknown("an iterator is read inside a graph, where only `tfdoctor run --ops` can time the wait")


def _with_profiled_waits(pipeline: Pipeline, times: PipelineTimes) -> Pipeline:
    waits = {"timed": times.steps, "slow": times.steps, "wait_seconds": times.wait_seconds}
    unprofiled = {"points": [], "longest_wait_seconds": 0.0, "is_lower_bound": 0}
    return replace(pipeline, elements=times.stands_for, step_seconds=times.wall_seconds, **waits, **unprofiled)


def _partly_timed(pipeline: Pipeline) -> bool:
    """Only the wait for its Python code was timed, and a stage after that is costly too."""
    last = next((stage for stage in reversed(pipeline.stages) if stage.weight >= HEAVY_OP_WEIGHT), None)
    return bool(pipeline.is_lower_bound and last and last.weight < PYTHON_OP_WEIGHT and last.name != "from_generator")


def _untimed(pipeline: Pipeline) -> bool:
    # The first two elements of each iterator are never timed.
    return not pipeline.timed and pipeline.elements >= max(MIN_UNTIMED_ELEMENTS, 2 * pipeline.iterators + 1)


def _starves(pipeline: Pipeline) -> bool:
    waits = lasting_waits(pipeline)
    # One long wait, such as for a shuffle buffer, is not enough.
    longest = 0 if waits.late else pipeline.longest_wait_seconds
    waiting, working = waits.wait_seconds - longest, waits.step_seconds - waits.wait_seconds
    is_short = waiting < SHORT_WAIT_SECONDS * waits.timed
    return (
        waits.timed >= MIN_TIMED
        and waits.slow >= MIN_SLOW
        and waiting >= MIN_WAIT_SHARE * (waiting + working)
        and waiting >= MIN_WAIT_SECONDS * waits.timed
        and working >= MIN_WORK_SECONDS * waits.timed
        and _total_wait(pipeline, waits) >= (MIN_TOTAL_OF_SHORT_WAITS if is_short else MIN_TOTAL_SECONDS)
    )


def _total_wait(pipeline: Pipeline, waits: Waits) -> float:
    return waits.wait_seconds / waits.timed * pipeline.elements


def _finding(process: Process, pipeline: Pipeline, times: PipelineTimes | None) -> Finding:
    waits, cores = lasting_waits(pipeline), cores_while_waiting(pipeline)
    share, wait = waits.share or 0, waits.wait_seconds / waits.timed
    loaded = process.last(TensorflowLoaded)
    cure = find_cure(
        pipeline, version_numbers(loaded.version if loaded else None), times.slowest.stage if times else None
    )
    stack = cure.stage.stack if cure.stage and cure.stage.stack else pipeline.stack
    facts = [Fact("each step", f"waits {duration(wait)} of {duration(waits.step_seconds / waits.timed)}, on average")]
    facts.append(cost(process, _total_wait(pipeline, waits), "of waiting"))
    if cores is not None:
        facts.append(Fact("meanwhile", f"the process uses {cores:.1f} CPUs"))
    if pipeline.stages:
        facts.append(Fact("stages", " > ".join(stage_names(pipeline))))
    if times and times.slowest.stage:
        slowest = f"{times.slowest.stage.name} takes {times.share(times.slowest):.0%} of the pipeline's time"
        facts.append(Fact("measured", slowest))
    return Finding(
        "note" if cure.is_last_resort else "warning",
        f"{f'the last {waits.timed:,} ' if waits.late else ''}steps spend {share:.0%} of their time waiting for data",
        fix=cure.text,
        snippet=cure.snippet,
        stack=stack,
        related=[Related(line, "reads the pipeline") for line in pipeline.stack[:1] if stack != pipeline.stack],
        evidence={
            "wait_share": round(share, 3),
            "per_step_wait_seconds": wait,
            "stages": stage_names(pipeline),
            "stage": cure.stage and cure.stage.name,
            "stage_basis": "measured" if times and times.slowest.stage else "predicted",
            "run_share": run_share(process, _total_wait(pipeline, waits)),
        },
        facts=facts,
        processes=[process.id],
        cost_seconds=_total_wait(pipeline, waits),
        effect=Effect(("dataset-in-loop",), "seconds", _total_wait(pipeline, waits)),
    )


RULE = Rule(
    name="input-bound",
    summary="steps spend much of their time waiting for data",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.PIPELINES,),
)
