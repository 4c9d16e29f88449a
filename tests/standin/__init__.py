"""Builds the stand-in GPU, and gives the variables that switch it on."""

import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).parent
CUDA_LIBRARIES = ("cudart.so.12", "cublas.so.12", "cublasLt.so.12", "cufft.so.11", "cusolver.so.11", "cusparse.so.12")
TENSORFLOW_LIBRARIES = ("libtensorflow_framework.so.2", "libtensorflow_cc.so.2")
EMPTY = ("-x", "c", "/dev/null")


class StandIn:
    def __init__(self, folder):
        self._folder = folder
        tensorflow = find_spec("tensorflow").submodule_search_locations[0]
        # Linking to the real libraries takes 20 s. The plug-in needs only their names, so empty ones will do.
        links = [self._compile(f"names/{name}", flags=[*EMPTY, f"-Wl,-soname,{name}"]) for name in TENSORFLOW_LIBRARIES]
        flags = [f"-I{tensorflow}/include", "-Wl,--no-as-needed", *links]
        self._compile("plugin/libstandin.so", "device.c", "kernels.c", flags=flags)
        self._compile("nvml/libnvidia-ml.so.1", "nvml.c")
        self._compile("cuda/libcuda.so.1", "cuda.c")
        # TensorFlow lists a card once the seven libraries load, whatever is in them.
        self._compile("libraries/libcudnn.so.9", flags=EMPTY)
        for name in CUDA_LIBRARIES:
            shutil.copy(folder / "libraries/libcudnn.so.9", folder / f"libraries/lib{name}")

    def gpu(self, **settings):
        """A card that TensorFlow computes on. A setting such as `gpu_count` is STANDIN_GPU_COUNT."""
        return {
            **self.driver("nvml", **settings),
            "TF_PLUGGABLE_DEVICE_LIBRARY_PATH": str(self._folder / "plugin/libstandin.so"),
            "STANDIN_GPU_KERNELS": str(HERE / "kernel_table.txt"),
        }

    def driver(self, *parts, **settings):
        """Any of "nvml", "cuda" and "libraries": a card to look for, but not to use."""
        return {
            "LD_LIBRARY_PATH": ":".join(str(self._folder / part) for part in parts),
            "STANDIN_GPU_LEDGER": tempfile.mkdtemp(dir=self._folder),
            **{f"STANDIN_{name.upper()}": str(value) for name, value in settings.items()},
        }

    def _compile(self, name, *sources, flags=()):
        target = self._folder / name
        target.parent.mkdir(exist_ok=True)
        command = ["gcc", "-O1", "-Wall", "-shared", "-fPIC", *(HERE / source for source in sources), *flags]
        subprocess.run([*command, "-o", target], check=True)
        return target
