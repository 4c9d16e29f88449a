"""Loads the CUDA driver and libraries as this TensorFlow would. It makes no context, so takes no memory."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path
from typing import Any

from ...recording.writer import Writer
from .build import Build

# Library, its name in the build's header, and its folder in NVIDIA's wheels. TensorFlow needs all.
_REQUIRED = (
    ("cudart", "CUDART", "cuda_runtime"),
    ("cublas", "CUBLAS", "cublas"),
    ("cublasLt", "CUBLAS", "cublas"),
    ("cufft", "CUFFT", "cufft"),
    ("cusolver", "CUSOLVER", "cusolver"),
    ("cusparse", "CUSPARSE", "cusparse"),
    ("cudnn", "CUDNN", "cudnn"),
)
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


def probe(writer: Writer) -> None:
    build = Build()
    writer.event("tensorflow-build", **build.fields())
    writer.event("cuda-driver", visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"), **_driver())
    if not build.is_cuda() or build.folder is None or sys.platform != "linux":
        return
    for name, key, wheel in _REQUIRED:
        version = build.wanted(key)
        if version:
            # Up to CUDA 11, the runtime's file name has a minor version too.
            soname = f"lib{name}.so.{version if key == 'CUDART' else version.partition('.')[0]}"
            writer.event(
                "cuda-library", name=soname, **_library(soname, build.folder.parent / "nvidia" / wheel / "lib")
            )


def _driver() -> dict[str, object]:
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return {"loaded": False}
    status, count, capabilities = cuda.cuInit(0), ctypes.c_int(), []
    if status == 0:
        cuda.cuDeviceGetCount(ctypes.byref(count))
    for index in range(count.value):
        device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        cuda.cuDeviceGet(ctypes.byref(device), index)
        cuda.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        cuda.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
        capabilities.append(f"{major.value}.{minor.value}")
    return {"loaded": True, "init_status": status, "capabilities": capabilities}


def _library(soname: str, wheel_folder: Path) -> dict[str, object]:
    # The loader's order: LD_LIBRARY_PATH, then TensorFlow's RUNPATH into the wheels, then the system's.
    folders = [*filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")), str(wheel_folder)]
    path = next(filter(os.path.isfile, (os.path.join(folder, soname) for folder in folders)), soname)
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        return {"error": str(error)}
    return {"path": path if path != soname else _mapped(soname), "version": _version(library, soname)}


def _mapped(soname: str) -> str:
    try:
        lines = Path("/proc/self/maps").read_text().splitlines()
    except OSError:
        return soname
    return next((line.split(None, 5)[5] for line in lines if f"/{soname}" in line), soname)


def _version(library: Any, soname: str) -> str | None:
    if soname.startswith("libcudnn") and hasattr(library, "cudnnGetVersion"):
        number = library.cudnnGetVersion()
        major, rest = divmod(number, 10000 if number >= 90000 else 1000)
        return f"{major}.{rest // 100}.{rest % 100}"
    number = ctypes.c_int()
    if soname.startswith("libcudart") and hasattr(library, "cudaRuntimeGetVersion"):
        library.cudaRuntimeGetVersion(ctypes.byref(number))
    return f"{number.value // 1000}.{number.value % 1000 // 10}" if number.value else None
