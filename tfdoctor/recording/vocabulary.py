"""The fixed words that the writers and the readers of a recording share. Released values never change."""

from enum import Enum

# If a file of the user's has one of these names, importing TensorFlow would run that file.
VITAL_MODULES = ("tensorflow", "keras", "numpy")


class Term(str, Enum):
    """A constant that is written, compared and printed as its plain value."""

    def __str__(self) -> str:
        return str(self.value)


class Area(Term):
    """A part of what is observed. Each can fail by itself, and has its own share of the recording."""

    # The agent's core, and the counts of steps. Every check that needs the agent needs this area.
    PROCESS = "process"
    SESSIONS = "sessions"
    GRAPHS = "graphs"
    VARIABLES = "variables"
    FEEDS = "feeds"
    FUNCTIONS = "functions"
    XLA = "xla"
    KERAS = "keras"
    PIPELINES = "pipelines"
    DEVICES = "devices"
    GPU_MEMORY = "gpu-memory"
    PLACEMENT = "placement"
    THREADS = "threads"
    FORKS = "forks"
    SETTINGS = "settings"
    FAILURES = "failures"
    CRASHES = "crashes"
    TIMING = "timing"
    # What `run --ops` adds.
    OPS = "ops"
    # The watcher's samples of memory and CPU time.
    SAMPLING = "sampling"


class Subject(Term):
    """The command that made a recording."""

    RUN = "run"
    ENV = "env"
    DEVICES = "devices"
    KERNELS = "kernels"
    LOGS = "logs"
    THREADS = "threads"
    # `threads --pid` and `threads --tune`.
    PID = "pid"
    TUNE = "tune"


class StepUnit(Term):
    SESSION_RUN = "session run"
    FUNCTION_CALL = "function call"
    ITERATOR_ELEMENT = "iterator element"


class Phase(Term):
    """What a process is doing. At any moment it is in exactly one."""

    IMPORT = "import"
    TRACING = "tracing"
    COMPILING = "compiling"
    INPUT = "input"
    STEPS = "steps"
    EAGER = "eager"
    CALLBACKS = "callbacks"
    VALIDATION = "validation"
    SAVING = "saving"
    OTHER = "other"


class Work(Term):
    """A part of a phase that is timed by its name or its line."""

    BATCH_CALLBACK = "batch-callback"
    EPOCH_CALLBACK = "epoch-callback"
    # At the start or end of a whole fit, evaluate or predict.
    OTHER_CALLBACK = "other-callback"
    # The validation of a fit, and a call of evaluate.
    VALIDATION = "validation"
    EVALUATION = "evaluation"
    SAVING = "saving"
    LOGGING = "logging"
    EPOCH_SET_UP = "epoch-set-up"
    # A notebook waits for its next cell.
    BETWEEN_CELLS = "between-cells"


class EagerKind(Term):
    """What a line's eager ops belong to."""

    PLAIN = "plain"
    # A Keras loop, or a tf.function, that a setting has made run eagerly.
    RUN_EAGERLY = "run-eagerly"
    FUNCTIONS_EAGERLY = "functions-eagerly"
    MAP_FN = "map-fn"
    # They take one number or row out of a tensor.
    ELEMENTS = "elements"


class Converted(Term):
    """What is turned into a tensor, or read from one."""

    NUMBERS = "list-of-numbers"
    ARRAYS = "list-of-arrays"
    FED_LIST = "fed-list"
    # A whole tensor is copied by numpy().
    COPY = "copy"


class Change(Term):
    """What was different about a call that needed a new trace."""

    PYTHON_NUMBER = "python-number"
    PYTHON_VALUE = "python-value"
    SHAPE = "shape"
    DTYPE = "dtype"
    OBJECT = "object"
    LENGTH = "length"
    MADE_ANEW = "made-anew"
    NEW_INSTANCE = "new-instance"
    OTHER = "other"


class Moment(Term):
    """When GPU memory was read."""

    START = "start"
    SESSION_OPEN = "session-open"
    BEFORE_CLOSE = "before-close"
    AFTER_CLOSE = "after-close"
    BEFORE_CLEAR_SESSION = "before-clear-session"
    AFTER_CLEAR_SESSION = "after-clear-session"
    FAILURE = "failure"
    EXIT = "exit"
    # The table makes rows of these two from the series.
    SAMPLE = "sample"
    PEAK = "peak"


class UnitKind(Term):
    """What ran a group of placed ops."""

    SESSION = "session"
    FUNCTION = "function"
    XLA = "xla"
    EAGER = "eager"


class PoolKind(Term):
    INTRA_OP = "intra-op"
    SESSION_INTER_OP = "session-inter-op"
    PER_SESSION_INTER_OP = "per-session-inter-op"
    EAGER_INTER_OP = "eager-inter-op"


class Role(Term):
    """Which of TensorFlow's two thread settings is meant."""

    INTRA = "intra"
    INTER = "inter"


class Trigger(Term):
    """The kind of call that makes or uses thread pools."""

    SESSION = "Session"
    EAGER = "eager execution"
    LISTING = "list_local_devices"


class SetBy(Term):
    """Where the size of a pool came from."""

    CONFIG = "config"
    API = "tf.config.threading"
    ENVIRONMENT = "environment"
    DEFAULT = "default"
    UNKNOWN = "unknown"


class Milestone(Term):
    """A point in TensorFlow's start, after which some settings are no longer read."""

    IMPORTED = "imported"
    KERAS_LOADED = "keras-loaded"
    DRIVER_STARTED = "driver-started"
    STARTED = "started"


class LogLevel(Term):
    NONE = ""
    INFO = "I"
    WARNING = "W"
    ERROR = "E"
    FATAL = "F"
    EXCEPTION = "exception"
    # Not a whole message, but a known phrase that was found anywhere in the log.
    PHRASE = "phrase"
