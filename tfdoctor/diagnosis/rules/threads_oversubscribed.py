from collections.abc import Iterator
from dataclasses import dataclass

from ...recording.events.devices import DevicesCreated
from ...recording.events.threads import CpuLimits, Pool
from ...recording.model import Launch, Process, Recording
from ...recording.vocabulary import Area, PoolKind, Subject
from ..advice import limit_lines
from ..catalog import NotApplicable, Rule
from ..types import Fact, Finding
from ..units import count

EXPLANATION = """\
By default each TensorFlow process makes one intra-op thread for every CPU in its affinity mask.
It does not read a container's CPU quota, so on a 64-core host a container with two CPUs gets 64
threads, which use up the quota at once and are then throttled. Nor does it know of other workers:
eight processes on one machine each take all the cores.

Give each process its share, before it starts:

    export TF_NUM_INTRAOP_THREADS=2 TF_NUM_INTEROP_THREADS=2

The rule adds up the intra-op pools of the processes that were busy at the same time, and compares
that with the least of affinity, cgroup quota and SLURM's allocation. When the work is on a GPU and
the pools sit idle, it gives only a note.
"""

# A few spare threads cost nothing. They begin to cost time at about twice as many as there are CPUs.
MIN_RATIO = 2
# Two threads on one CPU reach the ratio, but do no harm.
MIN_EXCESS = 2
# A parent that only waits for its workers does not compete with them.
MIN_BUSY_CORES = 0.1
# If the intra-op pool used less than this share of the process's CPU time, its size hardly matters.
IDLE_POOL_SHARE = 0.05

_AFFINITY, _QUOTA, _SLURM = "the affinity mask", "the cgroup quota", "SLURM's allocation"


@dataclass(frozen=True)
class _Worker:
    process: Process
    pool: Pool
    until: float


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(Pool):
        raise NotApplicable("TensorFlow made no thread pools")
    for launch in recording.launches:
        workers = [
            worker for process in recording.processes if process.launch is launch and (worker := _worker(process))
        ]
        crowds = ([one for one in workers if _competes(one, each)] for each in workers)
        if crowd := max(crowds, key=_threads, default=None):
            yield from _judge(launch, crowd)


def _worker(process: Process) -> _Worker | None:
    pools = [pool for pool in process.all(Pool) if pool.pool == PoolKind.INTRA_OP]
    if not pools:
        return None
    points = process.cpu_use.points if process.cpu_use else []
    seen = [event.time for event in process.stream.events] + [point.time for point in points]
    return _Worker(process, max(pools, key=lambda pool: pool.size or 0), max(seen))


def _competes(worker: _Worker, newcomer: _Worker) -> bool:
    """Whether it was there when the newcomer made its pool, and worked while both lived."""
    start, end = newcomer.pool.time, min(worker.until, newcomer.until)
    if not worker.pool.time <= start <= end:
        return False
    points = worker.process.cpu_use.points if worker.process.cpu_use else []
    # If they lived together only briefly, the latest samples stand in.
    during = [point for point in points if start <= point.time <= end]
    if len(during) < 2:
        during = [point for point in points if point.time <= end][-2:]
    return len(during) < 2 or during[-1].total - during[0].total >= MIN_BUSY_CORES * (during[-1].time - during[0].time)


def _threads(crowd: list[_Worker]) -> int:
    return sum(worker.pool.size or 0 for worker in crowd)


def _judge(launch: Launch, crowd: list[_Worker]) -> Iterator[Finding]:
    limits = launch.watcher.last(CpuLimits) or CpuLimits()
    affinity = len({cpu for worker in crowd for cpu in worker.pool.cpus})
    bounds = {_AFFINITY: affinity, _QUOTA: limits.quota, _SLURM: limits.slurm}
    known = {name: cpus for name, cpus in bounds.items() if cpus}
    if not known:
        return
    bound = min(known, key=known.__getitem__)
    allowed, threads = known[bound], _threads(crowd)
    # Under a quota, even one thread too many is throttled.
    if threads < max(MIN_RATIO * allowed, 2) or (threads - allowed < MIN_EXCESS and bound != _QUOTA):
        return
    share = max(1, int(allowed / len(crowd)))
    who = (
        f"{len(crowd)} processes have {threads} intra-op threads in all"
        if len(crowd) > 1
        else f"the intra-op pool has {threads} threads"
    )
    yield Finding(
        "note" if all(map(_works_on_gpu, crowd)) else "warning",
        f"{who}, but {bound} allows {count(allowed, 'CPU')}",
        fix=f"give {'each process' if len(crowd) > 1 else 'it'} {count(share, 'thread')}, in code or before it starts",
        snippet=limit_lines(share),
        evidence={"threads": threads, "workers": len(crowd), "allowed_cpus": allowed, "limited_by": bound},
        facts=[Fact("quota", f"{limits.quota_file}, which TensorFlow does not read")] if bound == _QUOTA else [],
        processes=[worker.process.id for worker in crowd],
    )


def _works_on_gpu(worker: _Worker) -> bool:
    use = worker.process.cpu_use
    if not (use and use.by_thread and len(use.points) > 1):
        return False
    first, last = use.points[0], use.points[-1]
    idle = last.intra - first.intra < IDLE_POOL_SHARE * (last.total - first.total)
    return idle and any(made.has_gpu for made in worker.process.all(DevicesCreated))


RULE = Rule(
    name="threads-oversubscribed",
    summary="the pools, over all the processes, far exceed the CPUs that affinity and quota allow",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.THREADS,),
    subjects=(Subject.RUN, Subject.THREADS),
)
