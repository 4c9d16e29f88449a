"""Times imports, calls back around those of chosen modules, and leaves no trace on them."""

from __future__ import annotations

import sys
from _thread import get_ident
from time import perf_counter

TYPE_CHECKING = False  # typing is slow to import, and this runs in every interpreter
if TYPE_CHECKING:
    from typing import Any, Callable

    Callbacks = dict[str, list[Callable[..., None]]]

# TensorFlow's import makes 3,000 searches, so only one is looked at in this long.
_TIMING_GAP_SECONDS = 0.01


class ImportWatcher:
    """A `sys.meta_path` finder that finds nothing itself, and wraps the real loader."""

    def __init__(self) -> None:
        self._before: Callbacks = {}
        self._after: Callbacks = {}
        self._searching: set[str] = set()
        self.thread = get_ident()
        self.started = self._last_search = perf_counter()
        # The time in imports is added up here until `on_time` is set, which then gets each further part.
        self.seconds = 0.0
        self.on_time: Callable[[float], object] | None = None

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def before(self, name: str, callback: Callable[[], None]) -> None:
        self._before.setdefault(name, []).append(callback)

    def after(self, name: str, callback: Callable[[Any], None]) -> None:
        """Call back with the module once it has run, which may be now."""
        if self.is_loaded(name):
            callback(sys.modules[name])
        else:
            self._after.setdefault(name, []).append(callback)

    @staticmethod
    def is_loaded(name: str) -> bool:
        module = sys.modules.get(name)
        return module is not None and not getattr(vars(module).get("__spec__"), "_initializing", False)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if perf_counter() - self._last_search > _TIMING_GAP_SECONDS and get_ident() == self.thread:
            self._time_import()
        if (name not in self._after and name not in self._before) or name in self._searching:
            return None
        # Another wrapping finder would ask this one again.
        self._searching.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in _finders())
            spec = next((spec for spec in specs if spec is not None), None)
        finally:
            self._searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec, self._before, self._after)
        return spec

    def _time_import(self) -> None:
        """No finder hears of an import's end. But a search inside another import shows that it has lasted until now."""
        now = perf_counter()
        seconds, self._last_search = now - self._last_search, now
        if _is_nested_import():
            if self.on_time is None:
                self.seconds += seconds
            else:
                self.on_time(seconds)


def _is_nested_import() -> bool:
    imports = 0
    frame: Any = sys._getframe(1)
    while frame is not None and imports < 2:
        imports += frame.f_code.co_name == "_find_and_load"
        frame = frame.f_back
    return imports == 2


def _finders() -> list[Any]:
    return [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]


class _Loader:
    def __init__(self, spec: Any, before: Callbacks, after: Callbacks) -> None:
        self._spec = spec
        self._loader = spec.loader
        self._before = before
        self._after = after

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: Any) -> None:
        name = self._spec.name
        module.__loader__ = self._spec.loader = self._loader
        _call_all(self._before.pop(name, []))
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            drop_own_frame(error)
            raise
        # TensorFlow 1.15 puts another module in its own place.
        _call_all(self._after.pop(name, []), sys.modules.get(name, module))


def _call_all(callbacks: list[Callable[..., None]], *args: object) -> None:
    for callback in callbacks:
        try:
            callback(*args)
        except Exception:
            # Callbacks record their own faults. Whatever still escapes must not fail the import.
            continue


def drop_own_frame(error: BaseException) -> None:
    """Take the catching frame out of the traceback. A bare `raise` honours this from Python 3.11."""
    if error.__traceback__ is not None:
        error.__traceback__ = error.__traceback__.tb_next
