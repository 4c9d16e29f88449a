"""The workers of a job: the processes that have a task, or else the busiest of each recording."""

from dataclasses import dataclass

from ...recording.events.process import Steps, Task, TensorflowLoaded
from ...recording.model import Process, Recording
from ..catalog import NotApplicable
from ..units import file_name


@dataclass(frozen=True)
class Worker:
    name: str
    process: Process

    @property
    def trains(self) -> bool:
        return not self.name.startswith(("ps:", "evaluator:"))


def workers_of(recording: Recording) -> list[Worker]:
    """Raises NotApplicable unless there are several."""
    workers: dict[tuple[int, str], Worker] = {}
    loaded = [process for process in recording.processes if process.last(TensorflowLoaded)]
    with_tasks = {id(process.launch) for process in loaded if process.last(Task)}
    for process in sorted(loaded, key=lambda one: -sum(steps.count for steps in one.all(Steps))):
        task, launch = process.last(Task), process.launch
        if task or id(launch) not in with_tasks:
            name = task.name if task else file_name(launch.folder or "") or f"process {process.id}"
            workers.setdefault((id(launch), name), Worker(name, process))
    if len(workers) < 2:
        raise NotApplicable("there is only one worker")
    return sorted(workers.values(), key=lambda worker: worker.process.id)
