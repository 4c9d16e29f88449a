"""Compares the trials of `threads --tune`."""

from dataclasses import dataclass
from statistics import median

from ...recording.events.threads import Trial

DEFAULT = (0, 0)
# A smaller gain would be lost on another machine, or under another load.
MIN_GAIN = 0.05
# One run says nothing about the noise between runs.
MIN_RUNS = 2


@dataclass(frozen=True)
class Outcome:
    setting: tuple[int, int]
    runs: int
    seconds: float | None
    # How far a run strays from the median, or its steps from each other, whichever is more.
    spread_seconds: float | None
    unit: str | None
    overridden: bool


def outcomes(trials: list[Trial]) -> list[Outcome]:
    unit = next((trial.unit for trial in trials if trial.unit), None)
    results = []
    for setting in dict.fromkeys((trial.intra, trial.inter) for trial in trials):
        own = [trial for trial in trials if (trial.intra, trial.inter) == setting]
        timed = [(trial.seconds, trial.spread_seconds) for trial in own if trial.seconds and trial.unit == unit]
        middle = median(seconds for seconds, _ in timed) if timed else None
        spread = max(max(abs(seconds - middle), within) for seconds, within in timed) if middle else None
        results.append(Outcome(setting, len(timed), middle, spread, unit, any(trial.overridden for trial in own)))
    return results


def comparable(results: list[Outcome]) -> bool:
    enough = [result.setting for result in results if result.runs >= MIN_RUNS]
    return DEFAULT in enough and len(enough) > 1


def winner(results: list[Outcome]) -> Outcome | None:
    """The fastest setting whose slowest run is still clearly faster than the default's fastest run."""
    if not comparable(results):
        return None
    default = next(result for result in results if result.setting == DEFAULT)
    to_beat = ((default.seconds or 0) - (default.spread_seconds or 0)) * (1 - MIN_GAIN)
    better = [
        result
        for result in results
        if result.runs >= MIN_RUNS
        and not result.overridden
        and (result.seconds or 0) + (result.spread_seconds or 0) < to_beat
    ]
    return min(better, key=lambda result: result.seconds or 0, default=None)
