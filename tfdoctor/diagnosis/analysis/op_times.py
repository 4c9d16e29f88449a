"""What `run --ops` has measured: the times of ops, of the loops of map_fn, and of tf.data stages."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ...recording.events.ops import OpTimes
from ...recording.events.pipelines import Pipeline, Stage
from ...recording.model import Process

# TensorFlow's name for the iterator of each stage, where that is not the stage's own in other case.
_ITERATORS = {
    "from_tensor_slices": "tensorslice",
    "from_tensors": "tensor",
    "from_generator": "flatmap",
    "list_files": "shuffle",
    "enumerate": "zip",
    "bucket_by_sequence_length": "groupbywindow",
}
_DECORATION = re.compile(r"^(Parallel|Forever|Finite|Memory|File(?=Cache))|(Impl|V\d|Dataset)+$")


@dataclass(frozen=True)
class StageTime:
    name: str
    # The stage that it runs. None for one that TensorFlow has added.
    stage: Stage | None
    seconds: float


@dataclass(frozen=True)
class PipelineTimes:
    """Over the steps that were profiled. A stage that runs in threads has the time for which it was waited for."""

    steps: int
    stands_for: int
    wall_seconds: float
    wait_seconds: float
    stages: list[StageTime]

    @property
    def slowest(self) -> StageTime:
        return max(self.stages, key=lambda one: one.seconds)

    def share(self, one: StageTime) -> float:
        return one.seconds / (sum(other.seconds for other in self.stages) or 1)


def loop_share(process: Process, scope: str) -> float | None:
    """The share of its steps that a loop of map_fn took."""
    seconds = steps = 0.0
    for times in process.all(OpTimes):
        if own := [loop.seconds for loop in times.loops if f"/{loop.name}".endswith(f"/{scope}")]:
            seconds, steps = seconds + sum(own), steps + times.step_seconds
    return min(seconds / steps, 1) if steps else None


def pipeline_times(process: Process, pipeline: Pipeline) -> PipelineTimes | None:
    """Of pipelines with the same stages, the first that was read is taken to be the one that was profiled."""
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    windows = []
    for times in process.all(OpTimes):
        chains = {tuple(stage.name.split("::")[1:]): stage.seconds for stage in times.stages}
        # What a flat_map or an interleave reads from, such as "FlatMap[0]::Generator", is part of that stage.
        chains = {
            chain: seconds
            for chain, seconds in chains.items()
            if not any("[" in name for name in chain[:-1] if "Zip" not in name)
        }
        own = {chain: seconds for chain, seconds in chains.items() if _reader(process, chain, chains) is pipeline}
        windows += [times] * bool(own)
        for chain, seconds in own.items():
            totals[chain] += seconds
    if not totals:
        return None
    longest = max(totals, key=len)
    matched = _match(longest, pipeline.stages)
    stages = []
    for depth in range(len(longest), 0, -1):
        chain = longest[:depth]
        before = sum(
            seconds
            for other, seconds in totals.items()
            if len(other) == depth + 1 and _plain(other[:-1]) == _plain(chain)
        )
        stages.append(StageTime(chain[-1], matched.get(depth - 1), max(totals.get(chain, 0) - before, 0)))
    steps, stands_for = sum(one.steps for one in windows), sum(one.stands_for for one in windows)
    wall = sum(one.wall_seconds for one in windows)
    return PipelineTimes(steps, stands_for, wall, min(totals.get(longest[:1], 0), wall), stages)


def _plain(chain: tuple[str, ...]) -> list[str]:
    return [name.partition("[")[0] for name in chain]


def _reader(process: Process, chain: tuple[str, ...], chains: dict[tuple[str, ...], float]) -> Pipeline | None:
    """The pipeline that this iterator belongs to, if any has most of the stages that were seen."""
    whole = max((other for other in chains if _plain(other[: len(chain)]) == _plain(chain)), key=len)
    best = max(process.all(Pipeline), key=lambda pipeline: len(_match(whole, pipeline.stages)), default=None)
    own = [name for name in whole if name not in ("Root", "Prefetch")]
    return best if best and len(_match(whole, best.stages)) >= len(own) / 2 else None


def _match(chain: tuple[str, ...], stages: list[Stage]) -> dict[int, Stage]:
    """For the positions in a chain of iterators, which begins at the reader, the stage behind each."""
    matched, left = {}, list(stages)
    for position in reversed(range(len(chain))):
        # Fused stages, such as MapAndBatch, count as the first.
        name = _DECORATION.sub("", _plain(chain)[position]).partition("And")[0].lower()
        kinds = [
            _ITERATORS.get(stage.name, stage.name.replace("_", "").lower().removesuffix("dataset")) for stage in left
        ]
        # A generator is a flat_map over a map, which no stage of the program's stands for.
        if name in kinds and "from_generator" not in [stage.name for stage in left[: kinds.index(name)]]:
            matched[position], left = left[kinds.index(name)], left[kinds.index(name) + 1 :]
    return matched
