"""Hooks, on a plain Python module."""

import gc
import importlib
import inspect
import sys
import traceback

import pytest

from tfdoctor.agent.core.hooks import Hooks, Rewrite
from tfdoctor.agent.core.imports import ImportWatcher
from tfdoctor.agent.internals import Point

from ...support.harness import write

LIBRARY = """
    def divide(a, b=1):
        return a / b

    def every_kind(a, /, b, c=2, *rest, d, e=4, **other):
        return a, b, c, rest, d, e, other

    def keywords(a, *, error=1):
        return a, error

    @__import__("functools").wraps(divide)
    def decorated(first, *args, **kwargs):
        return divide(first, *args, **kwargs)

    class Box:
        size = property(lambda self: self._size, lambda self, size: setattr(self, "_size", size))
    """
DIVIDE = Point(("hooked_library:divide",), expected_in=("hooked_library",))


@pytest.fixture
def faults():
    return []


@pytest.fixture
def hooks(tmp_path, monkeypatch, faults):
    write(tmp_path / "hooked_library.py", LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    imports = ImportWatcher()
    imports.install()
    hooks = Hooks(imports, lambda area, cause: faults.append((area, str(cause))))
    yield hooks
    hooks.remove()
    imports.remove()
    sys.modules.pop("hooked_library", None)


def library():
    return importlib.import_module("hooked_library")


def fail(*_):
    raise RuntimeError("oops")


@pytest.mark.parametrize("imported_first", [False, True])
def test_the_callbacks_get_the_arguments_the_result_and_the_error(hooks, imported_first):
    if imported_first:
        library()
    seen = []
    hooks.around("area", DIVIDE, lambda a, b: (a, b), lambda *call: seen.append(call), lambda *call: seen.append(call))
    assert library().divide(6, b=3) == 2
    with pytest.raises(ZeroDivisionError) as raised:
        library().divide(1, 0)
    assert seen == [((6, 3), 2), ((1, 0), raised.value)]


@pytest.mark.parametrize(("token", "heard"), [(None, []), (0, ["after", "failed"])])
def test_the_token_decides_which_callbacks_follow(hooks, token, heard):
    seen = []
    hooks.around("area", DIVIDE, lambda *_: token, lambda *_: seen.append("after"), lambda *_: seen.append("failed"))
    library().divide(1)
    with pytest.raises(ZeroDivisionError):
        library().divide(1, 0)
    assert seen == heard


def test_a_callback_can_replace_the_arguments_and_the_result(hooks):
    hooks.around("area", DIVIDE, lambda *_: Rewrite((8, 2), "token"), lambda token, result: (token, result))
    assert library().divide(1) == ("token", 4)


@pytest.mark.parametrize("callbacks", [(fail,), (lambda *_: 1, fail), (lambda *_: 1, None, fail)])
def test_an_error_in_a_callback_is_a_fault_and_never_reaches_the_caller(hooks, faults, callbacks):
    hooks.around("area", DIVIDE, *callbacks)
    assert library().divide(6, 3) == 2
    with pytest.raises(ZeroDivisionError) as raised:
        library().divide(1, 0)
    assert set(faults) == {("area", "oops")} and raised.value.__context__ is None


def test_a_hook_leaves_no_trace_in_the_signature_the_loader_or_a_traceback(hooks):
    hooks.around("area", DIVIDE, lambda *_: None)
    assert str(inspect.signature(library().divide)) == "(a, b=1)"
    assert type(library().__loader__).__name__ == "SourceFileLoader"
    with pytest.raises(ZeroDivisionError) as raised:
        library().divide(1, 0)
    hook_frames = [frame for frame in traceback.extract_tb(raised.tb) if frame.name == "hook"]
    assert len(hook_frames) == (0 if sys.version_info >= (3, 11) else 1)


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [("every_kind", (1, 2, 3, 4), {"d": 5, "a": 6}), ("keywords", (), {"a": 1}), ("decorated", (6,), {"b": 3})],
)
def test_every_way_of_asking_gives_the_originals_parameters(hooks, name, args, kwargs):
    def answers(function):
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        signatures = [inspect.signature(function, follow_wrapped=follow) for follow in (True, False)]
        return inspect.getfullargspec(function), signatures, names, function.__defaults__, function(*args, **kwargs)

    original = getattr(library(), name)
    hooks.around("area", Point((f"hooked_library:{name}",)), lambda *_, **__: None)
    assert getattr(library(), name) is not original
    assert answers(getattr(library(), name)) == answers(original)


def test_a_propertys_setter_is_hooked(hooks):
    seen = []
    hooks.around("area", Point(("hooked_library:Box.size",)), lambda _, size: seen.append(size))
    box = library().Box()
    box.size = 3
    assert (box.size, seen) == (3, [3])


def test_removing_restores_the_original_and_silences_a_hook_that_was_kept(hooks, faults):
    original, seen = library().divide, []
    for area in ("one", "other"):
        hooks.around(area, DIVIDE, lambda *_: seen.append(1))
    kept = library().divide
    hooks.remove()
    assert (library().divide, kept(4, 2), seen, faults) == (original, 2, [], [])


def test_a_missing_point_is_a_fault_of_each_area_that_hooks_it(hooks, faults):
    for area in ("one", "other"):
        hooks.around(area, DIVIDE._replace(places=("hooked_library:renamed",)), fail)
    hooks.around("found", DIVIDE, fail)
    library()
    hooks.report_missing("hooked_library")
    assert [area for area, reason in faults if "has no renamed" in reason] == ["one", "other"]


def test_a_hook_that_is_thrown_away_is_a_fault(hooks, faults):
    hooks.around("area", DIVIDE, lambda *_: None)
    library().divide = library().divide.__wrapped__
    gc.collect()
    assert faults == [("area", "the script replaced divide, which tfdoctor observes")]
