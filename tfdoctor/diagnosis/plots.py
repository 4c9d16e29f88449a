"""What a report can draw: curves and phases over the seconds since the start, and the sampled stacks."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from ..recording.events.devices import GpuSeries
from ..recording.events.process import Task
from ..recording.events.sessions import Graph, SessionCloses
from ..recording.events.timing import Phases
from ..recording.model import Process, Recording
from .analysis.phases import timed_processes
from .analysis.stacks import sampled_stacks
from .analysis.steps import main_steps
from .types import Curve, Plot, Profile, Timeline

# More lines than this cannot be told apart.
MAX_CURVES = 6


def plots(recording: Recording) -> list[Plot]:
    processes = recording.processes
    closes = [
        point.time - process.launch.manifest.started
        for process in processes[:MAX_CURVES]
        for event in process.all(SessionCloses)
        for point in event.points
    ]
    made = []
    for title, unit, curves_of in (
        ("Ops in the graph", "ops", _ops),
        ("Step time", "seconds", _step_times),
        ("Host memory", "bytes", _host_memory),
        ("GPU memory", "bytes", _gpu_memory),
    ):
        curves = [
            _curve(process, label, points, named=len(processes) > 1)
            for process in processes[: 4 * MAX_CURVES]
            for label, points in curves_of(process)
        ]
        curves = sorted((one for one in curves if len(one.points) > 1), key=lambda one: -len(one.points))
        if curves:
            made.append(Plot(title, unit, curves[:MAX_CURVES], closes))
    return made


def timelines(recording: Recording) -> list[Timeline]:
    made = []
    for process, spent in timed_processes(recording)[:MAX_CURVES]:
        (phases, *_), start = process.all(Phases), process.launch.manifest.started
        moments = [(phases.started, dict.fromkeys(spent.seconds, 0.0))]
        moments += [(point.time, point.seconds()) for point in phases.points]
        moments.append((start + spent.wall_seconds if spent.is_whole_run else moments[-1][0], spent.seconds))
        stretches = []
        for (begin, before), (end, after) in pairwise(moments):
            gained = {phase.value: max(after[phase] - before[phase], 0) for phase in after}
            if end > begin and (total := sum(gained.values())):
                stretches.append((begin - start, end - start, {name: part / total for name, part in gained.items()}))
        totals = {phase.value: seconds for phase, seconds in spent.seconds.items()}
        made.append(Timeline(_label(process) if len(recording.processes) > 1 else "", totals, stretches))
    return made


def profiles(recording: Recording) -> list[Profile]:
    made = []
    for process in recording.processes:
        for in_main_thread, threads in ((True, "main thread"), (False, "other threads")):
            if stacks := sampled_stacks(process, in_main_thread):
                made.append(
                    Profile(f"{_label(process)}, {threads}" if len(recording.processes) > 1 else threads, stacks)
                )
    return made


def _label(process: Process) -> str:
    task = process.last(Task)
    return task.name if task else f"process {process.id}"


Points = Iterable[tuple[float | None, float | None]]


def _curve(process: Process, label: str, points: Points, named: bool) -> Curve:
    start, prefix = process.launch.manifest.started, f"{_label(process)}: " if named else ""
    return Curve(prefix + label, [(time - start, value) for time, value in points if time and value is not None])


def _ops(process: Process) -> Iterator[tuple[str, Points]]:
    for graph in process.all(Graph):
        yield f"graph {graph.graph}", [(point.time, point.ops) for point in graph.points]


def _step_times(process: Process) -> Iterator[tuple[str, Points]]:
    if steps := main_steps(process):
        # The first steps trace and warm up, and would flatten all the rest.
        pairs = list(pairwise(steps.points))[2:]
        yield steps.unit, [(b.time, (b.time - a.time) / max(b.step - a.step, 1)) for a, b in pairs]


def _host_memory(process: Process) -> Iterator[tuple[str, Points]]:
    if process.memory_use:
        yield "resident", [(point.time, point.resident_bytes) for point in process.memory_use.points]


def _gpu_memory(process: Process) -> Iterator[tuple[str, Points]]:
    for series in process.all(GpuSeries):
        yield f"{series.device} in use", [(point.time, point.allocator_bytes) for point in series.points]
        yield f"{series.device} held", [(point.time, point.process_bytes) for point in series.points]
