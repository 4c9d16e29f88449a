"""What TensorFlow's messages and errors mean. `run`, `env` and `logs` all read them by this one list."""

from dataclasses import dataclass

from ...recording.vocabulary import LogLevel
from . import allocation_errors
from .gpu_causes import CURES


@dataclass(frozen=True)
class Known:
    meaning: str
    # A message is this one if it holds one of the phrases, or comes from one of the source files.
    phrases: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    # Short phrases could stand in any message, so each counts only in one from this source file.
    tied: tuple[tuple[str, str], ...] = ()
    # None if it is harmless.
    rule: str | None = None
    cause: str = ""
    cure: str = ""
    # A harmless message matters after all beside a finding of this rule.
    part_of: str | None = None


_KERAS_2 = "pip install tf_keras, and set TF_USE_LEGACY_KERAS=1 before Python starts"
SAME_KERAS = (
    "load it with the Keras that saved it, and save it again as .keras, or move its weights; "
    f"for a Keras 2 model: {_KERAS_2}; for a Keras 3 model: pip install -U tensorflow"
)
_IMPORT, _KERAS, _GPU, _KILLED = "tensorflow-import-failed", "keras-mismatch", "gpu-not-visible", "process-killed"


def _matters(rule: str, cause: str, meaning: str, cure: str, *phrases: str) -> Known:
    return Known(meaning, phrases, rule=rule, cause=cause, cure=cure)


def _no_gpu(cause: str, meaning: str, *phrases: str) -> Known:
    return _matters(_GPU, cause, meaning, CURES[cause], *phrases)


def _harmless(
    meaning: str,
    *phrases: str,
    sources: tuple[str, ...] = (),
    tied: tuple[tuple[str, str], ...] = (),
    part_of: str | None = None,
) -> Known:
    return Known(meaning, phrases, sources, tied, part_of=part_of)


MATTERS = (
    _matters("tensorflow-missing", "", "TensorFlow is not installed", "pip install tensorflow", "named 'tensorflow'"),
    _matters(
        _IMPORT, "numpy-2", "a module built for NumPy 1 met NumPy 2",
        "pip install 'numpy<2', or upgrade to TensorFlow 2.18 or later",
        "compiled using NumPy 1.x", "_ARRAY_API not found", "umath failed to import", "numpy.dtype size changed",
    ),
    _matters(
        _IMPORT, "protobuf-too-new", "protobuf is too new for this TensorFlow", "pip install 'protobuf<3.21'",
        "Descriptors cannot not be created directly", "Descriptors cannot be created directly",
    ),
    _matters(
        _IMPORT, "protobuf-too-old", "protobuf is too old for this TensorFlow",
        "pip install tensorflow, which brings protobuf into its range",
        "name 'runtime_version' from 'google.protobuf'", "name 'builder' from 'google.protobuf",
        "incompatible Protobuf Gencode/Runtime", "mismatched Protobuf Gencode/Runtime major",
    ),
    _matters(
        _IMPORT, "dll", "Windows cannot load TensorFlow's DLLs",
        "install Microsoft's Visual C++ Redistributable, and check for 64-bit Python and a CPU with AVX",
        "DLL load failed while importing _pywrap", "DLL load failed: ",
    ),
    _matters(
        _IMPORT, "system-library", "the system's C or C++ library is too old for this build",
        "use an older TensorFlow, or a container; with conda: conda install -c conda-forge libstdcxx-ng",
        "version `GLIBC", "version `CXXABI",
    ),
    _matters(
        _IMPORT, "metal-plugin", "the tensorflow-metal plug-in does not fit this TensorFlow",
        "pip install -U tensorflow-metal, or pip uninstall tensorflow-metal", "libmetal_plugin.dylib, ",
    ),
    _matters(
        "dependency-conflict", "pyarrow", "TensorFlow and another library, usually PyArrow, clash on macOS",
        "pip install 'tensorflow<2.20'", "mutex lock failed: Invalid argument", "RAW: Lock blocking",
    ),
    _matters(
        "dependency-conflict", "cudnn", "the cuDNN that was loaded is older than this build needs",
        "pip install 'tensorflow[and-cuda]', and take the old cuDNN off LD_LIBRARY_PATH",
        "Loaded runtime CuDNN library",
    ),
    _matters(
        _KERAS, "legacy-flag", "TF_USE_LEGACY_KERAS is set, but tf_keras is not installed",
        "pip install tf_keras, or unset TF_USE_LEGACY_KERAS", "you do not have the tf_keras package installed",
    ),
    _matters(
        _KERAS, "saved-model", "the model was saved by another Keras", SAME_KERAS,
        "Unrecognized keyword arguments: ['batch_shape'", "Keras 3 only supports V3 `.keras` files",
        "Could not locate function 'mse'", "Could not locate function 'mae'", "parent module keras.src.",
        "parent module tf_keras.", "Unknown dtype policy: 'DTypePolicy'", "Could not locate class 'TFOpLambda'",
        "Unknown layer: 'TFOpLambda'",
    ),
    _matters(
        _KERAS, "keras-2-code", "the code is written for Keras 2, and Keras 3 is installed",
        f"{_KERAS_2}, and use tf.keras in place of import keras; or port the code",
        "is not available with Keras 3", "is not supported in Keras 3", "is deprecated in Keras 3", "Keras is Keras 3",
        "named 'tf_keras'", "named 'keras.engine", "named 'keras.src.engine", "named 'keras.preprocessing.text",
        "named 'keras.wrappers.scikit", "name 'ImageDataGenerator' from 'keras.",
        "keras.backend' has no attribute 'get_",
        "KerasTensor cannot be used as input to a TensorFlow function", "Argument(s) not recognized: {'lr'",
        "Invalid filepath extension for saving", "has no attribute 'fit_generator'",
    ),
    _matters(
        "removed-api", "contrib", "tf.contrib and tensorflow.examples went with TensorFlow 1",
        "port the code to tf.keras or tf_slim, or run it on TensorFlow 1.15 with Python 3.7",
        "named 'tensorflow.contrib'", "'tensorflow' has no attribute 'contrib'", "v1' has no attribute 'contrib'",
        "name 'contrib' from 'tensorflow'", "named 'tensorflow.examples",
    ),
    _matters(
        "removed-api", "estimator", "tf.estimator went with TensorFlow 2.15",
        "port the code to Keras, or pip install 'tensorflow<2.16'",
        "'tensorflow' has no attribute 'estimator'", "v1' has no attribute 'estimator'",
    ),
    _matters(
        "removed-api", "eager", "TensorFlow 1 code is running with eager execution on",
        "call tf.compat.v1.disable_eager_execution() straight after the import",
        "tf.placeholder() is not compatible with eager", "tf.gradients is not supported when eager",
        "when eager execution is enabled, `var_list` must",
    ),
    _no_gpu("missing-library", "CUDA libraries are missing, so no GPU is used", "Cannot dlopen some GPU libraries"),
    _no_gpu(
        "driver-mismatch", "the driver's kernel module and libraries differ",
        "does not match DSO version", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "CUDA_ERROR_COMPAT_NOT_SUPPORTED",
    ),
    _no_gpu("driver-too-old", "the driver is too old for this CUDA", "driver version is insufficient"),
    _no_gpu(
        "unsupported-capability", "this build has no code for the card",
        "CUDA_ERROR_INVALID_PTX", "CUDA_ERROR_NO_BINARY_FOR_GPU", "not built with CUDA kernel binaries",
        "The minimum required Cuda capability", "no kernel image is available",
    ),
    _matters(
        "gpu-out-of-memory", "", "the GPU ran out of memory", allocation_errors.CURE, *allocation_errors.CERTAIN_PHRASES
    ),
    _matters(
        "cpu-only-op", "pinned", "an op was pinned to a GPU, but has no GPU kernel",
        "create it outside the tf.device scope, or turn on soft placement", "no supported kernel for GPU devices",
    ),
    _matters(
        "retracing", "", "TensorFlow warned of retracing, which may be only buckets",
        "tfdoctor run tells whether it goes on, and which argument causes it", "triggered tf.function retracing",
    ),
    _matters(
        "setting-too-late", "", "a setting was made after TensorFlow had started",
        "make it before the first op or variable; tfdoctor run names that line",
        "cannot be modified after being initialized", "cannot be modified after initialization",
    ),
    _matters(
        _KILLED, "SIGILL", "the CPU lacks an instruction that this build uses, usually AVX",
        "use a build made for this CPU, or a machine with AVX; an emulated x86 container has none",
        "Illegal instruction", "compiled to use AVX instructions, but these aren't available",
    ),
    _matters(
        _KILLED, "SIGSEGV", "native code crashed",
        "check the install with tfdoctor env; if it is sound, report the crash", "Segmentation fault",
    ),
    _matters(
        _KILLED, "SIGABRT", "native code gave up", "read the last message before the abort; it names the failed check",
        "Aborted (core dumped)", "Fatal Python error: Aborted", "] Check failed: ",
    ),
    _matters(
        _KILLED, "out-of-memory", "the system killed the process for lack of memory",
        "use a smaller batch or shuffle buffer, stream the data, or ask for more memory",
        "oom-kill", "oom_kill event", "OOMKilled", "Out of memory: Killed process",
    ),
)  # fmt: skip

FEATURES = _harmless(
    "a build for this CPU could be a little faster",
    "This TensorFlow binary is optimized",
    sources=("cpu_feature_guard",),
)
DEVICE_MADE = _harmless(
    "a GPU is ready; this is printed once for each session",
    "Creating TensorFlow device", "Created TensorFlow device", "Created device /",
)  # fmt: skip
LIBRARY_MISSING = _harmless(
    "a library for GPUs is absent, which matters only if one is to be used",
    "Could not load dynamic library", "Could not dlopen library", "Error loading CUDA libraries",
    "Failed to determine cuDNN version", part_of=_GPU,
)  # fmt: skip
HARMLESS = (
    FEATURES,
    DEVICE_MADE,
    _harmless("TensorRT is optional", "Could not find TensorRT", "dlopen some TensorRT", "libnvinfer"),
    LIBRARY_MISSING,
    _harmless("a note about logging itself", "before absl::InitializeLog"),
    _harmless(
        "no NVIDIA driver or card, so the CPU is used; if you expect a GPU, run tfdoctor devices",
        "call to cuInit", "Could not find cuda drivers", "Ignore above cudart dlerror", sources=("cuda_diagnostics",),
        part_of=_GPU,
    ),
    _harmless("no real error: a plug-in is registered twice", "Unable to register cu", "placer already registered"),
    _harmless("oneDNN is on, so sums may round differently", "oneDNN custom operations are on"),
    _harmless("a library was found", "uccessfully opened", "Loaded cuDNN version"),
    _harmless("the machine gives no NUMA layout, so node 0 is assumed", "NUMA node", "NUMA support"),
    _harmless("the end of a dataset", "End of sequence"),
    _harmless("where an op was placed", "Executing op ", "Device mapping:", sources=("placer", "simple_placer")),
    _harmless(
        "a description of the machine",
        "Adding visible gpu", "Device interconnect", "CPU Frequency", "StreamExecutor device",
        "Falling back to default granularity",
        tied=tuple(("gpu_device", phrase) for phrase in ("Found device", "DMA: ", ": Y", ": N")),
    ),
    _harmless(
        "a note about the compiler",
        "XLA service", "Compiled cluster using XLA", "Not creating XLA devices", "TensorFloat-32",
        tied=(("mlir_graph_optimization_pass", "MLIR"), ("dump_mlir_util", "MLIR")),
    ),
    _harmless("a buffer is filling", "Filling up shuffle buffer", "Shuffle buffer filled"),
    _harmless("a large array was allocated on the host", "exceeds 10% of"),
    _harmless(
        "an old name or format that still works",
        "is deprecated", "The name tf.", "contrib module will not be included", "is considered legacy",
    ),
    _harmless("a note about saving or loading", "Assets written to", "Restoring parameters from", "untraced functions"),
    _harmless("the allocator's account of its memory", sources=("bfc_allocator",), part_of="gpu-out-of-memory"),
)  # fmt: skip
_RECOVERED = _harmless("a faster algorithm did not fit, and a slower one is used", "this is not a failure")
_SOUGHT = {phrase: known for known in MATTERS for phrase in known.phrases}


def identify(text: str, source: str = "", level: LogLevel = LogLevel.EXCEPTION) -> Known | None:
    """By the phrase that comes first, since in a log the text may run on into the program's own output."""
    # What ended the program is never harmless, whatever it says.
    harmless = () if level in (LogLevel.EXCEPTION, LogLevel.FATAL) else HARMLESS
    if harmless and _RECOVERED.phrases[0] in text:
        return _RECOVERED
    places = {
        known: min(found)
        for known in (*MATTERS, *harmless)
        if (found := [text.index(phrase) for phrase in known.phrases if phrase in text and source not in _SOUGHT])
    }
    file = source.partition(".")[0]
    by_source = (
        known
        for known in harmless
        if file in known.sources or any(file == own and phrase in text for own, phrase in known.tied)
    )
    known = _SOUGHT.get(source) or min(places, key=places.__getitem__, default=None) or next(by_source, None)
    on_host = known and known.rule == "gpu-out-of-memory" and allocation_errors.ON_THE_HOST.search(text)
    return None if on_host else known


def sought_phrases() -> list[str]:
    return list(_SOUGHT)
