"""Has TensorFlow create each of its pools, for the agent to measure, and lists the BLAS and OpenMP pools."""

from __future__ import annotations

import os
import runpy

from ...recording.writer import Writer
from .loading import internal, load_tensorflow


def probe(writer: Writer, intra: str, inter: str, threadpoolctl: str) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    tensorflow = load_tensorflow(writer)
    if int(intra):
        tensorflow.config.threading.set_intra_op_parallelism_threads(int(intra))
    if int(inter):
        tensorflow.config.threading.set_inter_op_parallelism_threads(int(inter))
    internal("eager.context").context().ensure_initialized()
    tensorflow.compat.v1.Session()
    try:
        # tfdoctor's own copy, since nothing need be installed here.
        pools = runpy.run_path(threadpoolctl)["threadpool_info"]()
    except Exception as error:
        writer.event("probe-failed", probe="BLAS and OpenMP", reason=f"threadpoolctl does not run here ({error})")
        return
    for pool in pools:
        writer.event("native-pool", library=pool["prefix"], api=pool["user_api"], size=pool["num_threads"])
