"""How to read datasets and iterators in each version."""

from __future__ import annotations

import functools
import re
from typing import Any

from .frames import calling_frames
from .graphs import called_graphs, python_token, registered_function
from .loaded import module

_DATA_FILES = re.compile(r"python[\\/](data|util)[\\/]")


def unwrapped_dataset(dataset: Any) -> Any:
    adapter = module("data.ops.dataset_ops").DatasetV1Adapter
    while isinstance(dataset, adapter):
        dataset = dataset._dataset
    return dataset


def dataset_builder() -> tuple[str | None, bool]:
    """The public method that is building a dataset, and whether Keras called it to wrap its input."""
    method = None
    for frame in calling_frames(30):
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if not _is_data_file(file):
            return method, "keras" in file and "data_adapter" in file
        if file.endswith(("dataset_ops.py", "readers.py")):
            method = None if name.startswith("_") else method if name == "apply" else name
    return method, False


@functools.lru_cache(maxsize=256)
def _is_data_file(file: str) -> bool:
    return bool(_DATA_FILES.search(file))


def py_dataset_workers() -> dict[str, Any]:
    """While Keras 3 wraps a PyDataset: the fields of a `Stage` that say how it is read."""
    for frame in calling_frames(30):
        if frame.f_code.co_filename.endswith("py_dataset_adapter.py") and "self" in frame.f_locals:
            fields = vars(frame.f_locals["self"].py_dataset)
            return {"workers": fields.get("_workers", 1), "multiprocessing": bool(fields.get("_use_multiprocessing"))}
    return {}


def parallel_calls(dataset: Any) -> int:
    """How many calls the stage makes at once: -1 if TensorFlow chooses, or if that is not known."""
    fields = vars(dataset)
    for name in ("_num_parallel_calls", "_num_parallel_calls_t", "_num_parallel_reads"):
        width = fields.get(name)
        if width is not None:
            return _known_value(width) or -1
    return -1 if "ParallelInterleave" in type(dataset).__name__ else 1


def _known_value(number: Any) -> int | None:
    """`constant_value` is not used, because the tensor could no longer be fed after it."""
    if isinstance(number, int) or type(number).__name__ == "EagerTensor":
        return int(number)
    constant = number.op.get_attr("value") if hasattr(number, "op") and number.op.type == "Const" else None
    return None if constant is None else int(module("framework.tensor_util").MakeNdarray(constant))


def _mapped_graph(dataset: Any) -> Any:
    fields = vars(dataset)
    return getattr(getattr(fields.get("_map_func") or fields.get("_predicate"), "function", None), "graph", None)


def mapped_op_types(dataset: Any) -> list[str]:
    graph = _mapped_graph(dataset)
    return [] if graph is None else [op.type for op in graph.get_operations()]


def python_tokens(dataset: Any) -> list[str]:
    """Those of the Python functions that this stage calls. A generator's are in the functions of its function."""
    graph = _mapped_graph(dataset)
    graphs = () if graph is None else (graph, *called_graphs(graph).values())
    tokens = filter(None, (python_token(op) for each in graphs for op in each.get_operations()))
    # A generator has two more, which are called only when an iterator starts and ends.
    others = ("get_next_id", "finalize_py_func")
    return [token for token in tokens if getattr(registered_function(token), "__name__", "") not in others]


def stage_size(dataset: Any) -> int | None:
    """The size of a batch or of a buffer."""
    size = vars(dataset).get("_batch_size", vars(dataset).get("_buffer_size"))
    return None if size is None else _known_value(size)


def iterator_handle(iterator: Any) -> int:
    """The id of the tensor through which a function reads this iterator."""
    return int(iterator._iterator_resource._id)


def dataset_inputs(dataset: Any) -> list[Any]:
    return list(dataset._inputs())


def dataset_of(iterator: Any) -> Any:
    """None if the iterator has not kept it."""
    return vars(iterator).get("_dataset")


def iterator_op(iterator: Any) -> Any:
    return iterator._iterator_resource.op
