"""Names and sizes that the writer and the reader of a recording share."""

FORMAT = "tfdoctor-recording"
# 1: the first release.
VERSION = 1

MANIFEST = "recording.json"
# Left by any interpreter that the agent reached, to tell "no TensorFlow" from "no agent".
INJECTED = "injected"
EVENTS = ".events"
COUNTERS = ".counters"
# The stream of what was seen from outside the script.
WATCHER = "watcher"

FOLDER_VARIABLE = "TFDOCTOR_RECORDING"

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
