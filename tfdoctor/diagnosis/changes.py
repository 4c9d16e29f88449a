"""How the measures and the phases of two runs differ, and whether that is more than noise."""

from collections.abc import Iterator

from ..recording.events.devices import GpuSeries
from ..recording.events.functions import TracedFunction
from ..recording.events.sessions import Graph
from ..recording.model import Recording
from ..recording.vocabulary import Phase, Subject
from .analysis.phases import busiest
from .analysis.steps import steady_step_seconds, steady_step_time
from .analysis.tuning import MIN_GAIN
from .types import Row
from .units import duration, number, size

# A phase is timed once in each run, with no spread to go by. Two runs of one program were seen to differ by this much.
PHASE_NOISE = 0.2
# Both runs import the same, so that shows how the machine's speed differed. Beyond this it is rather the disk's cache.
MAX_DRIFT = 0.3
# A phase that changes by less than this, or by less than this share of the run, has not changed the run.
MIN_PHASE_SECONDS, MIN_PHASE_SHARE = 0.25, 0.03


def run_seconds(recording: Recording) -> float | None:
    manifests = [launch.manifest for launch in recording.launches if launch.manifest.subject == Subject.RUN]
    return max((manifest.ended - manifest.started for manifest in manifests if manifest.ended), default=None)


def _graph_ops(recording: Recording) -> float | None:
    return sum(graph.ops_last_run for _, graph in recording.each(Graph)) or None


def _traced_ops(recording: Recording) -> float | None:
    return sum(function.ops for _, function in recording.each(TracedFunction)) or None


def _host_peak(recording: Recording) -> float | None:
    return max((process.memory_use.peak_bytes for process in recording.processes if process.memory_use), default=None)


def _gpu_peak(recording: Recording) -> float | None:
    return max((series.allocator_peak_bytes or 0 for _, series in recording.each(GpuSeries)), default=0) or None


_MEASURES = (
    ("step_seconds", "step time", duration, steady_step_seconds),
    ("run_seconds", "whole run", duration, run_seconds),
    ("graph_ops", "ops in graphs", number, _graph_ops),
    ("traced_ops", "ops built by tracing", number, _traced_ops),
    ("host_peak_bytes", "host memory at peak", size, _host_peak),
    ("gpu_peak_bytes", "GPU memory at peak", size, _gpu_peak),
)


def measure_changes(before: Recording, after: Recording) -> Iterator[Row]:
    for name, label, words, measure in _MEASURES:
        old, new = measure(before), measure(after)
        ratio = new / old if old and new else None
        yield {
            "measure": name,
            "label": label,
            "before": old,
            "after": new,
            "ratio": ratio,
            "before_text": None if old is None else words(old),
            "after_text": None if new is None else words(new),
            "change": ratio and _in_words(ratio, _noise(name, before, after)),
            "beyond_noise": ratio and _is_beyond(ratio, _noise(name, before, after)),
        }


def phase_changes(before: Recording, after: Recording) -> Iterator[Row]:
    """Of the busiest process of each run, with the largest change first."""
    earlier, later = busiest(before), busiest(after)
    if earlier is None or later is None:
        return
    olds, news = earlier[1].seconds, later[1].seconds
    floor = max(MIN_PHASE_SECONDS, MIN_PHASE_SHARE * max(earlier[1].wall_seconds, later[1].wall_seconds))
    noise = PHASE_NOISE + _noise("phase_seconds", before, after) - MIN_GAIN
    for phase in sorted(Phase, key=lambda phase: -abs(news[phase] - olds[phase])):
        old, new = olds[phase], news[phase]
        is_real = abs(new - old) >= floor and (not (old and new) or _is_beyond(new / old, noise))
        words = _in_words(new / old, 0) if old and new else "gone" if old else "new"
        if old or new:
            yield {
                "phase": phase,
                "before_seconds": old,
                "after_seconds": new,
                "ratio": new / old if old else None,
                "change": words if is_real else "within noise",
                "beyond_noise": is_real,
            }


def _drift(*recordings: Recording) -> float:
    imports = [found[1].seconds[Phase.IMPORT] for found in map(busiest, recordings) if found]
    return min(max(imports) / min(imports) - 1, MAX_DRIFT) if len(imports) > 1 and min(imports) else 0.0


def _is_beyond(ratio: float, noise: float) -> bool:
    return ratio != 1 and max(ratio, 1 / ratio) - 1 >= noise


def _noise(measure: str, *recordings: Recording) -> float:
    """The share by which this measure may differ between two runs of the same program."""
    if measure.endswith("_ops"):
        return 0.0
    if not measure.endswith("_seconds"):
        return MIN_GAIN
    timed = filter(None, map(steady_step_time, recordings))
    return MIN_GAIN + _drift(*recordings) + sum(spread / seconds for seconds, spread in timed if seconds)


def _in_words(ratio: float, noise: float) -> str:
    if abs(ratio - 1) < 0.005:
        return "none"
    if not _is_beyond(ratio, noise):
        return "within noise"
    if 1 / 2 < ratio < 2:
        return f"{ratio - 1:+.0%}"
    return f"{number(ratio)} times as much" if ratio > 1 else f"1/{number(1 / ratio)} as much"
