"""Follows Keras models and SavedModels from the line that makes them to their uses."""

from __future__ import annotations

import functools
import os
import weakref
from _thread import get_ident
from time import perf_counter, time
from typing import Any, NamedTuple

from ...recording.counters import Counters, Series
from ...recording.vocabulary import Area, StepUnit
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.clock import Account, Clock
from ..core.memory import resident_bytes
from ..core.observer import Observer
from ..core.sampling import Sampling
from ..core.steps import StepCounters
from ..core.weak_state import WeakState
from .predictions import Prediction, Predictions

# Few programs make models on more than ten lines. This many fit in the area's share of the recording.
MAX_SITES = 200
# Different models are counted up to this. The rule needs to know only that they are not all the same.
MAX_DISTINCT = 100
# A model that is called inside a trace runs an unknown number of times.
TRACED_USES = 1_000
_COLUMNS = ("model", "time", "resident_bytes")
_COUNTERS = ("models", "uses", "trained", "revisited", "alive", "distinct", "loaded", "cleared", "setup_seconds")


class ModelSiteState:
    """A call stack that makes models.

    A model is counted at its first use, and only if it was made after the previous model's first use. So a loop
    that makes and uses models in turn is counted, and the parts of one larger model are not.
    """

    def __init__(self, frames: Frames) -> None:
        self.frames = frames
        self.models = 0
        self.record: tuple[Counters, Series] | None = None
        self.identities: set[int] = set()


class ModelState:
    def __init__(self, site: ModelSiteState) -> None:
        self.site = site
        self.made = perf_counter()
        self.predecessors = site.models
        self.number = 0
        self.source: object = None
        self.trained = False


class Use(NamedTuple):
    model: Any
    state: ModelState | None
    is_first: bool
    prediction: Prediction | None
    # The clock's account to go back to.
    outer: Account | None
    started: float


class Models(Observer):
    area = Area.KERAS

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._sampling = agent.get(Sampling)
        self._steps = agent.get(StepCounters)
        self._clock = agent.get(Clock)
        self._predictions = agent.get(Predictions)
        self._states: WeakState[ModelState] = WeakState()
        self._sites: dict[Frames, ModelSiteState] = {}
        self._clears = 0
        self._last_loaded: tuple[weakref.ref[Any], ModelState, float] | None = None
        self._checkpoint: object = None
        self._made: Counters | None = None

    def start(self) -> None:
        self.hook(internals.MODEL_INIT, self._making)
        self.hook(internals.MODEL_CALL, self._calling, self._used, self._leave)
        for method, point in internals.MODEL_METHODS.items():
            self.hook(point, functools.partial(self._using, method), self._used, self._leave)
        self.hook(internals.LOAD_WEIGHTS, self._loading_weights)
        self.hook(internals.RESTORE_CHECKPOINT, self._restoring)
        self.hook(internals.LOAD_MODEL, self._loading, self._loaded, self._leave)
        self.hook(internals.LOAD_SAVED_MODEL, self._loading, self._loaded, self._leave)
        self.hook(internals.CLEAR_SESSION, self._clearing)

    def _making(self, model: Any, *_: Any, **__: Any) -> None:
        if self._states.get(model) is None:
            self._states.put(model, ModelState(self._site()))
            self._note_time()

    def _note_time(self) -> None:
        if self._made is None:
            self._made = self.writer.counters("models-made", ("count", "last_time"))
        self._made.count += 1
        self._made.last_time = time()

    def _site(self) -> ModelSiteState:
        frames = self.sites.here()
        # A subclass's call of super().__init__() is not where the model is made.
        while len(frames) > 1 and frames[0][2] == "__init__":
            frames = frames[1:]
        if frames not in self._sites and len(self._sites) >= 10 * MAX_SITES:
            self._sites = {known: site for known, site in self._sites.items() if site.record}
        return self._sites.setdefault(frames, ModelSiteState(frames))

    def _clearing(self, *_: Any, **__: Any) -> None:
        self._clears += 1

    def _calling(self, layer: Any, *args: Any, **_: Any) -> Use | None:
        if id(layer) not in self._states.by_id or get_ident() in self._steps.inside_model:
            return None
        if internals.executing_eagerly():
            if args and internals.is_symbolic(args[0]):
                return None
            return self._use(layer, 1, False)._replace(outer=self._clock.enter(self._clock.eager))
        if self.sites.passes_through(internals.KERAS_BUILDERS):
            return None
        return self._use(layer, TRACED_USES, False)

    def _using(self, method: str, model: Any, *args: Any, **kwargs: Any) -> Use | None:
        if get_ident() in self._steps.inside_model:
            return None
        prediction = None if method.endswith("_on_batch") else self._predictions.begin(method, args, kwargs)
        return self._use(model, 1, method in ("fit", "train_on_batch"))._replace(prediction=prediction)

    def _use(self, model: Any, uses: int, trains: bool) -> Use:
        state = self._states.get(model)
        is_first = state is not None and self._count(model, state)
        if state is not None and state.number and state.site.record:
            counters = state.site.record[0]
            counters.uses += uses
            if state.number < state.site.models:
                counters.revisited += 1
            if trains and not state.trained:
                counters.trained += 1
                state.trained = True
        self._steps.count_eager(1)
        self._steps.inside_model.add(get_ident())
        return Use(model, state, is_first, None, None, perf_counter())

    def _count(self, model: Any, state: ModelState) -> bool:
        site = state.site
        if state.number or state.predecessors < site.models:
            return False
        if site.record is None:
            if sum(known.record is not None for known in self._sites.values()) >= MAX_SITES:
                self.fault(f"only the models of the first {MAX_SITES} lines were followed")
                return False
            site.record = self.writer.series("model-site", _COUNTERS, _COLUMNS, rows=32, stack=self.stack(site.frames))
        counters, series = site.record
        counters.models = state.number = site.models = site.models + 1
        if state.source is not None:
            counters.loaded += 1
        counters.cleared = self._clears
        # Read between two models, since a periodic sample would also include what training needs for a moment.
        series.add(site.models, time(), resident_bytes())
        if model is not None:
            counters.alive += 1
            weakref.finalize(model, _released, counters).atexit = False
        return True

    def _leave(self, token: object = None, *_: object) -> None:
        self._steps.inside_model.discard(get_ident())
        if isinstance(token, Use) and token.outer is not None:
            self._clock.leave(token.outer)

    def _used(self, use: Use, result: object) -> None:
        self._leave(use)
        self._steps.note_call(perf_counter() - use.started)
        if use.prediction is not None:
            self._predictions.end(use.prediction, result)
        if use.is_first and use.state is not None:
            self._identify(use.state, internals.weight_shapes(use.model))

    def _identify(self, state: ModelState, shapes: object) -> None:
        site = state.site
        if site.record is not None:
            if len(site.identities) < MAX_DISTINCT:
                site.identities.add(hash((shapes, state.source, self._checkpoint)))
            site.record[0].distinct = len(site.identities)
            site.record[0].setup_seconds += 0 if state.trained else perf_counter() - state.made

    def _loading_weights(self, model: Any, filepath: Any = None, *_: Any, **__: Any) -> None:
        state = self._states.get(model)
        if state is not None:
            state.source = _file_identity(filepath)

    def _restoring(self, _: object, save_path: Any = None, *__: Any, **___: Any) -> None:
        if get_ident() not in self._steps.inside_model:
            self._checkpoint = _file_identity(save_path)

    def _loading(self, *args: Any, **kwargs: Any) -> tuple[object, float] | None:
        if get_ident() in self._steps.inside_model:
            return None
        if self._last_loaded is not None:
            loaded, state, calls = self._last_loaded
            self._last_loaded, uses = None, self._function_calls() - calls
            # A model that is not used before the next one is loaded is part of an ensemble, and is not counted.
            if uses and self._count(loaded(), state) and state.site.record:
                state.site.record[0].uses += uses
                self._identify(state, None)
        self._steps.inside_model.add(get_ident())
        return _file_identity(next(iter([*args, *kwargs.values()]), None)), perf_counter()

    def _function_calls(self) -> float:
        self._sampling.flush()
        return float(self._steps.of(StepUnit.FUNCTION_CALL).counters.count)

    def _loaded(self, token: tuple[object, float], model: Any) -> None:
        self._leave()
        self._note_time()
        known = self._states.get(model)
        state = known or ModelState(self._site())
        state.source, state.made = token
        # A SavedModel has no methods to observe, so the function calls up to the next load are its uses.
        if known is None:
            self._last_loaded = (weakref.ref(model), state, self._function_calls())


def _released(counters: Counters) -> None:
    counters.alive -= 1


def _file_identity(path: Any) -> object:
    if not isinstance(path, (str, os.PathLike)):
        return "?"
    try:
        return str(path), os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return str(path)
