"""Saves a CUDA build's kernel registry as the snapshot that answers for CPU builds. No GPU is needed.

python scripts/kernel_snapshot.py [PYTHON]
"""

import gzip
import sys

import msgspec

from tfdoctor.diagnosis.knowledge.kernel_registry import SNAPSHOT_FILE, Snapshot
from tfdoctor.probes.runner import run_probe
from tfdoctor.recording.events.placement import OpKernels
from tfdoctor.recording.events.process import TensorflowLoaded
from tfdoctor.recording.model import Stream

found = Stream(run_probe(sys.argv[1] if sys.argv[1:] else sys.executable, "kernels"))
loaded = found.last(TensorflowLoaded)
if loaded is None or not found.all(OpKernels):
    sys.exit("that interpreter has no working CUDA build of TensorFlow")
ops = [msgspec.structs.replace(op, time=0.0) for op in found.all(OpKernels)]
SNAPSHOT_FILE.write_bytes(gzip.compress(msgspec.json.encode(Snapshot(loaded.version, ops)), mtime=0))
print(f"saved {len(ops)} ops of TensorFlow {loaded.version} in {SNAPSHOT_FILE}")
