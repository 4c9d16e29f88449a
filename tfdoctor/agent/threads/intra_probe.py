"""Measures the intra-op pool on any system. Call it only once that pool exists, or it would create it.

The CPU Bincount kernel takes one row of scratch memory for each pool thread, plus one, and step
statistics report those bytes. The graph is private and the session is made through the C API, so the
script's graphs, its eager context and the inter-op pools are untouched.
"""

from __future__ import annotations

from typing import Any

from .. import internals

_BINS = 1024
# TensorFlow's numbers for these dtypes.
_FLOAT, _INT32 = 1, 3
_FLOAT_BYTES = 4


def measure_intra_op_pool() -> int | None:
    graph = internals.new_graph()
    config = internals.proto("ConfigProto")(
        use_per_session_threads=True, inter_op_parallelism_threads=1, device_count={"GPU": 0}
    )
    # Otherwise the op would be computed ahead of the run.
    config.graph_options.optimizer_options.opt_level = -1
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    inputs = [_constant(graph, _INT32, [1], 0), _constant(graph, _INT32, [], _BINS), _constant(graph, _FLOAT, [0])]
    bincount = internals.add_op(graph, "Bincount", inputs, _FLOAT, {"T": internals.attribute(type=_FLOAT)})
    metadata = internals.run_privately(graph, config, bincount, internals.proto("RunOptions")(trace_level=1))
    nodes = [node for device in metadata.step_stats.dev_stats for node in device.node_stats]
    scratch = max((node.memory_stats.temp_memory_size for node in nodes if node.node_name == bincount.name), default=0)
    return scratch // (_FLOAT_BYTES * _BINS) - 1 if scratch else None


def _constant(graph: Any, dtype: int, shape: list[int], *values: int) -> Any:
    attributes = {"dtype": internals.attribute(type=dtype), "value": internals.attribute()}
    tensor = attributes["value"].tensor
    tensor.dtype = dtype
    tensor.int_val.extend(values)
    for size in shape:
        tensor.tensor_shape.dim.add(size=size)
    return internals.add_op(graph, "Const", [], dtype, attributes).outputs[0]
