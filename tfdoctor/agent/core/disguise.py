"""Makes a hook look like the function that it wraps, however the script asks."""

from __future__ import annotations

import functools
import os
import sys
from types import CodeType, FunctionType
from typing import Any, Callable

from ...recording.source_files import HOOK_FILE
from .. import internals
from .imports import drop_own_frame

_HAS_ARGS, _HAS_KWARGS = 0x04, 0x08
_PREFIX = "_tfdoctor_"
# `inspect.getfullargspec` and others read a function's own code, so only real parameters will do.
# Here and in a hook's body, $ stands for a prefix that keeps a name apart from those parameters.
_HOOK = """\
def {name}({parameters}):
    try:
BODY
    except BaseException:
        $drop($error()[1])
        raise
"""
_FRONT = "return $hook({arguments})"
_DIVERSION = "return ($original if $skips({first}) else $hook)({arguments})"


def disguised(hook: Any, original: Any) -> Callable[..., Any]:
    """Give the hook the original's name and parameters, and a file name inside TensorFlow.

    TensorFlow then leaves the frame out of tracebacks and error messages, and AutoGraph does not convert it.
    """
    if hasattr(hook.__code__, "replace"):
        hook.__code__ = hook.__code__.replace(co_filename=_hook_file())
    if isinstance(original, FunctionType) and _parameters(original.__code__)[0] != _parameters(hook.__code__)[0]:
        hook = _with_parameters_of(original, _FRONT, {"hook": hook})
    return functools.wraps(original)(hook)


def from_template(body: str, original: Any, **names: Any) -> Callable[..., Any]:
    """A hook whose whole work is in one frame, for the hottest paths: each further call costs 1% of an empty step.

    The body is like those above, and must raise no error of its own. It sees `$original`, and each of `names` with a $.
    """
    return functools.wraps(original)(_with_parameters_of(original, body, {**names, "original": original}))


def diverted(skips: Callable[[Any], bool], original: Any, hook: Callable[..., Any]) -> Callable[..., Any]:
    """Goes straight to the original if `skips(first argument)`, which must not raise, and else to the hook."""
    return from_template(_DIVERSION, original, skips=skips, hook=hook)


def _hook_file() -> str:
    package = sys.modules.get("tensorflow.python")
    return os.path.join(next(iter(package.__path__)) if package else internals.OWN_FOLDER, HOOK_FILE)


def _any_call(first: Any, *args: Any, **kwargs: Any) -> None:
    """Lends its parameters to the hook on a method that is not written in Python."""


def _with_parameters_of(original: Any, body: str, names: dict[str, Any]) -> Any:
    original = original if isinstance(original, FunctionType) else _any_call
    parameters, arguments = _parameters(original.__code__)
    name = original.__code__.co_name.strip("<>").replace("lambda", "hook")
    template = _HOOK.replace("BODY", "\n".join(" " * 8 + line for line in body.splitlines()))
    source = template.replace("$", _PREFIX).format(
        name=name,
        parameters=", ".join(parameters),
        arguments=", ".join(arguments),
        first=arguments[0] if arguments else "",
    )
    names = {_PREFIX + key: value for key, value in {**names, "drop": drop_hook_frames, "error": sys.exc_info}.items()}
    exec(compile(source, _hook_file(), "exec"), names)
    front = names.pop(name)
    front.__defaults__, front.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
    return front


def drop_hook_frames(error: BaseException) -> None:
    """Before Python 3.11 a hook cannot take its own frame out of a traceback, but can take those of hooks it called."""
    own = error.__traceback__
    while own and own.tb_next and internals.is_agent_file(own.tb_next.tb_frame.f_code.co_filename):
        own.tb_next = own.tb_next.tb_next
    drop_own_frame(error)


def _parameters(code: CodeType) -> tuple[list[str], list[str]]:
    """The parameters as they are declared, and as they are passed on."""
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    keyword = [next(names) for _ in range(code.co_kwonlyargcount)]
    rest = ["*" + next(names)] if code.co_flags & _HAS_ARGS else []
    other = ["**" + next(names)] if code.co_flags & _HAS_KWARGS else []
    declared = [*positional, *(rest or ["*"] * bool(keyword)), *keyword, *other]
    if getattr(code, "co_posonlyargcount", 0):
        declared.insert(code.co_posonlyargcount, "/")
    return declared, [*positional, *rest, *(f"{name}={name}" for name in keyword), *other]
