"""What ends a report: the recommendations of each form of `tfdoctor threads`, and a word on a log that was cut."""

from collections.abc import Iterator

from ..recording.events.logs import LogRead
from ..recording.events.threads import CpuLimits, LiveProcess, Pool, Trial
from ..recording.model import Recording
from ..recording.variables import INTER_VARIABLE, INTRA_VARIABLE
from ..recording.vocabulary import PoolKind, Subject
from .analysis.tuning import DEFAULT, comparable, outcomes, winner
from .types import Advice
from .units import count, duration, place


def limit_lines(cores: int) -> list[str]:
    return [
        f"export {INTRA_VARIABLE}={cores} {INTER_VARIABLE}={min(cores, 2)}",
        f"export OMP_NUM_THREADS={cores} OPENBLAS_NUM_THREADS={cores} MKL_NUM_THREADS={cores}",
    ]


def data_limit_lines(cores: int) -> list[str]:
    return [
        "options = tf.data.Options()",
        f"options.threading.private_threadpool_size = {cores}",
        "dataset = dataset.with_options(options)",
    ]


def closing_advice(recording: Recording) -> Iterator[Advice]:
    if any(log.is_cut for log in recording.watched(LogRead)):
        yield Advice("The file is cut short or damaged, so only its start was read. A failure is often at the end.")
    if found := recording.probed(Subject.TUNE):
        yield from _after_tuning(found.all(Trial))
    elif (found := recording.probed(Subject.PID)) and (live := found.last(LiveProcess)):
        yield from _about_live(live)
    elif recording.subjects == {Subject.THREADS}:
        asked = [
            pool.requested for _, pool in recording.each(Pool) if pool.pool == PoolKind.INTRA_OP and pool.requested
        ]
        allowed = [limits.allowed for limits in recording.watched(CpuLimits) if limits.allowed]
        cores = max(1, int(next(iter([*asked, *allowed]), 1)))
        yield Advice("tf.data has threads of its own. To limit those of a pipeline:", data_limit_lines(cores))
        yield Advice(f"To hold a job to {count(cores, 'core')}, set these before it starts:", limit_lines(cores))


def _about_live(live: LiveProcess) -> Iterator[Advice]:
    if live.has_tensorflow is False:
        yield Advice(f"Process {live.pid} has not loaded TensorFlow.")
        return
    yield Advice(
        "From outside it cannot be known how large the intra-op pool is, since its threads are unnamed, like "
        "those of tf.data and BLAS; nor what size was asked for, nor which line fixed it. The variables shown are "
        "those that the process started with. In a notebook, this measures the pool without a restart:",
        ["%load_ext tfdoctor", "%tfdoctor -v"],
    )
    yield Advice(
        "A pool cannot be resized. On Linux, this confines all the running threads to the CPUs that you list:",
        [f"taskset --all-tasks --cpu-list --pid 0 {live.pid}"],
    )


def _after_tuning(trials: list[Trial]) -> Iterator[Advice]:
    results = outcomes(trials)
    overridden = [trial for trial in trials if trial.overridden]
    if overridden:
        where = f" at {place(overridden[0].overridden_at[0])}" if overridden[0].overridden_at else ""
        yield Advice(
            f"The script's own settings overrode {count(len(overridden), 'trial')}: they were in force when the pools "
            f"were made{where}. Remove them to try those sizes."
        )
    best = winner(results)
    if best:
        default = next(result for result in results if result.setting == DEFAULT)
        yield Advice(
            f"Recommended: {best.setting[0]} intra-op and {best.setting[1]} inter-op threads took "
            f"{duration(best.seconds or 0)} against the default's {duration(default.seconds or 0)}.",
            [f"export {INTRA_VARIABLE}={best.setting[0]} {INTER_VARIABLE}={best.setting[1]}"],
        )
    elif not comparable(results):
        yield Advice("No recommendation: the time ran out before settings had two runs each. Raise --budget.")
    elif not all(result.overridden for result in results if result.setting != DEFAULT):
        yield Advice("No recommendation: no setting beat the default by more than the noise.")
