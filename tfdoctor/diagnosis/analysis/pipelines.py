"""An input pipeline's stages in words, and how long the steps wait for it."""

from dataclasses import dataclass

from ...recording.events.pipelines import Pipeline

# With fewer timed elements than this, one slow element would decide the average.
MIN_TIMED = 8
# The first pass over a cache() fills it. What comes after this share of the elements shows the later passes.
FILLING_SHARE = 2 / 3


@dataclass(frozen=True)
class Waits:
    timed: int
    slow: int
    wait_seconds: float
    step_seconds: float
    # These are only the last of the timed elements, since the earlier ones may have filled a cache.
    late: bool = False

    @property
    def share(self) -> float | None:
        return min(self.wait_seconds / self.step_seconds, 1) if self.step_seconds else None


def stage_names(pipeline: Pipeline) -> list[str]:
    return [f"parallel {stage.name}" if stage.parallel else stage.name for stage in pipeline.stages]


def has_cache(pipeline: Pipeline) -> bool:
    return any(stage.name == "cache" for stage in pipeline.stages)


def lasting_waits(pipeline: Pipeline) -> Waits:
    latest = min(FILLING_SHARE * pipeline.timed, pipeline.timed - MIN_TIMED)
    before = next((point for point in reversed(pipeline.points) if point.timed <= latest), None)
    if before is None or not has_cache(pipeline):
        return Waits(pipeline.timed, pipeline.slow, pipeline.wait_seconds, pipeline.step_seconds)
    return Waits(
        pipeline.timed - before.timed,
        pipeline.slow - before.slow,
        pipeline.wait_seconds - before.wait_seconds,
        pipeline.step_seconds - before.step_seconds,
        late=True,
    )
