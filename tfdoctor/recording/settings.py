"""What the agent is told by the process that watches it."""

FOLDER_VARIABLE = "TFDOCTOR_RECORDING"
# Where the agent can ask the watcher what NVML sees at this moment.
DRIVER_SOCKET_VARIABLE = "TFDOCTOR_DRIVER_SOCKET"
# Set when every placed op is wanted. Each process then writes a file with this ending.
PLACEMENT_LOG_VARIABLE = "TFDOCTOR_PLACEMENT_LOG"
