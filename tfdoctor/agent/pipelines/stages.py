"""Notes each stage of a tf.data pipeline as it is built: its name, its line, and whether it is parallel."""

from __future__ import annotations

import re
from typing import Any

from ...recording.thresholds import HEAVY_OP_WEIGHT, PYTHON_OP_WEIGHT
from ...recording.vocabulary import Area
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..core.weak_state import WeakState

# A pipeline that is extended in a loop has no limit on its stages. Only the last ones are listed.
MAX_LISTED = 24
# Each call of these builds one dataset, so two in a row are two stages.
_REPEATABLE = ("map", "shuffle", "batch", "repeat", "take", "skip", "filter", "prefetch", "cache")
_HEAVY_OPS = re.compile("Decode|ReadFile|Parse|Resize|Dataset|FFT|Spectrogram|Conv|MatMul|ImageProjective")


class StageState:
    def __init__(self, name: str, site: Frames, inputs: list[StageState], dataset: Any, by_keras: bool) -> None:
        self.name = name
        self.site = site
        self.by_keras = by_keras
        self.calls: int = internals.parallel_calls(dataset)
        self.workers = internals.py_dataset_workers() if by_keras and name == "from_generator" else {}
        self.weight = 0 if by_keras else sum(map(_weight, internals.mapped_op_types(dataset)))
        calls_python = name == "from_generator" or self.weight >= PYTHON_OP_WEIGHT
        self.python_tokens = internals.python_tokens(dataset) if calls_python else []
        # Read only behind Python code, since it costs as much as the rest.
        is_counted = name.endswith(("batch", "shuffle")) and any(stage.calls_python for stage in inputs)
        self.size = internals.stage_size(dataset) if is_counted else None
        self.calls_python: bool = calls_python or any(stage.calls_python for stage in inputs)
        # One call can build several datasets.
        if len(inputs) == 1 and (inputs[0].name, inputs[0].site) == (name, site) and name not in _REPEATABLE:
            self.calls, inputs = inputs[0].calls if self.calls == 1 else self.calls, inputs[0].inputs
        self.inputs: list[StageState] = inputs
        self.depth: int = 1 + max((stage.depth for stage in inputs), default=0)
        self.generates: bool = "generator" in name.lower() or any(stage.generates for stage in inputs)
        self.only_keras: bool = by_keras and all(stage.only_keras for stage in inputs)
        self.iterated = False

    def lineage(self) -> list[StageState]:
        """The nearest stages that feed this one, sources first."""
        found: list[StageState] = []
        pending = [self]
        while pending and len(found) < MAX_LISTED:
            stage = pending.pop()
            if stage not in found:
                found.append(stage)
                pending += stage.inputs
        return found[::-1]


class Stages(Observer):
    area = Area.PIPELINES
    inherited = ("_stages",)

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._stages: WeakState[StageState] = WeakState()

    def start(self) -> None:
        self.hook(internals.DATASET_INIT, self._building)

    def of(self, dataset: Any, depth: int = 0) -> StageState:
        """A dataset from before the agent came is described now, without its line."""
        dataset = internals.unwrapped_dataset(dataset)
        stage = self._stages.get(dataset)
        if stage is None:
            inputs = (
                [self.of(one, depth + 1) for one in internals.dataset_inputs(dataset)] if depth < MAX_LISTED else []
            )
            stage = self._stages.put(dataset, StageState(_name_by_class(dataset), (), inputs, dataset, False))
        return stage

    def describe(self, last: StageState) -> list[dict[str, object]]:
        return [
            {
                "name": stage.name,
                "parallel": stage.calls != 1,
                "calls": stage.calls,
                "weight": stage.weight,
                "by_keras": stage.by_keras,
                "stack": self.stack(stage.site[:2]),
                **stage.workers,
            }
            for stage in last.lineage()
        ]

    def _building(self, dataset: Any, *_: Any, **__: Any) -> None:
        if internals.unwrapped_dataset(dataset) is not dataset:
            return
        method, by_keras = internals.dataset_builder()
        inputs = [self.of(one) for one in internals.dataset_inputs(dataset)]
        site = () if by_keras else self.sites.here()
        self._stages.put(dataset, StageState(method or _name_by_class(dataset), site, inputs, dataset, by_keras))


def _name_by_class(dataset: Any) -> str:
    name = re.sub(r"^_|^_?Parallel|Dataset(V\d)?$", "", type(dataset).__name__)
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _weight(op_type: str) -> int:
    return PYTHON_OP_WEIGHT if "PyFunc" in op_type else HEAVY_OP_WEIGHT if _HEAVY_OPS.search(op_type) else 1
