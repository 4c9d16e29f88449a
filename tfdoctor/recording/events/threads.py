"""Events about thread pools, the settings meant for them, and the CPU time spent."""

from msgspec import Struct, field

from ..vocabulary import PoolKind, Role, SetBy, StepUnit, Trigger
from .base import Event, Stack
from .content import FilePath, Text, Word


class Pool(Event, kw_only=True):
    """A pool was created. Its size never changes after that."""

    number: int
    pool: PoolKind
    size: int | None
    measured: bool = False
    requested: int | None = None
    source: SetBy = SetBy.DEFAULT
    # What made it. None if that was not seen.
    trigger: Trigger | None = None
    stack: Stack = ()
    thread_ids: list[int] = []
    # The affinity mask at that moment.
    cpus: list[int] = []


class ThreadRequest(Struct, kw_only=True):
    """The setting that the user expects to decide a pool's size."""

    source: SetBy
    text: Text
    size: int | None = None
    stack: Stack = ()


class PoolUse(Event, kw_only=True):
    """A session or the eager context began to use a pool. `pool` is None if its ops run in the caller."""

    role: Role
    pool: int | None
    trigger: Trigger
    stack: Stack = ()
    request: ThreadRequest | None = field(default=None, name="wish")
    # A variable that an explicit setting took precedence over.
    overridden: ThreadRequest | None = None
    per_session_threads: bool = False


class ThreadSetting(Event, kw_only=True):
    """The script set a pool size through tf.config.threading or the environment."""

    role: Role
    request: ThreadRequest = field(name="wish")


class ThreadVariables(Event, kw_only=True):
    values: dict[Word, Text] = {}


class UsedAfterFork(Event, kw_only=True):
    fork_stack: Stack = ()
    stack: Stack = ()
    started_stack: Stack = ()
    use: Text = ""


class CpuLimits(Event, kw_only=True):
    logical: int | None = None
    physical: int | None = None
    affinity: int | None = None
    quota: float | None = None
    quota_file: FilePath | None = None
    slurm: int | None = None
    memory_limit_bytes: int | None = None

    @property
    def allowed(self) -> float | None:
        return min((cpus for cpus in (self.logical, self.affinity, self.quota, self.slurm) if cpus), default=None)


class CpuPoint(Struct):
    """CPU seconds so far."""

    time: float
    total: float
    intra: float
    inter: float
    main: float


class CpuUse(Event, kw_only=True):
    """One process's CPU time from when its first pool was made. The peaks are in cores."""

    pid: int
    # Whether the system gave each thread's time.
    by_thread: bool = False
    peak_total: float = 0.0
    peak_intra: float = 0.0
    peak_inter: float = 0.0
    peak_main: float = 0.0
    peak_other: float = 0.0
    points: list[CpuPoint] = []


class NativePool(Event, kw_only=True):
    """A BLAS or OpenMP pool."""

    library: Text
    api: Text
    size: int | None = None


class ThreadGroup(Struct):
    name: Text
    count: int
    busy: int
    cores: float


class LiveProcess(Event, kw_only=True):
    """A running process, seen from outside."""

    pid: int
    name: Text = ""
    seconds: float = 0.0
    cores: float = 0.0
    has_tensorflow: bool | None = None
    groups: list[ThreadGroup] = []


class Trial(Event, kw_only=True):
    """One run of the script under one setting. 0 is TensorFlow's default."""

    intra: int
    inter: int
    # The steady step's time, or the whole run's where no step is visible. None if neither was reached.
    seconds: float | None = None
    spread_seconds: float = 0.0
    unit: StepUnit | None = None
    overridden: bool = False
    overridden_at: Stack = ()
