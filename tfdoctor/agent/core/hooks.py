"""Wraps TensorFlow's functions with callbacks, in such a way that no error in a callback reaches the script."""

from __future__ import annotations

import functools
import sys
import weakref
from itertools import repeat
from operator import is_
from types import FunctionType
from typing import Any, Callable

from ...recording.vocabulary import Area
from .. import internals
from ..internals import Point
from .disguise import disguised
from .imports import ImportWatcher, drop_own_frame

Callback = Callable[..., Any]
OnFault = Callable[[Area, object], None]

_REEXPORTERS = ("tensorflow", "keras", "tf_keras")


class Rewrite:
    """What `before` returns to have the call made with other positional arguments."""

    def __init__(self, args: tuple[Any, ...], token: object) -> None:
        self.args = args
        self.token = token


class Hooks:
    def __init__(self, imports: ImportWatcher, on_fault: OnFault) -> None:
        self._imports = imports
        self._on_fault = on_fault
        self._found: dict[tuple[Area, Point], bool] = {}
        self._undo: list[Callable[[], None]] = []
        self._removed = False
        # A module that re-exports a function may do so after it was hooked.
        self._made: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()

    def around(
        self, area: Area, point: Point, before: Callback, after: Callback | None = None, failed: Callback | None = None
    ) -> None:
        self.replace(area, point, functools.partial(self.wrap, area, before=before, after=after, failed=failed))

    def replace(self, area: Area, point: Point, wrap: Callable[[Any], Any]) -> None:
        """Put `wrap(original)` in the point's place. The new function must let no error of its own escape."""
        self._found.setdefault((area, point), False)
        for place in point.places:
            module, _, path = place.partition(":")
            self._imports.after(module, functools.partial(self._patch, area, point, path, wrap))

    def add(self, point: Point, method: Callable[..., None]) -> None:
        """Give a class a method that it lacks. The method must let no error escape."""

        def attach(path: str, module: Any) -> None:
            class_name, name = path.split(".")
            owner = vars(module)[class_name]
            if not (self._removed or hasattr(owner, name)):
                setattr(owner, name, method)
                self._undo.append(lambda: delattr(owner, name))

        for place in point.places:
            module, _, path = place.partition(":")
            self._imports.after(module, functools.partial(attach, path))

    def wrap(
        self,
        area: Area,
        original: Callable[..., Any],
        before: Callback,
        after: Callback | None = None,
        failed: Callback | None = None,
    ) -> Callable[..., Any]:
        """A function that calls `before` with its arguments, and then `original`.

        What `before` returns is a token. Unless it is None, `after(token, result)` or `failed(token, error)` is
        called next. If `after` returns something, that replaces the result.
        """
        on_fault = self._on_fault

        def hook(*args: Any, **kwargs: Any) -> Any:
            try:
                # A later hook may have wrapped this one, so that it could not be taken out.
                token = None if self._removed else before(*args, **kwargs)
                if token.__class__ is Rewrite:
                    args, token = token.args, token.token
            except Exception as fault:
                token = None
                on_fault(area, fault)
            try:
                result = original(*args, **kwargs)
            except BaseException as error:
                if failed is not None and token is not None:
                    try:
                        failed(token, error)
                    except Exception as fault:
                        on_fault(area, fault)
                drop_own_frame(error)
                raise
            if token is not None and after is not None:
                try:
                    replacement = after(token, result)
                    if replacement is not None:
                        return replacement
                except Exception as fault:
                    on_fault(area, fault)
            return result

        return disguised(hook, original)

    def report_missing(self, package: str) -> None:
        for (area, point), found in self._found.items():
            if not found and package in point.expected_in:
                name = point.places[0].partition(":")[2]
                self._on_fault(area, f"this version of {package} has no {name} to observe")

    def remove(self) -> None:
        self._removed = True
        while self._undo:
            self._undo.pop()()

    def _is_hooked(self, function: Any, wrap: object) -> bool:
        while isinstance(function, FunctionType) and function in self._made:
            if self._made[function] is wrap:
                return True
            function = vars(function)["__wrapped__"]
        return False

    def _patch(self, area: Area, point: Point, path: str, wrap: Callable[[Any], Any], module: Any) -> None:
        *parents, name = path.split(".")
        owner = module
        for parent in parents:
            owner = vars(owner).get(parent)
            if owner is None:
                return
        original = vars(owner).get(name)
        if original is None or self._removed or self._is_hooked(original, wrap):
            return
        if isinstance(original, property):
            hook = wrap(original.fset)
            replacement = original.setter(hook)
        else:
            hook = replacement = wrap(original)
        setattr(owner, name, replacement)
        self._found[area, point], self._made[hook] = True, wrap
        exported = owner is module and isinstance(original, FunctionType)
        is_loaded = self._imports.is_loaded(module.__name__.partition(".")[0])
        lacking = _rebind(original, hook, set()) if exported and is_loaded else set()

        def displaced(_: object) -> None:
            if not self._removed:
                self._on_fault(area, f"the script replaced {path}, which tfdoctor observes")

        # A script that wraps the hook keeps it alive; one that discards it does not.
        alive = weakref.ref(hook, displaced)

        def undo() -> None:
            current = vars(owner).get(name)
            if getattr(current, "fset", current) is alive():
                setattr(owner, name, original)
                if exported:
                    _rebind(current, original, lacking)

        self._undo.append(undo)


def _rebind(old: object, new: object, skipped: set[str]) -> set[str]:
    """Replace a function in the modules that have imported it. Returns the names of the others."""
    lacking = {name for name in list(sys.modules) if name.startswith(_REEXPORTERS)} - skipped
    for module_name in list(lacking):
        module = sys.modules.get(module_name)
        for owner in {id(one): one for one in (module, internals.unwrapped_module(module))}.values() if module else ():
            names = vars(owner)
            # Thousands of modules do not have it, and this asks them without a Python loop.
            if any(map(is_, list(names.values()), repeat(old))):
                names.update({name: new for name, value in list(names.items()) if value is old})
                lacking.discard(module_name)
    return lacking
