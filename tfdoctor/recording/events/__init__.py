"""The typed form of every event. A kind's name is its class's name in kebab case, unless the class gives a `tag`."""

from . import devices, functions, install, logs, models, pipelines, placement, process, sessions, threads
from .base import Event

KINDS: dict[str, type[Event]] = {
    str(member.__struct_config__.tag): member
    for module in (devices, functions, install, logs, models, pipelines, placement, process, sessions, threads)
    for member in vars(module).values()
    if isinstance(member, type) and issubclass(member, Event) and member is not Event
}
