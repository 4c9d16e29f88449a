from collections.abc import Iterator
from itertools import pairwise

from ...recording.events.placement import OpsUsed
from ...recording.events.threads import CpuUse, Pool
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, PoolKind
from ..advice import data_limit_lines, limit_lines
from ..catalog import NotApplicable, Rule, Unknown
from ..types import Fact, Finding
from ..units import count, duration, number

EXPLANATION = """\
The intra-op and inter-op settings limit TensorFlow's own pools and nothing else. tf.data runs
parallel maps and prefetching on threads of its own, and NumPy, SciPy and scikit-learn use BLAS and
OpenMP pools that take every core by default. So a job can be set to one thread, really have one,
and still keep the whole machine busy.

Limit those too. For BLAS and OpenMP, set `OMP_NUM_THREADS`, `OPENBLAS_NUM_THREADS` and
`MKL_NUM_THREADS` before Python starts. For tf.data, set `private_threadpool_size` in the pipeline's
options, and give `num_parallel_calls` a number. On Linux, `taskset` caps everything at once.

The rule needs each thread's CPU time, which only Linux gives.
"""

# This is more than the error in the kernel's accounting, and more than an idle helper thread uses.
MARGIN_CORES = 0.25
# CPU time is sampled every quarter of a second, so this is at least three samples.
MIN_SECONDS = 0.75
# A shorter part of the run is a one-off, such as preparing the data.
MIN_SHARE_OF_TIME = 0.2


def check(recording: Recording) -> Iterator[Finding]:
    limited = [
        (process, pool)
        for process, pool in recording.each(Pool)
        if pool.pool == PoolKind.INTRA_OP
        and pool.requested
        and pool.requested == pool.size
        and pool.size < len(pool.cpus)
    ]
    if not limited:
        raise NotApplicable("no limit below the number of CPUs was in force")
    for process, pool in limited:
        use = process.cpu_use
        if use and not use.by_thread:
            raise Unknown("this system does not give each thread's CPU time")
        if use and len(use.points) > 1:
            yield from _judge(process, pool.size or 1, use)


def _judge(process: Process, limit: int, use: CpuUse) -> Iterator[Finding]:
    seconds = total = other = 0.0
    for before, after in pairwise(use.points):
        span, spent = after.time - before.time, after.total - before.total
        outside = spent - sum(getattr(after, name) - getattr(before, name) for name in ("intra", "inter", "main"))
        if spent > (limit + MARGIN_CORES) * span and outside > MARGIN_CORES * span:
            seconds, total, other = seconds + span, total + spent, other + outside
    if seconds < max(MIN_SECONDS, MIN_SHARE_OF_TIME * (use.points[-1].time - use.points[0].time)):
        return
    has_pipeline = any("Dataset" in one.op_type for event in process.all(OpsUsed) for one in event.ops)
    yield Finding(
        "warning",
        f"the limit of {count(limit, 'thread')} held, but the process used {number(total / seconds)} cores",
        fix="limit BLAS and OpenMP before Python starts" + (", and tf.data in the code" if has_pipeline else ""),
        snippet=[limit_lines(limit)[1], *(data_limit_lines(limit) if has_pipeline else [])],
        evidence={
            "limit": limit,
            "cores": round(total / seconds, 2),
            "outside_cores": round(other / seconds, 2),
            "over_limit_seconds": seconds,
        },
        facts=[Fact("outside the pools", f"{count(other / seconds, 'core')} for {duration(seconds)}")],
        processes=[process.id],
    )


RULE = Rule(
    name="threads-outside-limit",
    summary="the limit held, but tf.data, BLAS or OpenMP threads used more CPU",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.THREADS, Area.SAMPLING),
    tables=("cpu_time",),
)
