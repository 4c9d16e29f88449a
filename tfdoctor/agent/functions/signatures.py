"""Describes the arguments of a traced call, and tells what changed from one trace to the next."""

from __future__ import annotations

from itertools import islice
from typing import Any, Dict, Iterator, NamedTuple

from ...recording.vocabulary import Change

# Describing the arguments must stay much cheaper than the trace, however large or deep they are.
MAX_ITEMS = 32
MAX_DEPTH = 4
# Enough to recognise a value in a finding.
MAX_VALUE_LENGTH = 40

_ARRAY_PACKAGES = ("tensorflow", "numpy", "keras", "tf_keras")
_DENSE_TYPES = ("EagerTensor", "ndarray")


class Leaf(NamedTuple):
    # What it is called when `text` differs from one trace to the next. For a tensor, `text` is its dtype.
    kind: Change
    text: str
    shape: tuple[int | None, ...] | None = None
    dense: bool = False


# By path, such as "batch['image']". It holds no reference to any argument.
Signature = Dict[str, Leaf]


def describe(arguments: dict[str, Any]) -> Signature:
    return dict(leaf for name, value in arguments.items() for leaf in _leaves(name, value, 0))


def changes(before: Signature, after: Signature) -> Iterator[tuple[Change, str, str]]:
    """The cause, the path and the new value of each difference."""
    for path, new in after.items():
        old = before.get(path)
        if old is None or old == new:
            continue
        if new.kind == old.kind == Change.DTYPE:
            if new.text != old.text:
                yield Change.DTYPE, path, new.text
            elif new.shape != old.shape:
                yield Change.SHAPE, path, str(new.shape)
        else:
            # A tensor in the place of something else counts as a new object.
            yield Change.OBJECT if new.kind == Change.DTYPE else new.kind, path, new.text


def widen(seen: Signature, new: Signature) -> None:
    """Make the shapes in `seen` cover those of `new`."""
    for path, leaf in new.items():
        old = seen.setdefault(path, leaf)
        if old.shape is None or leaf.shape is None or len(old.shape) != len(leaf.shape):
            seen[path] = old._replace(shape=None)
        else:
            seen[path] = old._replace(shape=tuple(a if a == b else None for a, b in zip(old.shape, leaf.shape)))


def input_signature(arguments: dict[str, Any], seen: Signature) -> list[str] | None:
    """The source of a spec for each argument, or None unless all are made of dense tensors."""
    try:
        return [_spec(name, value, seen) for name, value in arguments.items()]
    except LookupError:
        return None


def _spec(path: str, value: Any, seen: Signature) -> str:
    leaf = seen[path]
    if type(value) is dict:
        return "{" + ", ".join(f"{key!r}: {_spec(f'{path}[{key!r}]', value[key], seen)}" for key in value) + "}"
    if type(value) in (list, tuple):
        items = ", ".join(_spec(f"{path}[{index}]", item, seen) for index, item in enumerate(value))
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    if not leaf.dense:
        raise LookupError(path)
    return f"tf.TensorSpec({None if leaf.shape is None else list(leaf.shape)}, tf.{leaf.text})"


def _leaves(path: str, value: Any, depth: int) -> Iterator[tuple[str, Leaf]]:
    kind = type(value)
    if issubclass(kind, (list, tuple, dict)) and depth < MAX_DEPTH:
        # Through the built-in type, since a subclass's methods are the script's code.
        base: Any = next(base for base in (list, tuple, dict) if issubclass(kind, base))
        yield path, Leaf(Change.LENGTH, str(base.__len__(value)))
        for key, item in islice(dict.items(value) if base is dict else enumerate(base.__iter__(value)), MAX_ITEMS):
            yield from _leaves(f"{path}[{key!r}]" if type(key) in (int, str) else f"{path}[?]", item, depth + 1)
    else:
        yield path, _leaf(value)


def _leaf(value: Any) -> Leaf:
    kind = type(value)
    if kind in (int, float, complex):
        return Leaf(Change.PYTHON_NUMBER, repr(value)[:MAX_VALUE_LENGTH])
    if kind in (str, bytes, bool, type(None)):
        return Leaf(Change.PYTHON_VALUE, repr(value)[:MAX_VALUE_LENGTH])
    # Only libraries' objects are asked for attributes, so that none of the script's code runs.
    if kind.__module__.partition(".")[0] in _ARRAY_PACKAGES:
        if hasattr(kind, "shape") and hasattr(kind, "dtype") and "Variable" not in kind.__name__:
            shape = value.shape
            sizes = shape if isinstance(shape, tuple) else None if shape.rank is None else tuple(shape.as_list())
            dense = kind.__name__ in _DENSE_TYPES or kind.__module__ == "numpy"
            return Leaf(Change.DTYPE, getattr(value.dtype, "name", str(value.dtype)), sizes, dense)
        if hasattr(kind, "element_spec"):
            return Leaf(Change.SHAPE, repr(value.element_spec)[:200])
    return Leaf(Change.OBJECT, f"<{kind.__name__} at {id(value):#x}>")
