"""Finds the stage that a slow pipeline waits for, and what would speed it up, given what the program already does."""

from dataclasses import dataclass

from ...recording.events.pipelines import Pipeline, Stage
from ...recording.thresholds import HEAVY_OP_WEIGHT, PYTHON_OP_WEIGHT
from .pipelines import has_cache

# Below this many cores during the waits, the loading is itself waiting: for a disk, a network or a lock.
# One busy thread stays above it even when it shares its core with two others.
IDLE_CORES = 0.25
# Python code alone cannot use more cores than this, since it holds the GIL.
GIL_CORES = 1.3
# Calls that only wait need no core each, so there can be many more of them than CPUs.
WAITING_CALLS = 16
# From this version on, TensorFlow adds a prefetch itself, and writing one gained nothing when measured.
INJECTS_PREFETCH = (2, 15)
_MAPPING = ("map", "interleave", "flat_map", "map_and_batch")
_FOR_STAGE = {
    "shuffle": "give it a smaller buffer, or shuffle the names of the files instead",
    "batch": "give it num_parallel_calls, or make the elements smaller before it",
    "filter": "filter the data once, before training",
}
_FOR_ANY_STAGE = "add cache() after it if the data fits in memory, or read several files at once with interleave"
_LEAVE_PYTHON = "write it with TensorFlow's ops in a parallel map, or do that work once, before training"


@dataclass(frozen=True)
class Cure:
    text: str
    stage: Stage | None = None
    snippet: tuple[str, ...] = ()
    # The program already does all that is usual, so there is no mistake to warn of.
    is_last_resort: bool = False


def cores_while_waiting(pipeline: Pipeline) -> float | None:
    return pipeline.cpu_seconds / pipeline.cpu_wait_seconds if pipeline.cpu_wait_seconds else None


def find_cure(pipeline: Pipeline, version: tuple[int, ...], slowest: Stage | None = None) -> Cure:
    """`slowest` is the stage that was measured to take longest, if the stages were timed."""
    stages, cores = _stages_that_run(pipeline), cores_while_waiting(pipeline)
    autotune = "tf.data.AUTOTUNE" if version >= (2, 4) else "tf.data.experimental.AUTOTUNE"
    prefetches = version >= INJECTS_PREFETCH or any(stage.name.startswith("prefetch") for stage in stages[-4:])
    also = "" if prefetches else f", and end the pipeline with prefetch({autotune})"
    own = [stage for stage in stages if not stage.by_keras]
    if stages and not own:
        return _for_keras_input(stages, cores)
    if not own or own[0].name.endswith("device_generator"):
        return Cure(f"give the costly map num_parallel_calls={autotune}, unless it has that{also}")
    mapping = [stage for stage in own if stage.name in _MAPPING]
    heaviest = max(mapping, key=lambda stage: (min(stage.weight, PYTHON_OP_WEIGHT), not stage.parallel), default=None)
    generator = next((stage for stage in own if stage.name == "from_generator"), None)
    if slowest in own:
        heaviest, generator = slowest if slowest in mapping else None, slowest if slowest is generator else None
        if slowest and not (heaviest or generator):
            return Cure(
                f"{slowest.name} takes most of the time; {_FOR_STAGE.get(slowest.name, _FOR_ANY_STAGE)}{also}", slowest
            )
    if generator and (heaviest is None or heaviest.weight < HEAVY_OP_WEIGHT):
        how = "with TensorFlow's ops, since Python holds the GIL" if _holds_gil(cores) else "there"
        text = f"a generator is serial; let it yield names to a parallel map, and load them {how}{also}"
        return Cure(text, generator)
    if heaviest and heaviest.weight >= PYTHON_OP_WEIGHT and (cure := _for_python(heaviest, cores, version, also)):
        return cure
    if heaviest and not heaviest.parallel:
        change = "use interleave with" if heaviest.name == "flat_map" else f"give this {heaviest.name}"
        unless = "; that helps only where its Python code releases the GIL" * (heaviest.weight >= PYTHON_OP_WEIGHT)
        return Cure(f"{change} num_parallel_calls={autotune}{also}{unless}", heaviest)
    if not prefetches:
        return Cure(f"end the pipeline with prefetch({autotune}), so that it works while the step runs", own[-1])
    done = "it is already parallel and prefetched" if heaviest else "it has no map to run in parallel"
    cache = "" if has_cache(pipeline) else "add cache(), "
    return Cure(f"{done}; {cache}store the data prepared, or give it more CPUs", slowest, is_last_resort=True)


def _stages_that_run(pipeline: Pipeline) -> list[Stage]:
    """Once a cache is full, the stages before it do nothing."""
    names = [stage.name for stage in pipeline.stages]
    is_full = "cache" in names and pipeline.iterators > 2 and not pipeline.rebuilt
    return pipeline.stages[names.index("cache") :] if is_full and pipeline.exhausted else pipeline.stages


def _holds_gil(cores: float | None) -> bool:
    return cores is not None and IDLE_CORES <= cores < GIL_CORES


def _for_python(stage: Stage, cores: float | None, version: tuple[int, ...], also: str) -> Cure | None:
    if _holds_gil(cores):
        if stage.parallel:
            return Cure(f"py_function holds the GIL, so this {stage.name}'s calls take turns; {_LEAVE_PYTHON}", stage)
        return Cure(
            f"py_function holds the GIL, so num_parallel_calls helps only if NumPy or the like does the work; "
            f"{_LEAVE_PYTHON}",
            stage,
        )
    if cores is None and stage.parallel and not also:
        text = f"py_function holds the GIL, so this {stage.name}'s calls may take turns; {_LEAVE_PYTHON}"
        return Cure(text, stage, is_last_resort=True)
    if cores is None or cores >= IDLE_CORES or stage.name == "flat_map":
        return None
    calls = max(WAITING_CALLS, 2 * stage.calls)
    threading = "threading" if version >= (2, 6) else "experimental_threading"
    return Cure(
        f"this {stage.name} mostly waits, so it can make more calls at once than there are CPUs; give it "
        f"num_parallel_calls={calls}, and the pipeline as many threads{also}",
        stage,
        snippet=(
            "options = tf.data.Options()",
            f"options.{threading}.private_threadpool_size = {calls}",
            "dataset = dataset.with_options(options)",
        ),
        is_last_resort=stage.calls >= WAITING_CALLS and not also,
    )


def _for_keras_input(stages: list[Stage], cores: float | None) -> Cure:
    source = next((stage for stage in stages if stage.workers is not None), None)
    processes = "use_multiprocessing=True, since Python code holds the GIL"
    if source is None or source.workers is None:
        return Cure("one thread reads this input; make it a keras.utils.PyDataset with workers=4, or a parallel map")
    if source.workers <= 1:
        return Cure("give the PyDataset workers=4" + (f" and {processes}" if _holds_gil(cores) else ""))
    if _holds_gil(cores) and not source.multiprocessing:
        return Cure(f"the PyDataset's {source.workers} workers are threads that take turns; give it {processes}")
    if source.multiprocessing or cores is None or cores >= IDLE_CORES:
        text = f"the PyDataset's {source.workers} workers cannot keep up; make __getitem__ do less, or add CPUs"
        return Cure(text, is_last_resort=True)
    more = 4 * source.workers
    return Cure(
        f"the PyDataset's {source.workers} workers mostly wait inside __getitem__; shorten that wait, "
        f"or overlap more of it with workers={more}, max_queue_size={2 * more}"
    )
