"""Tables of thread pools, CPU time, and the limits on both."""

from collections.abc import Iterator

from ...recording.events.threads import CpuLimits, LiveProcess, NativePool, Pool, PoolUse, ThreadVariables, Trial
from ...recording.model import Process, Recording
from ...recording.vocabulary import Subject
from ..analysis.failures import failed_probes
from ..analysis.tuning import outcomes, winner
from ..catalog import TableMaker
from ..types import Row
from ..units import count, number

_PROBES = (Subject.THREADS, Subject.PID, Subject.TUNE)
_GROUPS = {
    "intra": "intra-op pool",
    "inter": "inter-op pools",
    "main": "main thread",
    "other": "the rest: tf.data, BLAS, OpenMP",
    "total": "total",
}


def _pools(recording: Recording) -> Iterator[Row]:
    for process, pool in recording.each(Pool):
        if process.launch.manifest.subject == Subject.RUN or Subject.RUN not in recording.subjects:
            yield _pool_row(process, pool)


def _pool_row(process: Process, pool: Pool) -> Row:
    requests = [use.request for use in process.all(PoolUse) if use.pool == pool.number and use.request]
    # What the user needs to see is the request that was not met.
    request = next((request for request in reversed(requests) if request.size != pool.size), None)
    from_script = process.launch.manifest.subject == Subject.RUN
    requested, source = (request.size, request.source) if request else (pool.requested, pool.source)
    return {
        "process": process.id,
        "pool": pool.pool,
        "requested": requested,
        "requested_by": source,
        "request": source if requested is None else f"{requested}, by {source}",
        "effective": pool.size,
        "basis": "measured" if pool.measured else "predicted",
        "fixed_at": pool.stack[0] if pool.stack and from_script else None,
        "fixed_by": pool.trigger,
    }


def _cpu_time(recording: Recording) -> Iterator[Row]:
    for process in recording.processes:
        use = process.cpu_use
        if use is None or len(use.points) < 2:
            continue
        first, last = use.points[0], use.points[-1]
        spent = {group: getattr(last, group) - getattr(first, group) for group in ("intra", "inter", "main", "total")}
        spent["other"] = max(spent["total"] - spent["intra"] - spent["inter"] - spent["main"], 0)
        for group, label in _GROUPS.items():
            known = use.by_thread or group == "total"
            yield {
                "process": process.id,
                "threads": label,
                "cpu_seconds": spent[group] if known else None,
                "average_cores": round(spent[group] / (last.time - first.time), 2) if known else None,
                "peak_cores": round(getattr(use, f"peak_{group}"), 2) if known else None,
            }


def _limits(recording: Recording) -> Iterator[Row]:
    for limits in recording.watched(CpuLimits)[:1]:
        for limit, cpus, source in (
            ("logical CPUs", limits.logical, None),
            ("physical cores", limits.physical, None),
            ("affinity", limits.affinity, "TensorFlow's default pool size"),
            ("cgroup quota", limits.quota, limits.quota_file or "none"),
            ("SLURM allocation", limits.slurm, None if limits.slurm else "none"),
            ("usable", limits.allowed, None),
        ):
            yield {"limit": limit, "cpus": cpus, "note": source}


def _variables(recording: Recording) -> Iterator[Row]:
    seen = recording.watched(ThreadVariables) or [event for _, event in recording.each(ThreadVariables)]
    for variables in seen[:1]:
        yield from ({"variable": name, "value": value} for name, value in variables.values.items())


def _live_threads(recording: Recording) -> Iterator[Row]:
    for live in recording.watched(LiveProcess):
        for group in sorted(live.groups, key=lambda group: -group.cores):
            yield {"name": group.name, "threads": group.count, "busy": group.busy, "cores": round(group.cores, 2)}


def _live_caption(recording: Recording) -> str:
    (live,) = recording.watched(LiveProcess)
    threads = count(sum(group.count for group in live.groups), "thread")
    used = f"{count(live.cores, 'core')} over {number(live.seconds)} s"
    caption = f"{live.name} {live.pid} has {threads}, and used {used}."
    if any(group.name == "tf_Compute" for group in live.groups):
        caption += " tf_Compute is all the inter-op pools together."
    return caption


def _trials(recording: Recording) -> Iterator[Row]:
    results = outcomes(recording.watched(Trial))
    for result in results:
        yield {
            "intra": result.setting[0],
            "inter": result.setting[1],
            "runs": result.runs,
            "step_seconds": result.seconds,
            "spread_seconds": result.spread_seconds,
            "step": result.unit or "whole run",
            "overridden": result.overridden,
            "recommended": result is winner(results),
        }


CPUS = TableMaker(
    name="cpus",
    is_detail=True,
    title="CPUs",
    order=40,
    rows=_limits,
    caption=lambda recording: failed_probes(recording) if recording.subjects == {Subject.THREADS} else "",
    subjects=(Subject.RUN, *_PROBES),
    featured_by=(Subject.THREADS, Subject.PID),
    columns={"limit": "limit", "cpus": "CPUs", "note": "note"},
)
THREAD_VARIABLES = TableMaker(
    name="thread_variables",
    is_detail=True,
    title="Variables",
    order=41,
    rows=_variables,
    subjects=(Subject.RUN, Subject.THREADS, Subject.PID),
    featured_by=_PROBES,
    columns={"variable": "variable", "value": "value"},
)
THREAD_POOLS = TableMaker(
    name="thread_pools",
    title="TensorFlow's thread pools",
    order=42,
    rows=_pools,
    subjects=(Subject.RUN, Subject.THREADS),
    featured_by=_PROBES,
    columns={
        "process": "process",
        "pool": "pool",
        "request": "asked for",
        "effective": "in force",
        "basis": "basis",
        "fixed_at": "fixed at",
    },
)
NATIVE_POOLS = TableMaker(
    name="native_pools",
    title="BLAS and OpenMP pools",
    order=43,
    rows=lambda recording: (
        {"library": pool.library, "api": pool.api, "threads": pool.size} for pool in recording.watched(NativePool)
    ),
    subjects=(Subject.THREADS,),
    featured_by=_PROBES,
    columns={"library": "library", "api": "kind", "threads": "threads"},
)
CPU_TIME = TableMaker(
    name="cpu_time",
    is_detail=True,
    title="CPU time since the runtime started",
    order=44,
    rows=_cpu_time,
    columns={
        "process": "process",
        "threads": "threads",
        "cpu_seconds": "CPU time",
        "average_cores": "cores on average",
        "peak_cores": "at peak",
    },
)
LIVE_THREADS = TableMaker(
    name="threads",
    title="Threads",
    order=45,
    rows=_live_threads,
    caption=_live_caption,
    subjects=(Subject.PID,),
    featured_by=_PROBES,
    columns={"name": "name", "threads": "threads", "busy": "busy", "cores": "cores"},
)
TUNING = TableMaker(
    name="tuning",
    title="Trials",
    order=46,
    rows=_trials,
    caption=lambda _: "A size of 0 is TensorFlow's default.",
    subjects=(Subject.TUNE,),
    featured_by=_PROBES,
    columns={
        "intra": "intra",
        "inter": "inter",
        "runs": "runs",
        "step_seconds": "time",
        "spread_seconds": "+/-",
        "step": "for each",
        "overridden": "overridden",
    },
)
