from collections.abc import Iterator

from ...recording.events.devices import Driver
from ...recording.events.timing import HeavyOps, StepCost
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..analysis.phases import cost, require_times, run_share
from ..catalog import Rule, Unknown
from ..types import Fact, Finding
from ..units import listing

EXPLANATION = """\
float16 is fast on a GPU with tensor cores. On a CPU, TensorFlow has to convert or emulate it for
many ops, so that `mixed_float16` there is slower than plain float32, often several times. Choose the
policy by the machine:

    if tf.config.list_physical_devices("GPU"):
        keras.mixed_precision.set_global_policy("mixed_float16")

Most cards compute float64 32 or 64 times more slowly than float32. It often comes in unasked, since
it is NumPy's default. Cast the inputs with `astype("float32")`.

The rule looks at convolutions and matrix products. It gives the time of the steps that have them,
which is the most that a cure can save. It leaves alone a type that is only stored, and float64 on a
CPU or on a card that is built for it, such as the V100, A100 and H100.
"""

# Steps that are a smaller part of the run are not what the user waits for.
MIN_SHARE = 0.1
# A faster step is mostly overhead, which no type changes.
MIN_STEP_SECONDS = 0.001
# The compute capabilities of the cards whose float64 is half as fast as their float32.
FAST_FLOAT64 = ("6.0", "7.0", "8.0", "9.0", "10.0")


def check(recording: Recording) -> Iterator[Finding]:
    capabilities = [card.capability for driver in recording.watched(Driver) for card in driver.cards]
    is_hidden = False
    for process, spent in require_times(recording):
        steps = {step.number: step for step in process.all(StepCost) if step.fastest_seconds >= MIN_STEP_SECONDS}
        for heavy in process.all(HeavyOps):
            alike = [one for one in process.all(HeavyOps) if one.stack[:1] == heavy.stack[:1]]
            seconds = sum(steps[one.step].seconds if one.step in steps else one.seconds for one in alike)
            if heavy is not alike[0] or spent.own_share(seconds) < MIN_SHARE:
                continue
            if heavy.on_gpu and not any(capabilities):
                is_hidden = True
            elif not (heavy.on_gpu and any(capability in FAST_FLOAT64 for capability in capabilities)):
                yield _finding(process, heavy, seconds)
    if is_hidden:
        raise Unknown("the work is in float64, and NVML does not say whether the card is built for that")


def _finding(process: Process, heavy: HeavyOps, seconds: float) -> Finding:
    device = "this GPU" if heavy.on_gpu else "a CPU"
    if heavy.setting is None:
        cure = 'use float32 here; NumPy\'s arrays need astype("float32")' if heavy.on_gpu else "use float32 here"
    elif heavy.on_gpu:
        cure = f"remove {heavy.setting}, so that Keras computes in float32"
    else:
        cure = f'call {heavy.setting} only if tf.config.list_physical_devices("GPU") finds a card'
    return Finding(
        "warning",
        f"the work is in {heavy.dtype}, which is slow on {device}",
        fix=cure,
        stack=heavy.stack,
        evidence={
            "dtype": heavy.dtype,
            "device": "GPU" if heavy.on_gpu else "CPU",
            "op_types": heavy.op_types,
            "affected_seconds": seconds,
            "run_share": run_share(process, seconds),
        },
        facts=[
            Fact("ops", listing(heavy.op_types)),
            cost(process, seconds, "in these ops" if heavy.step is None else "in the steps that have them"),
        ],
        processes=[process.id],
        cost_seconds=seconds,
    )


RULE = Rule(
    name="slow-dtype",
    summary="the work is in a type that is slow on its device",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.TIMING, Area.FUNCTIONS, Area.DEVICES),
)
