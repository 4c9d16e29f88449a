"""Puts the observers together."""

from __future__ import annotations

from .core import Agent
from .graphs import Graphs
from .imports import ImportWatcher
from .runs import Runs
from .sessions import Sessions
from .steps import Steps


def start_agent(folder: str, imports: ImportWatcher, start_folder: str) -> Agent:
    agent = Agent(folder, imports, start_folder)
    steps = Steps(agent)
    sessions = Sessions(agent, Graphs(agent))
    Runs(agent, sessions, steps)
    agent.begin()
    return agent
