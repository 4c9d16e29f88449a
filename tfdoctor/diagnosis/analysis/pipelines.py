"""An input pipeline's stages in words."""

from ...recording.events.pipelines import Pipeline


def stage_names(pipeline: Pipeline) -> list[str]:
    return [f"parallel {stage.name}" if stage.parallel else stage.name for stage in pipeline.stages]


def wait_share(pipeline: Pipeline) -> float | None:
    return min(pipeline.wait_seconds / pipeline.step_seconds, 1) if pipeline.step_seconds else None
