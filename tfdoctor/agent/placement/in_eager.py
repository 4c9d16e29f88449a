"""Records where the sampled eager ops ran, and which of them send data to the host and back."""

from __future__ import annotations

from time import perf_counter
from typing import Any, Callable, Iterator

from ...recording import protos
from ...recording.counters import Counters
from ...recording.device_names import is_host, local_request, satisfies, short_device
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.disguise import from_template
from ..core.eager_time import EagerTime
from ..core.observer import Observer, Signal
from ..core.steps import STEP_MEASURED, StepCounters
from ..devices.creation import DeviceCreation
from .eager_sampling import EagerSampling
from .op_usage import Attributes, OpUsage
from .recorder import Placements

# An eager op has been sampled. Listeners get its type, its inputs and outputs, the ops it stands for, and its seconds.
EAGER_OP_SAMPLED = Signal(Area.PLACEMENT)

# The gap between two samples of an op type is its count so far, divided by this.
# With a GPU the gaps are smaller, because each sample is also a chance to read its memory.
THINNING, THINNING_WITH_GPU = 8, 24
# There is one for each op type, device and dtype. A large model has one or two hundred.
MAX_RECORDS = 600
# After an op that copied from a GPU, this many ops are sampled to see whether its result goes back.
FOLLOWED_OPS = 8
# That is done only in its first runs. Otherwise a loop with such an op would never be skipped.
MAX_FOLLOWED_RUNS = 1_000
# Distinct names given to tf.device. Only a large cluster has more.
MAX_SCOPES = 200

# Keras enters several scopes at each batch, so one that has been seen goes straight to the original.
_KNOWN_SCOPE = """\
$device = getattr({first}, $attribute, "")
if $device is None or ($device.__class__ is str and $device in $ops.scopes):
    return $original({arguments})
return $observed({arguments})
"""


class EagerOps(Observer):
    area = Area.PLACEMENT
    # The hooks are bound to it.
    inherited = ("_sampling",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._devices = agent.get(DeviceCreation)
        self._steps = agent.get(StepCounters)
        self._usage = agent.get(OpUsage)
        self._placements = agent.get(Placements)
        self._sampling = EagerSampling(agent.imports, agent.get(EagerTime))
        self._records: dict[object, Counters] = {}
        self.scopes: set[object] = set()
        self._on_host: dict[int, tuple[Counters, int]] = {}
        self._following = 0

    def start(self) -> None:
        hooks = self.agent.hooks
        hooks.replace(self.area, internals.EAGER_OP, lambda original: self._sampled(original, None))
        hooks.replace(self.area, internals.EAGER_OP_FALLBACK, lambda original: self._sampled(original, 2))
        hooks.replace(self.area, internals.DEVICE_SCOPE, self._watch_scopes)

    def forked(self) -> None:
        self._sampling.reset()

    def _sampled(self, original: Callable[..., Any], position: int | None) -> Callable[..., Any]:
        sample = self.agent.hooks.wrap(self.area, original, self._sampling_op, self._sampled_op)
        return self._sampling.wrap(original, sample, position)

    def _sampling_op(self, *args: Any) -> tuple[str, tuple[Any, ...], float] | None:
        key, arguments = internals.eager_op_call(args)
        op_type = _text(key)
        if op_type.startswith("__"):
            # A function call, which is observed elsewhere.
            self._sampling.ignore(key)
            return None
        # The garbage collector runs these, whatever the script does.
        if not op_type.startswith(("Destroy", "Delete")):
            self.agent.announce_use(f"runs the eager op {op_type}")
        return key, arguments, perf_counter()

    def _sampled_op(self, token: tuple[str, tuple[Any, ...], float], result: Any) -> None:
        key, arguments, started = token
        op_type, seconds = _text(key), perf_counter() - started
        thinning = THINNING_WITH_GPU if self._devices.has_gpu else THINNING
        calls = self._sampling.advance(key, None if self._following else thinning)
        self._following = max(self._following - 1, 0)
        self._steps.count_eager(calls)
        if op_type.startswith("Collective"):
            self._steps.inside_seconds += seconds * calls
        inputs, outputs = list(_tensors(arguments)), list(_tensors([result]))
        device = short_device((outputs or inputs)[0].device) if outputs or inputs else None
        if device is not None:
            self._place(op_type, device, inputs, outputs, arguments, calls)
        self.agent.publish(EAGER_OP_SAMPLED, op_type, inputs, outputs, calls, seconds)
        self.agent.publish(STEP_MEASURED)

    def _place(
        self, op_type: str, device: str, inputs: list[Any], outputs: list[Any], arguments: Any, calls: int
    ) -> None:
        elsewhere = [tensor for tensor in inputs if _is_copied(tensor, device)] if self._devices.has_gpu else []
        requested = local_request(internals.eager_context().device_name)
        from_gpu = is_host(device) and any(not is_host(_holder(tensor)) for tensor in elsewhere)
        moved = requested is not None and not satisfies(device, requested)
        site = self.sites.here() if from_gpu or moved or self._placements.logging else ()
        key = (op_type, device, requested, site[:1], from_gpu, *(tensor.dtype for tensor in inputs[:3]))
        record = self._records.get(key)
        if record is None:
            if len(self._records) >= MAX_RECORDS:
                self._placements.skip(f"only the first {MAX_RECORDS} kinds of eager op were captured", [requested])
                return
            fields = {
                "op_type": op_type,
                "device": device,
                "requested": requested,
                "attributes": _attributes(op_type, arguments),
                "colocated": any(tensor.dtype.name == "resource" for tensor in inputs),
                "input_bytes": internals.static_bytes(inputs),
                "stack": self.stack(site) if from_gpu or moved else [],
            }
            record = self._records[key] = self._record(fields, elsewhere)
            self._placements.log("eager", [(op_type, fields, site)])
        record.runs += calls
        self._follow(record if from_gpu else None, calls, device, inputs, outputs)

    def _record(self, fields: dict[str, Any], copied: list[Any]) -> Counters:
        self._usage.note([(fields["op_type"], fields["attributes"])])
        return self.writer.counters(
            "eager-placement",
            ("runs", "round_trips"),
            ops=fields,
            devices=self._devices.eager_devices,
            copied_from=_holder(copied[0]) if copied else None,
            copied_bytes=internals.static_bytes(copied) if copied else None,
        )

    def _follow(
        self, from_gpu: Counters | None, calls: int, device: str, inputs: list[Any], outputs: list[Any]
    ) -> None:
        """Count a round trip when a result that was computed on the host from GPU data goes to a GPU op."""
        origins = [self._on_host.pop(key) for key in map(internals.tensor_id, inputs) if key in self._on_host]
        if not is_host(device):
            for record, weight in origins:
                record.round_trips += weight
        elif from_gpu is not None or origins:
            self._on_host.clear()
            self._on_host.update(
                {internals.tensor_id(tensor): (from_gpu, calls) if from_gpu else origins[0] for tensor in outputs}
            )
            if from_gpu is not None and from_gpu.runs < MAX_FOLLOWED_RUNS:
                self._following = FOLLOWED_OPS
                self._sampling.sample_next_ops()

    def _watch_scopes(self, original: Callable[..., Any]) -> Callable[..., Any]:
        observed = self.agent.hooks.wrap(self.area, original, self._entering_scope, self._entered_scope)
        return from_template(_KNOWN_SCOPE, original, ops=self, attribute=internals.SCOPE_DEVICE, observed=observed)

    def _entering_scope(self, scope: Any) -> tuple[Any, str] | None:
        name = getattr(scope, internals.SCOPE_DEVICE)
        if not isinstance(name, str):
            return None
        if len(self.scopes) >= MAX_SCOPES:
            self._placements.skip(f"only the first {MAX_SCOPES} names given to tf.device were checked", [name])
            return None
        return scope, name

    def _entered_scope(self, token: tuple[Any, str], _: None) -> None:
        scope, name = token
        self.scopes.add(name)
        self._sampling.sample_next_ops()
        requested, devices = local_request(name), self._devices.eager_devices
        # XLA's and a strategy's composite devices are in no list.
        if not devices or not requested or not requested.startswith(("CPU", "GPU", "TPU")):
            return
        if not any(satisfies(device, requested) for device in devices) and internals.places_softly(scope):
            self.writer.event("missing-device", requested=requested, devices=devices, stack=self.stack())


def _text(op_type: str | bytes) -> str:
    """The fallback path names its ops in bytes."""
    return op_type.decode() if isinstance(op_type, bytes) else op_type


def _tensors(values: Any) -> Iterator[Any]:
    eager_tensor = internals.eager_tensor_type()
    for value in values:
        # Only the first few of a list, which may be a million Python numbers.
        for item in value[:16] if isinstance(value, (list, tuple)) else (value,):
            if type(item) is eager_tensor:
                yield item


def _is_copied(tensor: Any, device: str) -> bool:
    """Handles and int32 tensors stay in host memory, whichever device they are said to be on."""
    return _holder(tensor) != device and (is_host(device) or tensor.dtype.name not in ("resource", "variant", "int32"))


def _holder(tensor: Any) -> str:
    return short_device(tensor.backing_device) or ""


def _attributes(op_type: str, arguments: tuple[Any, ...]) -> Attributes:
    """The type attributes: those passed by name, and those that the inputs imply."""
    definition = internals.op_definition(op_type)
    if definition is None:
        return {}
    attributes = {}
    eager_tensor = internals.eager_tensor_type()
    for declared, value in zip(definition.input_arg, arguments):
        first = value[0] if isinstance(value, (list, tuple)) and value else value
        if declared.type_attr and type(first) is eager_tensor:
            attributes[declared.type_attr] = [protos.dtype_name(first.dtype.as_datatype_enum)]
        # The fallback path flattens lists, so later positions no longer match.
        if declared.number_attr or declared.type_list_attr:
            break
    type_names = {attribute.name for attribute in definition.attr if attribute.type == "type"}
    for name, value in zip(arguments, arguments[1:]):
        number = getattr(value, "as_datatype_enum", value) if isinstance(name, str) and name in type_names else None
        if isinstance(number, int):
            attributes[name] = [protos.dtype_name(number)]
    return dict(sorted(attributes.items()))
