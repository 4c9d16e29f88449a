"""Finds the observers in each topic's folder, and starts them."""

from __future__ import annotations

import os
from importlib import import_module

from ..recording.settings import AgentSettings
from ..recording.vocabulary import Area
from .core.agent import Agent
from .core.imports import ImportWatcher
from .core.observer import Observer

# Each topic's folder, and the areas of its observers. A topic may import only the topics above it.
TOPICS = {
    "core": (Area.PROCESS, Area.SETTINGS, Area.TIMING),
    "sessions": (Area.SESSIONS, Area.GRAPHS, Area.VARIABLES, Area.FEEDS),
    "functions": (Area.FUNCTIONS, Area.XLA),
    "models": (Area.KERAS,),
    "pipelines": (Area.PIPELINES,),
    "devices": (Area.DEVICES, Area.GPU_MEMORY),
    "placement": (Area.PLACEMENT,),
    "timing": (Area.TIMING,),
    "ops": (Area.OPS,),
    "threads": (Area.THREADS, Area.FORKS),
    "process": (Area.SETTINGS, Area.FAILURES, Area.CRASHES),
}


def start_agent(settings: AgentSettings, imports: ImportWatcher, start_folder: str) -> Agent:
    agent = Agent(settings, imports, start_folder)
    # First, so that a topic that fails to start can be recorded.
    agent.files.open()
    for topic, areas in TOPICS.items():
        try:
            kinds = observers_of(topic)
        except Exception as error:
            for area in areas:
                agent.could_not_start(area, error)
        else:
            for kind in kinds:
                agent.start(kind)
    agent.begin()
    return agent


def observers_of(topic: str) -> list[type[Observer]]:
    files = sorted(os.listdir(import_module(f"{__package__}.{topic}").__path__[0]))
    names = [name[: -len(".py")] for name in files if name.endswith(".py") and not name.startswith(("_", "."))]
    modules = [import_module(f"{__package__}.{topic}.{name}") for name in names]
    return [
        member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and Observer in member.__mro__[1:] and member.__module__ == module.__name__
    ]
