from collections.abc import Iterator

from ...recording.events.pipelines import Pipeline, PipelineRebuilt
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..analysis import footprints
from ..analysis.pipelines import stage_names
from ..analysis.steps import main_steps
from ..catalog import NotApplicable, Rule
from ..types import Fact, Finding, Related
from ..units import count, duration

EXPLANATION = """\
A pipeline is cheap to read and costly to start: each new iterator optimises the stages, starts its
threads and fills its shuffle buffer. `next(iter(dataset))` in a step pays that for one element, and
with a fixed seed returns the same element every time. `dataset = dataset.shuffle(...)` in a loop
adds one more stage in each round, so every round is slower than the last.

Build the pipeline and its iterator once:

    batches = iter(dataset.shuffle(1000).repeat().batch(32))
    for step in range(steps):
        learn(next(batches))

A new pipeline for each epoch, or for each file of several batches, is fine. So is a look at one
batch now and then. In a session's graph the same mistake is reported as `graph-growth`.
"""

# Starting a pipeline takes milliseconds, so fewer starts than this cost nothing that matters.
MIN_ITERATORS = 20
# An iterator that gives more elements than this is reading a file or an epoch, and is worth its start.
MAX_ELEMENTS_EACH = 3
# With fewer iterators than this for each step, they are previews between long periods of real work.
MIN_SHARE_OF_STEPS = 0.1
# A program may add a few stages on purpose, such as augmentation in later epochs. This many means a loop.
MIN_ADDED_STAGES = 8


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(Pipeline):
        raise NotApplicable("the program read no tf.data pipeline of its own")
    for process, pipeline in recording.each(Pipeline):
        added = pipeline.last_depth - pipeline.first_depth
        extended = added >= MIN_ADDED_STAGES and pipeline.rebuilt >= MIN_ADDED_STAGES
        if extended or _restarts_at_every_step(process, pipeline):
            yield _finding(process, pipeline, extended)


def _restarts_at_every_step(process: Process, pipeline: Pipeline) -> bool:
    steps, iterators = main_steps(process), pipeline.iterators
    # A small dataset that is read to its end in each epoch has to be restarted.
    abandoned = pipeline.exhausted < iterators / 2 and not pipeline.by_keras
    needless = abandoned or (pipeline.rebuilt >= iterators / 2 and pipeline.elements < 2 * iterators)
    return (
        iterators >= max(MIN_ITERATORS, MIN_SHARE_OF_STEPS * steps.count if steps else 0)
        and iterators / 2 <= pipeline.elements <= MAX_ELEMENTS_EACH * iterators
        and needless
    )


def _finding(process: Process, pipeline: Pipeline, extended: bool) -> Finding:
    rebuilt = next((one for one in process.all(PipelineRebuilt) if one.number == pipeline.number), None)
    stack = rebuilt.stack if rebuilt and rebuilt.stack else pipeline.stack
    each = count(pipeline.elements / pipeline.iterators, "element")
    if extended:
        title = f"the pipeline is extended in a loop, from {pipeline.first_depth} to {pipeline.last_depth} stages"
        fix = "build the stages once, before the loop; shuffle() reshuffles in each epoch by itself"
    else:
        title = f"the pipeline is {'rebuilt' if rebuilt else 'restarted'} {pipeline.iterators:,} times, for {each} each"
        fix = "build it once with repeat(), call iter() on it before the loop, and call next() in each step"
    return Finding(
        "warning",
        title,
        fix=fix,
        stack=stack,
        related=[Related(line, "starts reading it") for line in pipeline.stack[:1] if line != stack[0]],
        evidence={
            "iterators": pipeline.iterators,
            "elements": pipeline.elements,
            "added_stages": pipeline.last_depth - pipeline.first_depth,
            "lost_seconds": pipeline.setup_seconds,
        },
        facts=[
            Fact("stages", " > ".join(stage_names(pipeline))),
            Fact("cost", f"{duration(pipeline.setup_seconds)} in starting {count(pipeline.iterators, 'iterator')}"),
        ],
        processes=[process.id],
        cost_seconds=pipeline.setup_seconds,
        explains={
            "bytes": footprints.of_iterators(process, pipeline.iterators),
            # Each added stage also slows every element.
            "seconds": pipeline.setup_seconds + (pipeline.wait_seconds if extended else 0),
        },
    )


RULE = Rule(
    name="dataset-in-loop",
    summary="a pipeline is rebuilt or extended at every step",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.PIPELINES,),
)
