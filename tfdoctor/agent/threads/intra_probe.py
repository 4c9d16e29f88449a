"""Measures the intra-op pool on any system. Call it only once that pool exists, or it would create it.

The CPU Bincount kernel takes one row of scratch memory for each pool thread, plus one, and step
statistics report those bytes. The graph is private and the session is made through the C API, so the
script's graphs, its eager context and the inter-op pools are untouched.
"""

from __future__ import annotations

import sys
from typing import Any

from .. import internals

_BINS = 1024
_FLOAT, _INT32 = 1, 3


def measure_intra_op_pool() -> int | None:
    graph = internals.module("framework.ops").Graph()
    api = internals.session_api()
    config = internals.proto("ConfigProto")(
        use_per_session_threads=True, inter_op_parallelism_threads=1, device_count={"GPU": 0}
    )
    # Otherwise the op would be computed ahead of the run.
    config.graph_options.optimizer_options.opt_level = -1
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    inputs = [_constant(graph, _INT32, [1], 0), _constant(graph, _INT32, [], _BINS), _constant(graph, _FLOAT, [0])]
    value = sys.modules["tensorflow.core.framework.attr_value_pb2"].AttrValue
    target = graph._create_op_internal(
        "Bincount", inputs, [inputs[2].dtype], name="probe", attrs={"T": value(type=_FLOAT)}
    )
    options = api.TF_NewBufferFromString(internals.proto("RunOptions")(trace_level=1).SerializeToString())
    buffer, metadata = api.TF_NewBuffer(), internals.proto("RunMetadata")()
    session = internals.new_raw_session(graph, config)
    try:
        api.TF_SessionRun_wrapper(session, options, {}, [], [target._c_op], buffer)
        metadata.ParseFromString(api.TF_GetBuffer(buffer))
    finally:
        api.TF_CloseSession(session)
        api.TF_DeleteSession(session)
        api.TF_DeleteBuffer(options)
        api.TF_DeleteBuffer(buffer)
    nodes = [node for device in metadata.step_stats.dev_stats for node in device.node_stats]
    scratch = max((node.memory_stats.temp_memory_size for node in nodes if node.node_name == "probe"), default=0)
    return scratch // (4 * _BINS) - 1 if scratch else None


def _constant(graph: Any, dtype: int, shape: list[int], *values: int) -> Any:
    value = sys.modules["tensorflow.core.framework.attr_value_pb2"].AttrValue
    attributes = {"dtype": value(type=dtype), "value": value()}
    tensor = attributes["value"].tensor
    tensor.dtype = dtype
    tensor.int_val.extend(values)
    for size in shape:
        tensor.tensor_shape.dim.add(size=size)
    return graph._create_op_internal(
        "Const", [], [internals.module("framework.dtypes").as_dtype(dtype)], attrs=attributes
    ).outputs[0]
