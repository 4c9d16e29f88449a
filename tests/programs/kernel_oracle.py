"""Prints, as JSON, TensorFlow's own verdict on a GPU kernel for thousands of op and dtype pairs."""

import json

from tensorflow.core.framework import node_def_pb2
from tensorflow.python.framework import kernels, op_def_registry
from tensorflow.python.util import _pywrap_kernel_registry

from tfdoctor.recording.protos import node_attributes

DTYPES = (1, 2, 3, 4, 7, 8, 9, 10, 14, 19)
verdicts = []
for name in sorted({kernel.op for kernel in kernels.get_all_registered_kernels().kernel}):
    op = op_def_registry.get(name)
    if op is None:
        continue
    typed = [attribute for attribute in op.attr if attribute.type in ("type", "list(type)")]
    for dtype in DTYPES if typed else DTYPES[:1]:
        node = node_def_pb2.NodeDef(name="node", op=name, device="/device:GPU:0")
        for attribute in op.attr:
            if attribute.HasField("default_value"):
                node.attr[attribute.name].CopyFrom(attribute.default_value)
        for attribute in typed:
            allowed = attribute.allowed_values.list.type
            value = dtype if not allowed or dtype in allowed else allowed[0]
            if attribute.type == "type":
                node.attr[attribute.name].type = value
            else:
                node.attr[attribute.name].list.type[:] = [value]
        found = _pywrap_kernel_registry.TryFindKernelClass(node.SerializeToString())
        verdicts.append([name, node_attributes(node), bool(found)])
print(json.dumps(verdicts))
