"""Finds the nodes in a saved model of any kind, without running anything stored in it."""

from __future__ import annotations

import re
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

from .keras_files import keras_graph

# Protocol buffers cannot be larger.
MAX_BYTES = 2 << 30
# Only smaller files are tried as text, which is parsed in Python.
MAX_TEXT_BYTES = 64 << 20
_KINDS = (
    ("protobuf.saved_model_pb2", "SavedModel"),
    ("protobuf.meta_graph_pb2", "MetaGraphDef"),
    ("framework.graph_pb2", "GraphDef"),
)
_OP_NAME = re.compile(r"[A-Za-z_][\w>.-]*\Z")


class UnreadableModel(Exception):
    pass


def nodes_in(model: str, tensorflow: Any, problems: list[str]) -> list[Any]:
    """Every node, function bodies included. What could not be examined is added to `problems`."""
    path = Path(model)
    try:
        if path.is_dir():
            path = _saved_model_in(path)
        if zipfile.is_zipfile(path) or path.suffix == ".keras":
            graphs = [keras_graph(path, tensorflow, problems)]
        else:
            graphs = _parse(path)
    except OSError as error:
        raise UnreadableModel(f"it cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise UnreadableModel(str(error)) from None
    nodes = []
    for graph in graphs:
        functions = {function.signature.name: function for function in graph.library.function}
        bodies = [graph.node, *(function.node_def for function in functions.values())]
        nodes += [node for body in bodies for node in body if node.op not in functions]
    return nodes


def _saved_model_in(folder: Path) -> Path:
    for name in ("saved_model.pb", "saved_model.pbtxt"):
        if (folder / name).is_file():
            return folder / name
    raise UnreadableModel("it is a folder with no saved_model.pb")


def _parse(path: Path) -> list[Any]:
    if path.stat().st_size > MAX_BYTES:
        raise UnreadableModel("it is larger than a TensorFlow graph can be")
    data = path.read_bytes()
    if data.startswith(b"\x89HDF"):
        raise UnreadableModel("it is an HDF5 file; save the model as .keras or as a SavedModel")
    for read in (_as_binary, _as_text):
        for module, name in _KINDS:
            message = getattr(import_module(f"tensorflow.core.{module}"), name)()
            try:
                read(data, message)
            except Exception:
                # Each protobuf implementation has errors of its own, and any means "not this kind".
                continue
            metas = getattr(message, "meta_graphs", [message])
            graphs = [getattr(meta, "graph_def", meta) for meta in metas]
            # Bytes of one kind often parse as another, into nonsense.
            if graphs and all(graph.node and all(_OP_NAME.match(node.op) for node in graph.node) for graph in graphs):
                return graphs
    raise UnreadableModel("it is damaged, or not a SavedModel, GraphDef, MetaGraph or .keras file")


def _as_binary(data: bytes, message: Any) -> None:
    message.ParseFromString(data)


def _as_text(data: bytes, message: Any) -> None:
    if len(data) <= MAX_TEXT_BYTES:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        import_module("google.protobuf.text_format").Parse(text, message)
