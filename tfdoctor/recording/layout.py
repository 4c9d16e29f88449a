"""Names and sizes that the writer and the reader of a recording share."""

FORMAT = "tfdoctor-recording"
# 1: the first release.
VERSION = 1

MANIFEST = "recording.json"
# Left by any interpreter that the agent reached, to tell "no TensorFlow" from "no agent".
INJECTED = "injected"
EVENTS = ".events"
COUNTERS = ".counters"
# Python's own dump of the stacks at a crash. The watcher turns it into an event.
CRASH = ".crash"
# The stream of what was seen from outside the script.
WATCHER = "watcher"

FOLDER_VARIABLE = "TFDOCTOR_RECORDING"

MAX_SOURCE_LENGTH = 200
CELL_BYTES = 8
COUNTERS_BYTES = 1 << 20
EVENTS_BYTES = 3 << 20
# The first cell counts events that could not be written, the second holds the last errno.
LOST_CELL, ERRNO_CELL, FIRST_FREE_CELL = 0, 1, 2

# Where the agent can ask the watcher what NVML sees at this moment.
DRIVER_SOCKET_VARIABLE = "TFDOCTOR_DRIVER_SOCKET"
# Set when every placed op is wanted. Each process then writes a file with this ending.
PLACEMENT_LOG_VARIABLE = "TFDOCTOR_PLACEMENT_LOG"
PLACEMENT_LOG = ".placement"

INTRA_VARIABLE, INTER_VARIABLE = "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"
THREAD_VARIABLES = (
    INTRA_VARIABLE,
    INTER_VARIABLE,
    "TF_OVERRIDE_GLOBAL_THREADPOOL",
    "TF_GPU_THREAD_MODE",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
)
# With those above, these are the only variables that are ever recorded.
BEHAVIOUR_VARIABLES = (
    "TF_CPP_MIN_LOG_LEVEL",
    "TF_DETERMINISTIC_OPS",
    "TF_CUDNN_DETERMINISTIC",
    "TF_CUDNN_USE_AUTOTUNE",
    "TF_ENABLE_ONEDNN_OPTS",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "TF_GPU_ALLOCATOR",
    "TF_USE_LEGACY_KERAS",
    "TF_XLA_FLAGS",
    "XLA_FLAGS",
    "KERAS_BACKEND",
    "NVIDIA_TF32_OVERRIDE",
    "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION",
)
# These may rightly differ from machine to machine.
PLACE_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "CUDA_HOME",
    "CUDA_PATH",
    "NVIDIA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PYTHONPATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
)
