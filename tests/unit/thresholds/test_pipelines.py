"""Where the rules for input pipelines draw their lines."""

import pytest

from tfdoctor.recording.events.pipelines import Pipeline, Stage

from ...support.synthetic import at, judge


def pipeline(wait=0.05, step=0.06, slow=100, stages=None, elements=101):
    stages = stages or [Stage(name="map", weight=5, stack=at(2)), Stage(name="map", weight=100, stack=at(3))]
    times = {"wait_seconds": 100 * wait, "step_seconds": 100 * step}
    return Pipeline(number=1, stages=stages, iterators=1, elements=elements, timed=100, slow=slow, **times)


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({}, True),
        ({"step": 0.2}, False),
        ({"step": 0.05}, False),
        ({"slow": 1}, False),
        ({"wait": 0.001, "step": 0.002}, False),
        ({"wait": 0.004, "step": 0.008, "elements": 400}, False),
        ({"wait": 0.004, "step": 0.008, "elements": 600}, True),
    ],
    ids=["starved", "busy", "only reads", "one stall", "tiny steps", "a few short waits", "many short waits"],
)
def test_input_bound(fields, found):
    assert [one["location"]["line"] for one in judge(pipeline(**fields)).findings("input-bound")] == [3] * found


def test_a_pipeline_with_nothing_left_to_add_gives_a_note():
    stages = [Stage(name="map", weight=1000, parallel=True), Stage(name="map", weight=3), Stage(name="prefetch")]
    assert judge(pipeline(stages=stages)).finding("input-bound")["severity"] == "note"
