"""Reads the kernel registry, and the ops in saved models."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any

from ...recording import protos
from ...recording.writer import Writer
from .loading import internal, load_tensorflow
from .model_files import UnreadableModel, nodes_in


def probe(writer: Writer, *models: str) -> None:
    # A CUDA build registers its kernels even without a card, so no card is used.
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    tensorflow = load_tensorflow(writer)
    definitions = _op_definitions()
    if tensorflow.test.is_built_with_cuda():
        registry = protos.kernels_by_op(internal("framework.kernels").get_all_registered_kernels())
        for op_type in sorted(definitions):
            writer.event("op-kernels", **protos.kernel_fields(op_type, definitions[op_type], registry.get(op_type, ())))
    for model in models:
        problems: list[str] = []
        try:
            uses = [_use(node, definitions) for node in nodes_in(model, tensorflow, problems)]
        except UnreadableModel as error:
            writer.event("model-problem", model=model, reason=str(error), fatal=True)
            continue
        writer.event("ops-used", ops=list({repr(use): use for use in uses}.values()))
        for problem in problems:
            writer.event("model-problem", model=model, reason=problem)


def _op_definitions() -> dict[str, Any]:
    api = internal("client.session").tf_session
    listed = import_module("tensorflow.core.framework.op_def_pb2").OpList.FromString(
        api.TF_GetBuffer(api.TF_GetAllOpList())
    )
    return {definition.name: definition for definition in listed.op}


def _use(node: Any, definitions: dict[str, Any]) -> dict[str, object]:
    # Saved graphs leave out attributes that have their default, and a kernel needs them all.
    for attribute in definitions[node.op].attr if node.op in definitions else ():
        if attribute.name not in node.attr and attribute.HasField("default_value"):
            node.attr[attribute.name].CopyFrom(attribute.default_value)
    return {"op_type": node.op, "attributes": protos.node_attributes(node)}
