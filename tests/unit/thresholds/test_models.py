"""Where the rules for Keras models draw their lines."""

import pytest

from tfdoctor.recording.events.models import ModelPoint, ModelSite, PredictSite

from ...support.synthetic import at, judge, memory


@pytest.mark.parametrize(
    ("site", "mebibytes_at", "found"),
    [
        ({"models": 8, "uses": 16, "distinct": 1}, lambda _: 300, True),
        ({"models": 7, "uses": 7, "distinct": 1}, lambda _: 300, False),
        ({"models": 9, "uses": 90, "distinct": 1}, lambda _: 300, False),
        ({"models": 9, "uses": 9, "distinct": 9}, lambda _: 300, False),
        ({"models": 5, "trained": 5}, lambda time: 300 + 33 * time, True),
        ({"models": 5, "trained": 5}, lambda time: 300 + 9 * time, False),
        ({"models": 9, "trained": 9, "revisited": 8}, lambda time: 300 + 33 * time, False),
        ({"models": 10, "trained": 10}, lambda time: 300 + 60 * (time % 3), False),
    ],
    ids=["rebuilt", "few", "well used", "checkpoints", "leak", "small folds", "ensemble", "sawtooth"],
)
def test_model_churn(site, mebibytes_at, found):
    points = [ModelPoint(model, model) for model in range(1, site["models"] + 1)]
    answer = judge(ModelSite(stack=at(3), points=points, **site), watcher=memory(mebibytes_at, site["models"]))
    assert answer.alarms == ["model-churn"] * found


@pytest.mark.parametrize(("calls", "span", "found"), [(14, 1, True), (13, 1, False), (50, 60, False)])
def test_predict_in_loop(calls, span, found):
    site = PredictSite(stack=at(3), calls=calls, small_calls=calls, overhead_seconds=0.06 * calls, span_seconds=span)
    assert judge(site).alarms == ["predict-in-loop"] * found
