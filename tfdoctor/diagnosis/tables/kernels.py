"""The table of which ops have GPU kernels: those that a run or a model used, or that were asked about."""

from collections.abc import Iterator

from ...recording.events.install import ProbeFailed
from ...recording.events.placement import Attributes, KernelQuestion, ModelProblem, OpsUsed
from ...recording.model import Recording, Stream
from ...recording.vocabulary import Subject
from ..catalog import TableMaker
from ..knowledge.kernel_registry import Registry, data_dtypes, host_work
from ..types import Row


def _streams(recording: Recording) -> list[Stream]:
    asked = recording.probed(Subject.KERNELS)
    return [asked] if asked else [process.stream for process in recording.processes if process.all(OpsUsed)]


def _rows(recording: Recording) -> list[Row]:
    rows: dict[str, Row] = {}
    for stream in _streams(recording):
        for row in _rows_of(stream):
            if row["op_type"] not in rows or row["gpu_as_used"] is False:
                rows[row["op_type"]] = row
    return sorted(rows.values(), key=lambda row: (row["gpu_as_used"] is not False, row["op_type"]))


def _rows_of(stream: Stream) -> Iterator[Row]:
    registry = Registry(stream)
    uses: dict[str, list[Attributes]] = {}
    if question := stream.last(KernelQuestion):
        uses = {
            name: [] for name in (question.op_types if question.op_types or question.models else registry.cpu_only())
        }
    for event in stream.all(OpsUsed):
        for use in event.ops:
            uses.setdefault(use.op_type, []).append(use.attributes)
    for op_type, used in uses.items():
        gpu = registry.has_gpu_kernel(op_type)
        misfits = [attributes for attributes in used if registry.fits_gpu(op_type, attributes) is False]
        works = {host_work(op_type, attributes) for attributes in misfits or ([] if gpu else [{}])}
        yield {
            "op_type": op_type,
            "gpu": bool(gpu),
            "gpu_dtypes": registry.gpu_dtypes(op_type),
            "used_dtypes": _dtypes(used),
            "gpu_as_used": not misfits if used and gpu is not None else None,
            "cpu_only_dtypes": _dtypes(misfits),
            "note": "no kernel in the registry: XLA-only, custom or rewritten" if gpu is None else _normal(works),
            "basis": "measured" if registry.measured else "predicted",
            "source": registry.source,
            "named": not used,
        }


def _dtypes(uses: list[Attributes]) -> list[str]:
    return sorted({dtype for attributes in uses for dtype in data_dtypes(attributes)})


def _normal(works: set[str | None]) -> str | None:
    return None if not works or None in works else f"normal: {min(filter(None, works))}"


def _caption(recording: Recording) -> str:
    stream = _streams(recording)[0]
    sentences = [f"From {Registry(stream).source}."]
    if stream.all(OpsUsed):
        sentences.append("Ops that can run on a GPU as they are used are left out unless -v is given.")
    sentences += [f"TensorFlow could not be asked: {failure.reason}." for failure in stream.all(ProbeFailed)]
    sentences += [f"In {problem.model}, {problem.reason}." for problem in stream.all(ModelProblem)]
    return " ".join(sentences)


KERNELS = TableMaker(
    name="kernels",
    is_detail=True,
    title="GPU kernels",
    order=32,
    rows=_rows,
    caption=_caption,
    brief=lambda rows: [row for row in rows if row["named"] or not row["gpu_as_used"]],
    subjects=(Subject.RUN, Subject.KERNELS),
    featured_by=(Subject.KERNELS,),
    columns={
        "op_type": "op type",
        "gpu": "GPU kernel",
        "cpu_only_dtypes": "none for",
        "gpu_dtypes": "dtypes on a GPU",
        "note": "note",
    },
)
