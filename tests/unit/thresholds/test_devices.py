"""Where the rules for GPUs and their memory draw their lines."""

import pytest

from tfdoctor.recording.events.devices import (
    Card,
    CudaDriver,
    DevicesCreated,
    Driver,
    GpuPoint,
    GpuProcess,
    GpuReading,
    GpuSeries,
    Machine,
    TensorflowBuild,
    TensorflowDevice,
    TensorflowDevices,
)
from tfdoctor.recording.events.process import OpFailure, StepPoint, Steps

from ...support.synthetic import MIB, at, judge, judge_launches, launch

WITH_GPU = DevicesCreated(devices=["CPU:0", "GPU:0"])


@pytest.mark.parametrize(
    ("in_use", "found"),
    [
        (lambda step: step * MIB, True),
        (lambda step: step * MIB + step % 7 * 50 * MIB, True),
        (lambda step: step * 1000, False),
        (lambda step: min(step, 50) * MIB, False),
        (lambda step: step % 10 * 50 * MIB, False),
        (lambda step: 500 * MIB * (step > 60), False),
    ],
    ids=["leak", "leak under a sawtooth", "trifle", "cache", "sawtooth", "one jump"],
)
def test_what_counts_as_growth(in_use, found):
    answer = judge(
        WITH_GPU,
        GpuReading(device="GPU:0", moment="exit", allocator_bytes=0),
        GpuSeries(device="GPU:0", points=[GpuPoint(step, in_use(step), None) for step in range(101)]),
        Steps(unit="function call", count=100, points=[StepPoint(step, step) for step in range(1, 101)]),
    )
    assert answer.alarms == ["gpu-memory-growth"] * found


@pytest.mark.parametrize(
    ("held", "peak", "others", "severities"),
    [(900, 10, [], ["note"]), (900, 10, [GpuProcess(7, 50)], ["warning"]), (900, 300, [], []), (300, 10, [], [])],
)
def test_what_counts_as_preallocation(held, peak, others, severities):
    reading = GpuReading(
        device="GPU:0", moment="exit", allocator_bytes=0, process_bytes=held, card_total_bytes=1000, others=others
    )
    answer = judge(WITH_GPU, reading, GpuSeries(device="GPU:0", allocator_peak_bytes=peak))
    assert [finding["severity"] for finding in answer.findings("gpu-memory-preallocated")] == severities


@pytest.mark.parametrize(
    ("message", "used", "found"),
    [
        ("OOM when allocating tensor with shape[8,8] and type float by allocator GPU_0_bfc", 10, True),
        ("OOM when allocating tensor with shape[8,8] and type float by allocator cpu", 99, False),
        ("Failed copying input tensor: Dst tensor is not initialized.", 10, True),
        ("Failed to get convolution algorithm.", 99, True),
        ("Failed to get convolution algorithm.", 10, False),
    ],
)
def test_the_disguises_of_a_failed_allocation(message, used, found):
    reading = GpuReading(device="GPU:0", moment="failure", stack=at(4), card_used_bytes=used, card_total_bytes=100)
    answer = judge(WITH_GPU, OpFailure(error="InternalError", message=message, stack=at(4)), reading)
    assert answer.alarms == ["gpu-out-of-memory"] * found


@pytest.mark.parametrize(
    ("machine", "version", "expected"),
    [
        (Machine(system="Windows"), "2.15.0", ["unsupported-platform", "no-driver"]),
        (Machine(system="Windows"), "2.10.0", ["cpu-build", "no-driver"]),
        (Machine(system="Darwin"), "2.15.0", ["unsupported-platform"]),
        (Machine(system="Linux", container=True), "2.15.0", ["cpu-build", "no-driver", "container-without-gpu"]),
    ],
)
def test_the_causes_that_cannot_be_staged(machine, version, expected):
    found = [
        machine,
        Driver(error="LibraryNotFound"),
        CudaDriver(loaded=False),
        TensorflowBuild(version=version, cuda_build=False),
        TensorflowDevices(devices=[TensorflowDevice(device="CPU:0")]),
    ]
    answer = judge_launches(launch(watcher=found, subject="devices"))
    assert answer.finding("gpu-not-visible")["evidence"]["causes"] == expected


def test_a_plug_in_device_is_listed_beside_a_card_that_tensorflow_does_not_see():
    devices = [TensorflowDevice(device="CPU:0"), TensorflowDevice(device="XPU:0", name="Other")]
    found = [Driver(cards=[Card(index=0, name="Card")]), TensorflowDevices(devices=devices)]
    rows = judge_launches(launch(watcher=found, subject="devices")).rows("devices")
    assert [(row["name"], row["seen_by_tensorflow"]) for row in rows[1:]] == [("Other", True), ("Card", False)]
