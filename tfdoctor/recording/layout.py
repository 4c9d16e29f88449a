"""Names and sizes that the writer and the reader of a recording share."""

FORMAT = "tfdoctor-recording"
# 1: the first release.
# 2: each call site is stored once, and events refer to it by number.
VERSION = 2

MANIFEST = "recording.json"
# Left by any interpreter that the agent reached, to tell "no TensorFlow" from "no agent".
INJECTED = "injected"
EVENTS = ".events"
COUNTERS = ".counters"
# Python's own dump of the stacks at a crash. The watcher turns it into an event.
CRASH = ".crash"
# The stream of what was seen from outside the script.
WATCHER = "watcher"


# The kind of the line that stores a call site, and the one key of an object that refers to it.
CALL_SITE = "call-site"

MAX_SOURCE_LENGTH = 200
CELL_BYTES = 8
COUNTERS_BYTES = 1 << 20
CELLS = COUNTERS_BYTES // CELL_BYTES
EVENTS_BYTES = 3 << 20
# The first cell counts events that could not be written, the second holds the last errno.
LOST_CELL, ERRNO_CELL, FIRST_FREE_CELL = 0, 1, 2

PLACEMENT_LOG = ".placement"

# Once a process has ended, the zeros at the end of its counters are replaced by this mark.
TRIMMED = b"trimmed\n"
# No stream is begun that could take the whole recording past either limit. This file then says so.
RECORDING_BYTES = 512 << 20
MAX_STREAMS = 2_000
FULL = "full"
