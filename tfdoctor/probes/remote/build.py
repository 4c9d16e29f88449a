"""Describes the TensorFlow build from its files, without importing it."""

from __future__ import annotations

import re
from importlib.util import find_spec
from pathlib import Path


class Build:
    def __init__(self) -> None:
        spec = find_spec("tensorflow_core") or find_spec("tensorflow")
        folders = list(spec.submodule_search_locations or ()) if spec else []
        self.folder = Path(folders[0]) if folders else None
        self._info = self._read("python/platform/build_info.py")
        self._header = self._read("include/third_party/gpus/cuda/cuda_config.h")

    def fields(self) -> dict[str, object]:
        cuda = self.is_cuda()
        capabilities = _first(r"TF_CUDA_COMPUTE_CAPABILITIES ([\d, ]+)", self._header) or _first(
            r"cuda_compute_capabilities\W+([^\]]+)", self._info
        )
        numbers = sorted({int(number) for number in re.findall(r"\d{2,3}", capabilities or "")})
        return {
            "version": self.version(),
            "cuda_build": cuda,
            "cuda_version": self.wanted("CUDA") if cuda else None,
            "cudnn_version": self.wanted("CUDNN") if cuda else None,
            "capabilities": [f"{number // 10}.{number % 10}" for number in numbers] if cuda else [],
        }

    def is_cuda(self) -> bool | None:
        flag = _first(r"is_cuda_build\W+(True|False)", self._info)
        return None if flag is None else flag == "True"

    def wanted(self, library: str) -> str | None:
        """The version of CUDA, CUDNN, CUBLAS and so on that the build was made against."""
        return _first(rf'TF_{library}_VERSION "([\d.]+)"', self._header) or _first(
            rf"'{library.lower()}_version(?:_number)?'\W+([\d.]+)", self._info
        )

    def version(self) -> str | None:
        if self.folder is None:
            return None
        pattern = r"(?:tensorflow|tf_nightly)(?:_(?:cpu|gpu|macos|intel|rocm|aarch64))?-(\d[^-]*)\.dist-info"
        versions = (_first(pattern, path.name) for path in sorted(self.folder.parent.glob("t*.dist-info")))
        return next(filter(None, versions), None)

    def _read(self, name: str) -> str:
        try:
            return (self.folder / name).read_text(errors="replace") if self.folder else ""
        except OSError:
            return ""


def _first(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text)
    return match.group(1) if match else None
