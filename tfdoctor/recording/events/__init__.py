"""The schema of a recording: a class for each kind of event, in a file for each topic.

A kind's name is its class's name in kebab case, unless the class gives a `tag`.
"""

import pkgutil
from importlib import import_module

from .base import Event

KINDS: dict[str, type[Event]] = {
    str(member.__struct_config__.tag): member
    for module in pkgutil.iter_modules(__path__)
    for member in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(member, type) and issubclass(member, Event) and member is not Event
}
