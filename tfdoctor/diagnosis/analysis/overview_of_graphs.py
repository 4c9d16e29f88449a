"""The sentences of the summary about graphs, sessions and devices. Each is about one process."""

from collections import Counter

from ...recording.events.devices import DevicesCreated, GpuReading, GpuSeries
from ...recording.events.functions import TracedFunction
from ...recording.events.placement import OpsUsed
from ...recording.events.sessions import Graph, SessionGroup, SessionSite
from ...recording.model import Process
from ...recording.vocabulary import Moment
from ..knowledge.kernel_registry import Registry, host_work
from ..units import count, listing, size
from .gpu_memory import peak_held, peak_in_use
from .placed_ops import placed_ops

_ROUTINE = ("input pipeline", "saver", "text", "logging", "variable housekeeping")
_PIPELINE_STATE = ("SeedGenerator", "MemoryCache")
_AROUND_RELEASE = {
    "close()": (Moment.BEFORE_CLOSE, Moment.AFTER_CLOSE),
    "clear_session()": (Moment.BEFORE_CLEAR_SESSION, Moment.AFTER_CLEAR_SESSION),
}


def graphs_text(process: Process) -> str | None:
    return "; ".join([*_sessions(process), *_functions(process)]) or None


def _sessions(process: Process) -> list[str]:
    graphs, groups = [graph for graph in process.all(Graph) if graph.runs], process.all(SessionGroup)
    if not graphs:
        return []
    largest = max(graphs, key=lambda graph: (graph.ops_last_run - graph.ops_first_run, graph.ops_last_run))
    number = max([len(graphs), *(site.graphs for site in process.all(SessionSite))])
    ops, added = count(largest.ops_last_run, "op"), largest.ops_last_run - largest.ops_first_run
    growth = f"{added:,} of them added since its first run" if added else "not growing"
    parts = [f"1 graph of {ops}, {growth}" if number == 1 else f"{number:,} graphs, one of {ops}, {growth}"]
    sessions, variables = (
        sum(group.count for group in groups),
        max((group.variable_bytes for group in groups), default=0),
    )
    if sessions == 1:
        parts.append("1 session" + (f", which keeps {size(variables)} of variables between runs" if variables else ""))
    elif sessions:
        own = f", each with its own {'' if number == 1 else 'up to '}{size(variables)} of variables"
        parts.append(count(sessions, "session") + (own if variables else ""))
    if runs := sum(group.runs for group in groups):
        fed, fetched = sum(group.fed_bytes for group in groups), sum(group.fetched_bytes for group in groups)
        parts.append(f"{size(fed / runs)} fed and {size(fetched / runs)} fetched per run")
    return parts


def _functions(process: Process) -> list[str]:
    called = [function for function in process.all(TracedFunction) if function.calls and function.traces]
    if not called:
        return []
    traces, ops = sum(function.traces for function in called), sum(function.ops for function in called)
    return [f"{count(len(called), 'function')} in {count(traces, 'trace')}, with {count(ops, 'op')}"]


def devices_text(process: Process) -> str | None:
    created = process.all(DevicesCreated)
    if not created:
        return None
    has_gpu = any(one.has_gpu for one in created)
    ops: Counter[str] = Counter()
    for placed in placed_ops(process):
        ops[placed.ops.device] += placed.ops.count * max(placed.runs, 1)
    shares = [
        f"{number / ops.total():.0%} of ops on {device}"
        for device, number in ops.most_common()
        if device.startswith("GPU")
    ]
    parts = [
        "CPU only"
        if not has_gpu
        else listing(shares, 2)
        if shares
        else "no op on the GPU"
        if ops
        else "a GPU, with no op seen"
    ]
    if cpu_only := _cpu_only(process):
        parts.append(f"{'CPU-only' if has_gpu else 'no GPU kernel'}: {listing(cpu_only, 3)}")
    return "\n".join(filter(None, ["; ".join(parts), _gpu_memory(process)]))


def _cpu_only(process: Process) -> list[str]:
    """Without those that every program runs on the host, such as the ops of tf.data."""
    used = [op for event in process.all(OpsUsed) for op in event.ops]
    if not used:
        return []
    registry = Registry(process.stream)
    confined = [op for op in used if registry.has_gpu_kernel(op.op_type) is False]
    names = {op.op_type for op in confined if not op.op_type.endswith(_PIPELINE_STATE)}
    return sorted(name for name in names if host_work(name, {}) not in _ROUTINE)


def _gpu_memory(process: Process) -> str | None:
    series = max(process.all(GpuSeries), key=lambda one: peak_in_use(process, one) or 0, default=None)
    if series is None:
        return None
    readings = [reading for reading in process.all(GpuReading) if reading.device == series.device]
    for call, (earlier, later) in _AROUND_RELEASE.items():
        for after in reversed([reading for reading in readings if reading.moment == later]):
            before = next((one for one in readings if (one.moment, one.occasion) == (earlier, after.occasion)), None)
            if before and before.allocator_bytes is not None and after.allocator_bytes is not None:
                kept = "its pool" if after.process_bytes is None else size(after.process_bytes)
                freed = max(before.allocator_bytes - after.allocator_bytes, 0)
                return f"{call} freed {size(freed)}; the process kept {kept}"
    in_use, held = peak_in_use(process, series), peak_held(process, series)
    parts = [
        f"{size(in_use)} in use at peak" if in_use is not None else "",
        f"the process held {size(held)}" if held else "",
    ]
    return "; ".join(filter(None, parts)) or None
