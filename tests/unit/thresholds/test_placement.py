"""Where the rules for placement draw their lines."""

import pytest

from tfdoctor.recording.events.devices import DevicesCreated
from tfdoctor.recording.events.placement import PlacedOps, Placement

from ...support.synthetic import at, judge


@pytest.mark.parametrize(
    ("changes", "runs", "found"),
    [
        ({}, 10, True),
        ({}, 9, False),
        ({"input_bytes": 16}, 99, False),
        ({"round_trip": False}, 99, False),
        ({"round_trip": False, "requested": "GPU:0"}, 1, True),
        ({"op_type": "Tanh", "requested": "CPU:0"}, 99, False),
        ({"op_type": "HistogramSummary", "requested": "GPU:0"}, 99, False),
    ],
    ids=["hot", "cold", "tiny", "one way", "pinned", "by choice", "summary"],
)
def test_when_a_host_op_is_worth_a_warning(changes, runs, found):
    fields = {"op_type": "Mod", "attributes": {"T": ["float32"]}, "round_trip": True, "stack": at(5), **changes}
    devices = ["CPU:0", "GPU:0"]
    unit = Placement(
        unit="f", kind_of_unit="function", devices=devices, runs=runs, ops=[PlacedOps(device="CPU:0", **fields)]
    )
    assert judge(DevicesCreated(devices=devices), unit).alarms == ["cpu-only-op"] * found
