"""Puts the observers together."""

from __future__ import annotations

from .calls import Calls
from .core import Agent
from .driver_link import DriverLink
from .eager_ops import EagerOps
from .environment import Environment
from .failures import Failures
from .forks import Forks
from .function_placement import FunctionPlacement
from .gpu_memory import GpuMemory
from .graphs import Graphs
from .imports import ImportWatcher
from .op_usage import OpUsage
from .placement import Placements
from .pools import Pools
from .runs import Runs
from .runtime import Runtime
from .session_placement import SessionPlacement
from .sessions import Sessions
from .steps import Steps
from .thread_settings import ThreadSettings


def start_agent(folder: str, imports: ImportWatcher, start_folder: str) -> Agent:
    agent = Agent(folder, imports, start_folder)
    steps = Steps(agent)
    sessions = Sessions(agent, Graphs(agent))
    runtime = Runtime(agent, sessions)
    usage = OpUsage(agent, runtime)
    placements = Placements(agent, usage)
    Runs(agent, sessions, steps, SessionPlacement(agent, runtime, placements))
    Calls(agent, steps, FunctionPlacement(agent, runtime, placements))
    EagerOps(agent, runtime, steps, usage, placements)
    Failures(agent, GpuMemory(agent, runtime, sessions, steps, DriverLink()))
    environment = Environment(agent)
    Forks(agent, Pools(agent, sessions, ThreadSettings(agent, environment)))
    agent.begin()
    return agent
