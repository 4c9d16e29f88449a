"""Visits every string in a recording, together with what its field says that it holds."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from msgspec import Struct, structs

from ..recording.events.content import Content
from ..recording.model import Launch, Stream
from ..recording.vocabulary import Term

# Takes the content, the string (or the words of a command) and the struct that has it. Returns its replacement.
Replacer = Callable[[Content, Any, Struct | None], Any]
# A replacement that leaves the string out of its list, or else makes it empty.
DROPPED = object()


def replace_strings(launch: Launch, change: Replacer) -> Launch:
    def changed(stream: Stream) -> Stream:
        gap = stream.gap and change(Content.TEXT, stream.gap, None)
        return Stream([_in_struct(event, change) for event in stream.events], gap)

    return replace(
        launch,
        manifest=_in_struct(launch.manifest, change),
        watcher=changed(launch.watcher),
        streams=[changed(stream) for stream in launch.streams],
    )


def _in_struct(struct: Any, change: Replacer) -> Any:
    hints = _hints(struct.__class__)
    values = {name: _in_field(getattr(struct, name), hint, struct, change) for name, hint in hints.items()}
    return structs.replace(struct, **{name: _empty_if_dropped(value) for name, value in values.items()})


def _in_field(value: Any, hint: Any, owner: Struct, change: Replacer) -> Any:
    hint = _without_none(hint)
    if isinstance(value, Struct):
        return _in_struct(value, change)
    if value is None or isinstance(value, Term) or (isinstance(hint, type) and issubclass(hint, Term)):
        return value
    content = _content(hint)
    if isinstance(value, str) or content is not None:
        return change(content or Content.MESSAGE, value, owner)
    inner = get_args(hint) or (str,)
    if isinstance(value, dict):
        return {
            _in_field(key, inner[0], owner, change): _empty_if_dropped(_in_field(item, inner[-1], owner, change))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = (_in_field(item, inner[0], owner, change) for item in value)
        return type(value)(item for item in items if item is not DROPPED)
    return value


def _empty_if_dropped(value: Any) -> Any:
    return "" if value is DROPPED else value


@cache
def _hints(struct_type: type[Struct]) -> dict[str, Any]:
    hints = get_type_hints(struct_type, include_extras=True)
    return {name: hints[name] for name in struct_type.__struct_fields__}


def _without_none(hint: Any) -> Any:
    if get_origin(hint) not in (Union, UnionType):
        return hint
    choices = [choice for choice in get_args(hint) if choice is not NoneType]
    # Of several choices, none can speak for the field.
    return choices[0] if len(choices) == 1 else str


def _content(hint: Any) -> Content | None:
    marks = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    return next((mark for mark in marks if isinstance(mark, Content)), None)
