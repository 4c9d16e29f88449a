import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from ...recording.events.placement import OpsUsed
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.steps import main_steps
from ..analysis.workers import Worker, workers_of
from ..catalog import Rule, Unknown
from ..types import Fact, Finding
from ..units import duration, number

EXPLANATION = """\
A job runs at the pace of its slowest worker. When the workers are independent, that one simply has
longer steps. When they exchange gradients, all have the same step time, and the slow one is the one
that does not wait: the others sit idle inside the step, while it is still reading its data or
running Python, or is busy computing.

Look at what differs on that host: its disk or its share of the data, other jobs on its CPUs, a CPU
quota, or work that only the chief does, such as summaries and checkpoints.

The rule compares each worker with the median of the others, by step time, by the share of time
spent inside steps and collective ops, and by CPU use. A worker that is held up inside the step
without using CPU, as by slow reads in an iterator within the `tf.function`, looks like the others.
Parameter servers and evaluators are left out.
"""

# Equal machines differ by some tens of percent under load, so a smaller ratio may be noise.
MIN_STEP_RATIO = 1.5
# The others must wait for at least this share of each step. Less than that is the usual cost of the exchange.
MIN_WAITING_SHARE = 0.25
# A worker that computes while the others wait for it uses at least this many times their CPU.
MIN_CPU_RATIO = 2
# It must also use this many more cores, since a ratio means little between workers that are almost idle.
MIN_EXCESS_CORES = 0.4
_COLLECTIVE = re.compile("Collective|Nccl|Horovod")


@dataclass(frozen=True)
class _Pace:
    worker: Worker
    unit: str
    step_seconds: float
    inside_share: float
    cores: float | None
    in_step_with_others: bool


def check(recording: Recording) -> Iterator[Finding]:
    paces = [pace for worker in workers_of(recording) if worker.trains and (pace := _pace(worker))]
    if len(paces) < 2:
        raise Unknown("fewer than two workers made enough steps to compare")
    for pace in paces:
        others = [other for other in paces if other is not pace and other.unit == pace.unit]
        if others and (sign := _sign(pace, others)):
            worker, host = pace.worker, pace.worker.process.start.host
            yield Finding(
                "warning",
                f"{worker.name} on {host} lags the other workers",
                fix="look at that worker's input, its CPU limits, other jobs on its host, and work that it alone does",
                evidence={"worker": worker.name, "host": host, "step_seconds": pace.step_seconds, "sign": sign.label},
                facts=[sign],
                processes=[worker.process.id],
                cause=str(worker.process.id),
            )


def _pace(worker: Worker) -> _Pace | None:
    process = worker.process
    steps = main_steps(process)
    steady = steps.steady_time() if steps else None
    if not steps or not steady:
        return None
    first, last = steps.points[len(steps.points) // 4], steps.points[-1]
    cpu = (
        [point for point in process.cpu_use.points if first.time <= point.time <= last.time] if process.cpu_use else []
    )
    return _Pace(
        worker,
        steps.unit,
        steady[0],
        (last.inside_seconds - first.inside_seconds) / max(last.time - first.time, 1e-9),
        (cpu[-1].total - cpu[0].total) / (cpu[-1].time - cpu[0].time) if len(cpu) > 3 else None,
        any(_COLLECTIVE.search(op.op_type) for used in process.all(OpsUsed) for op in used.ops),
    )


def _sign(pace: _Pace, others: list[_Pace]) -> Fact | None:
    usual = median(other.step_seconds for other in others)
    if pace.step_seconds >= MIN_STEP_RATIO * usual:
        return Fact("step time", f"{duration(pace.step_seconds)}, against the others' {duration(usual)}")
    if not pace.in_step_with_others:
        return None
    waiting = median(other.inside_share for other in others) - pace.inside_share
    if waiting >= MIN_WAITING_SHARE:
        return Fact("waiting", f"the others wait for it {duration(waiting * usual)} in each step of {duration(usual)}")
    cores = [other.cores for other in others if other.cores is not None]
    busier = cores and (pace.cores or 0) >= max(MIN_CPU_RATIO * median(cores), median(cores) + MIN_EXCESS_CORES)
    if busier and waiting > -MIN_WAITING_SHARE:
        return Fact("CPU", f"it keeps {number(pace.cores or 0)} cores busy, and the others {number(median(cores))}")
    return None


RULE = Rule(
    name="worker-lag",
    summary="one worker is slower than the rest, and holds the job back",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.FUNCTIONS, Area.SESSIONS),
    is_trend=True,
)
