from collections.abc import Iterator

from ...recording.events.install import ProbeFailed
from ...recording.events.threads import Pool, PoolUse, ThreadRequest, ThreadSetting, ThreadVariables
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area, PoolKind, Role, SetBy, Subject, Trigger
from ..catalog import NotApplicable, Rule, Unknown
from ..types import Fact, Finding, Related
from ..units import count

EXPLANATION = """\
TensorFlow has three kinds of pool. The intra-op pool, which splits one op among threads, belongs
to the process. It gets its size from the first thing that makes a CPU device: a session, any eager
op, even `list_local_devices()` or `tf.test.is_gpu_available()`. Sessions share one inter-op pool,
sized by the first session, and the eager context has another. No pool is ever resized, later
settings raise no error, and the getters return the request and not the fact.

Make the setting before anything else uses TensorFlow. The surest way is the environment:

    export TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1

`use_per_session_threads` gives a session its own inter-op pool only. A session with a config of
its own, and any `InteractiveSession`, does not see `tf.config.threading`; nor does
`list_local_devices()`. To compare sizes, use a process for each, or `tfdoctor threads --tune`.

A variable that an explicit setting overrides gives only a note. So does `OMP_NUM_THREADS`, which
limits NumPy's threads but not TensorFlow's.
"""

_FIXED_BY = {
    Trigger.SESSION: "opened the session that fixed",
    Trigger.EAGER: "started eager execution, which fixed",
    Trigger.LISTING: "listed the devices, which fixed",
}


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(Pool):
        if recording.subjects == {Subject.THREADS}:
            raise Unknown(next((one.reason for one in recording.watched(ProbeFailed)), "no pool was seen"))
        raise NotApplicable("TensorFlow made no thread pools")
    for process in recording.processes:
        findings = [*_ignored(recording, process), *_notes(process)]
        for finding in _both_roles_together(findings):
            if process.launch.manifest.subject != Subject.RUN:
                finding.stack, finding.related = (), []
            yield finding
    for process, use in recording.each(PoolUse):
        if use.request and any(pool.number == use.pool and pool.size is None for pool in process.all(Pool)):
            raise Unknown(f"the size of the {use.role}-op pool could not be measured")


def _ignored(recording: Recording, process: Process) -> Iterator[Finding]:
    pools = {pool.number: pool for pool in process.all(Pool)}
    uses = process.all(PoolUse)
    for use in uses:
        pool = pools.get(use.pool or 0)
        # Listing devices runs no op, so the size of a pool that it did not create does not matter to it.
        if not (pool and pool.size and use.request) or (use.trigger == Trigger.LISTING and pool.stack != use.stack):
            continue
        if use.request.size != pool.size and not any(use.request == other.overridden for other in uses):
            yield _finding(process, use.role, use.request, pool, use)
    for setting in process.all(ThreadSetting):
        request = setting.request
        earlier = [pool for pool in pools.values() if _role(pool) == setting.role and pool.time <= setting.time]
        judged = any(request in (use.request, use.overridden) for use in uses)
        superseded = any(
            later.role == setting.role and later.time > setting.time for later in process.all(ThreadSetting)
        )
        too_late = earlier and all(pool.size not in (request.size, None) for pool in earlier)
        if too_late and not (judged or superseded or _meant_for_children(recording, process, setting)):
            yield _finding(process, setting.role, request, earlier[0], None)


def _role(pool: Pool) -> Role:
    return Role.INTRA if pool.pool == PoolKind.INTRA_OP else Role.INTER


def _meant_for_children(recording: Recording, parent: Process, setting: ThreadSetting) -> bool:
    return setting.request.source == SetBy.ENVIRONMENT and any(
        process is not parent and pool.time > setting.time and pool.source == SetBy.ENVIRONMENT
        for process, pool in recording.each(Pool)
    )


def _finding(process: Process, role: Role, request: ThreadRequest, pool: Pool, use: PoolUse | None) -> Finding:
    size = request.size or 0
    asked = f"{count(size, f'{role}-op thread')} asked for, but" if size > 0 else f"{request.text} is ignored, and"
    related = [
        Related(line, f"{_FIXED_BY[pool.trigger] if pool.trigger else 'fixed'} the {role}-op pool at {pool.size}")
        for line in pool.stack[:1]
    ]
    return Finding(
        "warning",
        f"{asked} the pool has {pool.size}",
        fix=_cure(role, request, pool, use),
        stack=request.stack,
        related=related,
        evidence={
            "pool": pool.pool,
            "requested": request.size,
            "requested_by": request.source,
            "effective": pool.size,
            "basis": "measured" if pool.measured else "predicted",
        },
        facts=[
            Fact(
                f"{role}-op", f"{request.text}; in force: {pool.size} ({'measured' if pool.measured else 'predicted'})"
            )
        ],
        processes=[process.id],
        cause="" if request.stack else request.text,
    )


def _cure(role: Role, request: ThreadRequest, pool: Pool, use: PoolUse | None) -> str:
    variable = f"TF_NUM_{role.upper()}OP_THREADS={request.size}"
    if request.size is None or request.size < 0:
        return "give a positive whole number; -1, for the calling thread, works only for a session on the shared pool"
    if pool.trigger is None:
        return f"the pool was made before tfdoctor saw it, and cannot be resized; restart with {variable} set"
    same_call = use is not None and pool.stack == use.stack and pool.source == SetBy.DEFAULT
    if pool.trigger == Trigger.LISTING and request.source != SetBy.ENVIRONMENT:
        return f"use tf.config.list_physical_devices(), which makes no pool, or set {variable} before Python starts"
    if same_call and request.source == SetBy.API:
        return f"a session with its own config ignores tf.config.threading; set {role}_op_parallelism_threads in it"
    if pool.pool == PoolKind.PER_SESSION_INTER_OP and request.source == SetBy.CONFIG:
        return (
            "session_inter_op_thread_pool takes precedence, and a named pool keeps its first size; set the size there"
        )
    own_pool = ""
    if use and use.per_session_threads and role == Role.INTRA:
        own_pool = " (use_per_session_threads covers only the inter-op pool)"
    return (
        f"a pool is sized once for the whole process{own_pool}; make this setting before TensorFlow's first use, "
        f"or set {variable} before Python starts"
    )


def _notes(process: Process) -> Iterator[Finding]:
    pools = {pool.number: pool for pool in process.all(Pool)}
    for use in process.all(PoolUse):
        pool = pools.get(use.pool or 0)
        if pool and use.overridden and use.request and use.overridden.size != pool.size == use.request.size:
            yield Finding(
                "note",
                f"{use.overridden.text} is overridden by {use.request.text}",
                fix="nothing, if that is meant; a setting in code takes precedence over the variable",
                stack=use.request.stack,
                evidence={"pool": pool.pool, "requested": use.overridden.size, "effective": pool.size},
                processes=[process.id],
                cause="overridden",
            )
    variables = process.last(ThreadVariables)
    openmp = variables.values.get("OMP_NUM_THREADS", "") if variables else ""
    intra = next((pool for pool in pools.values() if pool.pool == PoolKind.INTRA_OP), None)
    if intra and intra.source == SetBy.DEFAULT and openmp.isdecimal() and 0 < int(openmp) < (intra.size or 0):
        yield Finding(
            "note",
            f"OMP_NUM_THREADS={openmp} does not limit TensorFlow, whose intra-op pool has {intra.size} threads",
            fix=f"to limit TensorFlow too, set TF_NUM_INTRAOP_THREADS={openmp} and TF_NUM_INTEROP_THREADS",
            evidence={"pool": intra.pool, "requested": int(openmp), "effective": intra.size},
            processes=[process.id],
            cause="OMP_NUM_THREADS",
        )


def _both_roles_together(findings: list[Finding]) -> list[Finding]:
    """If one line made both the intra-op and the inter-op setting useless, that is one finding."""
    kept: dict[object, Finding] = {}
    for finding in findings:
        culprit = finding.related[0].location if finding.related else None
        first = kept.setdefault((finding.severity, finding.stack[1:], culprit or finding.title), finding)
        first.facts += [fact for fact in finding.facts if fact not in first.facts]
        if finding.location and finding.location not in (first.location, *(one.location for one in first.related)):
            first.related.append(Related(finding.location, "makes a setting that is ignored too"))
    return list(kept.values())


RULE = Rule(
    name="threads-ignored",
    summary="a TensorFlow thread setting, in code or in a variable, silently had no effect",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.THREADS, Area.SETTINGS),
    tables=("thread_pools",),
    subjects=(Subject.RUN, Subject.THREADS),
)
