"""State kept beside the script's objects, without touching them or keeping them alive."""

from __future__ import annotations

import weakref
from typing import Generic, TypeVar

T = TypeVar("T")


class WeakState(Generic[T]):
    def __init__(self) -> None:
        # Public, so that a hot path can look up `id(thing)` without a call.
        self.by_id: dict[int, T] = {}
        self._references: dict[int, object] = {}

    def get(self, thing: object) -> T | None:
        return self.by_id.get(id(thing))

    def put(self, thing: object, state: T) -> T:
        key = id(thing)

        def forget(_: object) -> None:
            self.by_id.pop(key, None)
            self._references.pop(key, None)

        self._references[key] = weakref.ref(thing, forget)
        self.by_id[key] = state
        return state

    def clear(self) -> None:
        self.by_id.clear()
        self._references.clear()
