"""Prints kernel_table.txt: the CUDA build's GPU kernels that the stand-in can compute on the host.

Run it under tensorflow-cpu, with a file that holds the CUDA build's serialised KernelList.
"""

import itertools
import sys
from collections import defaultdict
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework import kernel_def_pb2
from tensorflow.python.framework import kernels, op_def_registry


def numbers(*dtypes):
    return {tf.as_dtype(dtype).as_datatype_enum for dtype in dtypes}


PLAIN = numbers("float32", "float64", "float16", "int32", "int64", "uint8", "bool", "complex64")
OPAQUE = numbers(tf.string, tf.resource, tf.variant)
# The dtypes that update() in kernels.c can add and subtract.
UPDATABLE = numbers("float32", "float64", "int64")
UPDATES = {"AssignAddVariableOp", "AssignSubVariableOp"}
ASSIGNMENTS = {"AssignVariableOp", "Assign", *UPDATES}


def is_computable(name):
    op = op_def_registry.get(name)
    if op is None:
        return False
    opaque = any(argument.is_ref or argument.type in OPAQUE for argument in [*op.input_arg, *op.output_arg])
    calls = any("func" in attribute.type for attribute in op.attr)
    stateful = op.is_stateful and "Random" not in name and name != "TruncatedNormal"
    return name in ASSIGNMENTS or not (opaque or calls or stateful)


def covers(candidates, dtypes):
    return any(
        all(dtypes[limit.name] in limit.allowed_values.list.type for limit in kernel.constraint if limit.name in dtypes)
        for kernel in candidates
    )


def lines(cuda_kernels):
    own = defaultdict(list)
    for kernel in kernels.get_all_registered_kernels().kernel:
        if not kernel.label:
            own[kernel.op, kernel.device_type].append(kernel)
    for kernel in cuda_kernels:
        if kernel.device_type != "GPU" or kernel.label or not is_computable(kernel.op):
            continue
        choices = [[one for one in limit.allowed_values.list.type if one in PLAIN] for limit in kernel.constraint]
        for choice in itertools.product(*choices):
            dtypes = {limit.name: dtype for limit, dtype in zip(kernel.constraint, choice, strict=True)}
            anywhere = kernel.op not in ASSIGNMENTS and covers(
                own[kernel.op, "GPU"] + own[kernel.op, "DEFAULT"], dtypes
            )
            if anywhere or not covers(own[kernel.op, "CPU"], dtypes):
                continue
            if kernel.op not in UPDATES or choice[0] in UPDATABLE:
                key = " ".join([kernel.op, *sorted(f"{name}={dtype}" for name, dtype in dtypes.items())])
                yield key, " ".join([key, *(f"@{name}" for name in kernel.host_memory_arg)])


table = {}
for key, line in lines(kernel_def_pb2.KernelList.FromString(Path(sys.argv[1]).read_bytes()).kernel):
    table.setdefault(key, line)
print("\n".join(table.values()))
