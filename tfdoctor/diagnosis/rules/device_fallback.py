from collections.abc import Iterator
from dataclasses import dataclass, field

from ...recording.device_names import satisfies
from ...recording.events.base import Stack
from ...recording.events.devices import DevicesCreated
from ...recording.events.placement import MissingDevice, PlacementSkipped
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, UnitKind
from ..analysis.placed_ops import placed_ops
from ..catalog import NotApplicable, Rule, Unknown
from ..types import Fact, Finding, Related
from ..units import listing

EXPLANATION = """\
`with tf.device("/gpu:1")` is a request. With soft placement, which is the default in eager code
and `tf.function`, and which `allow_soft_placement=True` turns on for a session, a request for a
device that does not exist is no error: the work runs on another one, and nothing is printed.

If the device should be there, `tfdoctor devices` says why TensorFlow does not see it. Otherwise
choose from the devices that exist, or drop the request:

    gpus = tf.config.list_logical_devices("GPU")

`tf.config.set_soft_device_placement(False)` turns such a request into an error.
"""


@dataclass
class _Fallback:
    devices: list[str]
    stacks: list[Stack] = field(default_factory=list)
    ran_on: set[str] = field(default_factory=set)
    op_types: set[str] = field(default_factory=set)


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(DevicesCreated):
        raise NotApplicable("TensorFlow made no devices")
    for process in recording.processes:
        for requested, fallback in _fallbacks(process).items():
            yield _finding(process, requested, fallback)
    for process, skipped in recording.each(PlacementSkipped):
        lists = [made.devices for made in process.all(DevicesCreated)]
        for requested in skipped.requested:
            if not all(any(satisfies(device, requested) for device in devices) for devices in lists):
                raise Unknown(skipped.reason)


def _fallbacks(process: Process) -> dict[str, _Fallback]:
    fallbacks: dict[str, _Fallback] = {}
    for placed in placed_ops(process):
        if placed.ops.requested and placed.request_is_missing:
            fallback = fallbacks.setdefault(placed.ops.requested, _Fallback(placed.devices))
            fallback.stacks.append(placed.ops.request_stack or placed.ops.stack or placed.run_stack)
            fallback.ran_on.add(placed.ops.device)
            fallback.op_types.add(placed.ops.op_type)
    for scope in reversed(process.all(MissingDevice)):
        # The scope's own line is the request; an eager op inside it is not to blame.
        known = fallbacks.setdefault(scope.requested, _Fallback(scope.devices))
        eager = {placed.ops.stack for placed in placed_ops(process) if placed.kind_of_unit == UnitKind.EAGER}
        known.stacks = [scope.stack, *(stack for stack in known.stacks if stack not in eager)]
    return fallbacks


def _finding(process: Process, requested: str, fallback: _Fallback) -> Finding:
    stacks = [stack for stack in fallback.stacks if stack] or [()]
    others = dict.fromkeys(stack[0] for stack in stacks[1:] if stack[0] != stacks[0][0])
    ran_on = listing(sorted(fallback.ran_on))
    outcome = f"its work silently ran on {ran_on}" if ran_on else "the request for it is silently ignored"
    no_gpu = requested.startswith("GPU") and not any(name.startswith("GPU") for name in fallback.devices)
    facts = [Fact("devices", listing(fallback.devices, 9))]
    if fallback.op_types:
        facts.append(Fact("moved", listing(sorted(fallback.op_types))))
    return Finding(
        "warning",
        f"{requested} does not exist, and {outcome}",
        fix=(
            "run `tfdoctor devices` to see why TensorFlow has no GPU, or drop the request"
            if no_gpu
            else f"request one of the devices that exist: {listing(fallback.devices, 9)}"
        ),
        stack=stacks[0],
        related=[Related(line, f"asks for {requested} too") for line in list(others)[:3]],
        evidence={
            "requested": requested,
            "devices": fallback.devices,
            "ran_on": sorted(fallback.ran_on),
            "op_types": sorted(fallback.op_types),
        },
        facts=facts,
        processes=[process.id],
    )


RULE = Rule(
    name="device-fallback",
    summary="the requested device does not exist, and work silently ran elsewhere",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.PLACEMENT, Area.DEVICES, Area.SESSIONS, Area.FUNCTIONS),
)
