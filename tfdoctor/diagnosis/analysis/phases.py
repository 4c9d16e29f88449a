"""A process's time, by phase."""

from dataclasses import dataclass

from ...recording.events.process import ProcessEnded
from ...recording.events.timing import Activity, Phases
from ...recording.model import Process, Recording
from ...recording.vocabulary import Phase, Work
from ..catalog import NotApplicable
from ..types import Fact
from ..units import duration


@dataclass(frozen=True)
class TimeSpent:
    seconds: dict[Phase, float]
    # What the program has control over: not the interpreter's start and exit, imports, or a notebook's idling.
    own_seconds: float
    # It is the process that tfdoctor started, and it has ended.
    is_whole_run: bool

    @property
    def wall_seconds(self) -> float:
        return sum(self.seconds.values())

    def share(self, seconds: float) -> float:
        return min(seconds / self.wall_seconds, 1.0) if self.wall_seconds else 0.0

    def own_share(self, seconds: float) -> float:
        """Rules judge by this, since an import is most of a short run and says nothing about the program."""
        return min(seconds / self.own_seconds, 1.0) if self.own_seconds > 0 else 0.0


def time_spent(process: Process) -> TimeSpent | None:
    """None for a recording from before phases were timed."""
    phases = process.last(Phases)
    if phases is None or not phases.points:
        return None
    manifest, last = process.launch.manifest, phases.points[-1]
    seconds, is_launched = last.seconds(), process.start.parent_pid == manifest.watcher_pid
    if process.last(ProcessEnded) is None:
        # It was killed or still runs, and has been in one phase since its last point.
        seen = [point.time for point in process.memory_use.points[-1:]] if process.memory_use else []
        end = manifest.ended if is_launched and manifest.ended else max([last.time, *seen])
        seconds[list(Phase)[phases.current % len(Phase)]] += max(end - last.time, 0)
    idle = sum(one.seconds for one in process.all(Activity) if one.work == Work.BETWEEN_CELLS)
    own = sum(seconds.values()) - seconds[Phase.IMPORT] - idle
    if is_launched and manifest.ended:
        seconds[Phase.OTHER] += max(manifest.ended - manifest.started - sum(seconds.values()), 0)
    return TimeSpent(seconds, own, is_launched and manifest.ended is not None)


def run_share(process: Process, seconds: float) -> float | None:
    spent = time_spent(process)
    return round(spent.share(seconds), 3) if spent else None


def of_the_run(process: Process, seconds: float) -> str:
    """The end of a sentence about a cost."""
    share = run_share(process, seconds)
    return "" if share is None else f", {share:.0%} of the run"


def cost(process: Process, seconds: float, what: str, estimated: bool = False) -> Fact:
    return Fact("cost", f"{'about ' * estimated}{duration(seconds)} {what}{of_the_run(process, seconds)}")


def timed_processes(recording: Recording) -> list[tuple[Process, TimeSpent]]:
    return [(process, spent) for process in recording.processes if (spent := time_spent(process))]


def require_times(recording: Recording) -> list[tuple[Process, TimeSpent]]:
    timed = timed_processes(recording)
    if not timed:
        raise NotApplicable("the recording holds no times")
    return timed


def busiest(recording: Recording) -> tuple[Process, TimeSpent] | None:
    """The process that spent longest in TensorFlow, which a launcher or a helper does not."""
    return max(
        timed_processes(recording),
        key=lambda pair: pair[1].wall_seconds - pair[1].seconds[Phase.OTHER] - pair[1].seconds[Phase.IMPORT],
        default=None,
    )


def activity_name(activity: Activity) -> str:
    if activity.phase == Phase.CALLBACKS:
        return activity.name
    if activity.work == Work.EPOCH_SET_UP:
        return "set-up of epochs" if activity.name == "fit" else f"set-up of {activity.name}"
    names = {Work.EVALUATION: "evaluate", Work.LOGGING: "summaries", Work.BETWEEN_CELLS: "between cells"}
    return activity.name or names.get(activity.work, activity.work.value)


def parts_of(process: Process, phase: Phase) -> dict[str, float]:
    """The seconds of each named part of a phase, largest first."""
    parts: dict[str, float] = {}
    for activity in process.all(Activity):
        if activity.phase == phase and activity.seconds > 0:
            parts[activity_name(activity)] = parts.get(activity_name(activity), 0) + activity.seconds
    return dict(sorted(parts.items(), key=lambda part: -part[1]))
