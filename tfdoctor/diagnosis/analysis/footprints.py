"""The most memory that graphs, traces and the like can account for.

These are generous bounds, for deciding whether a finding explains a growth of memory. No report gives them as measured.
"""

from ...recording.events.functions import TracedFunction
from ...recording.events.sessions import Graph
from ...recording.model import Process
from ..units import KIB, MIB

# An op, with its Python object, its stack and its copies in the runtime.
OP_BYTES = 16 * KIB
# A session keeps an executor for each new set of fetches, with a kernel for each op that it runs.
KERNEL_BYTES = 4 * KIB
# A trace or an executor, apart from its ops.
EXECUTOR_BYTES = 128 * KIB
# A constant is in the Python graph, the runtime's, the optimised one and a kernel.
CONSTANT_COPIES = 4
# A session or a compiled program, apart from its ops.
RUNTIME_BYTES = 2 * MIB


def of_traces(function: TracedFunction) -> float:
    return function.traces * EXECUTOR_BYTES + function.ops * OP_BYTES + function.data_bytes * CONSTANT_COPIES


def of_compilations(function: TracedFunction, compilations: int) -> float:
    return compilations * (RUNTIME_BYTES + of_traces(function) / max(function.traces, 1))


def of_growth(graph: Graph, additions: int, ops: int) -> float:
    first_constants = max(graph.constant_bytes - graph.added_bytes, 0)
    executor = EXECUTOR_BYTES + graph.ops_first_run * KERNEL_BYTES + first_constants
    return additions * executor + ops * OP_BYTES + graph.added_bytes * CONSTANT_COPIES


def of_sessions(process: Process, sessions: int) -> float:
    """Without their variables."""
    graphs = (graph.ops_last_run * OP_BYTES + graph.constant_bytes * CONSTANT_COPIES for graph in process.all(Graph))
    return sessions * (RUNTIME_BYTES + max(graphs, default=0))


def of_iterators(process: Process, iterators: int) -> float:
    """With the traces that tf.data makes of a pipeline's functions."""
    return iterators * EXECUTOR_BYTES + of_library_traces(process)


def of_library_traces(process: Process) -> float:
    return sum(of_traces(function) for function in process.all(TracedFunction) if function.library)
