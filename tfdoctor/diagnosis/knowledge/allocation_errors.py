"""The many wordings of a failed GPU allocation, for runs and logs alike."""

import re

CERTAIN_PHRASES = (
    "OOM when allocating",
    "Dst tensor is not initialized",
    "failed to allocate memory",
    "ran out of memory trying to allocate",
    "CUDA_ERROR_OUT_OF_MEMORY",
    "STATUS_ALLOC_FAILED",
    "Out of memory while trying to allocate",
    "cudaErrorMemoryAllocation",
    "Status: out of memory",
)
CERTAIN = re.compile("|".join(map(re.escape, CERTAIN_PHRASES)))
# A library that cannot get its workspace says this, but so does a broken install.
POSSIBLE = re.compile(
    r"Failed to get convolution algorithm|Blas \w+ launch failed|(CUBLAS|CUDNN)_STATUS_(NOT_INITIALIZED|INTERNAL_ERROR)"
    r"|DNN library (is not found|initialization failed)|failed to create cublas handle",
    re.I,
)
ON_THE_HOST = re.compile(r"by allocator (mkl)?cpu|Allocator \((mkl)?cpu")
TENSOR = re.compile(r"shape\[([\d,]*)\] and type (\w+)")
CURE = "use a smaller batch or model, let go of tensors that are no longer needed, and stream large arrays with tf.data"
