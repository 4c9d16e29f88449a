"""Imports TensorFlow and runs one op on the CPU, to see whether the install works."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec

from ...recording.vocabulary import VITAL_MODULES
from ...recording.writer import Writer
from .install import shadows
from .loading import load_tensorflow

_MODULES = {"numpy": "numpy", "protobuf": "google.protobuf", "keras": "keras", "ml-dtypes": "ml_dtypes", "h5py": "h5py"}


def probe(writer: Writer) -> None:
    if find_spec("tensorflow") is None or any(module in VITAL_MODULES for module, _ in shadows(os.getcwd())):
        return
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    fields: dict[str, object] = {}
    try:
        tensorflow = load_tensorflow(writer)
        fields.update(git_version=tensorflow.version.GIT_VERSION, compiler=tensorflow.version.COMPILER_VERSION)
        tensorflow.compat.v1.enable_eager_execution()
        fields["op_ran"] = int(tensorflow.add(1, 2)) == 3
    except Exception as error:
        fields["error"] = f"{type(error).__name__}: {error}"[-2000:]
    versions = {name: getattr(sys.modules.get(module), "__version__", None) for name, module in _MODULES.items()}
    writer.event("imported", modules={name: str(version) for name, version in versions.items() if version}, **fields)
