"""What changed between the arguments of two traces. tests/rules covers real tensors."""

import gc
import weakref

import pytest

from tfdoctor.agent.functions import signatures
from tfdoctor.agent.functions.signatures import Leaf, changes, describe, input_signature, widen
from tfdoctor.recording.vocabulary import Change


def tensor(dtype, *shape):
    return Leaf(Change.DTYPE, dtype, shape, dense=True)


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (1, 1, []),
        (1, 2.5, [("python-number", "x", "2.5")]),
        (True, False, [("python-value", "x", "False")]),
        ([1], [1, 1], [("length", "x", "2")]),
        ({"a": (0, "one")}, {"a": (0, "two")}, [("python-value", "x['a'][1]", "'two'")]),
        ("a", "b" * 99, [("python-value", "x", "'" + "b" * 39)]),
    ],
)
def test_python_arguments(before, after, found):
    assert list(changes(describe({"x": before}), describe({"x": after}))) == found


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (tensor("int32", 2), tensor("int32", 3), ("shape", "x", "(3,)")),
        (tensor("int32", 2), tensor("int64", 3), ("dtype", "x", "int64")),
        (Leaf(Change.PYTHON_NUMBER, "1"), tensor("int32"), ("object", "x", "int32")),
    ],
)
def test_tensors(before, after, found):
    assert list(changes({"x": before}, {"x": after})) == [found]


def test_none_of_the_users_code_runs_and_nothing_is_kept_alive():
    def refuse(*_):
        raise AssertionError

    hostile = {"__repr__": refuse, "__len__": refuse, "__iter__": refuse, "shape": property(refuse), "dtype": None}
    thing, items = type("Thing", (), hostile)(), type("Items", (list,), hostile)([7])
    reference, signature = weakref.ref(thing), describe({"thing": thing, "items": items})
    del thing
    gc.collect()
    assert reference() is None
    assert [leaf.kind for leaf in signature.values()] == ["object", "length", "python-number"]


def test_a_huge_or_circular_argument_is_cut_short():
    circle = []
    circle.append(circle)
    assert len(describe({"x": list(range(100_000))})) == 1 + signatures.MAX_ITEMS
    assert len(describe({"x": circle})) == 1 + signatures.MAX_DEPTH


def test_an_input_signature_leaves_open_the_sizes_that_varied():
    seen = {"x": Leaf(Change.LENGTH, "1")}
    widen(seen, {"x[0]": tensor("int32", 5, 3), "y": tensor("float32", 2)})
    widen(seen, {"x[0]": tensor("int32", 9, 3), "y": tensor("float32", 2, 2)})
    specs = ["(tf.TensorSpec([None, 3], tf.int32),)", "tf.TensorSpec(None, tf.float32)"]
    assert input_signature({"x": (None,), "y": None}, seen) == specs
    assert input_signature({"n": 3}, describe({"n": 3})) is None
