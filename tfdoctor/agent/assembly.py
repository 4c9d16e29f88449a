"""Puts the observers together."""

from __future__ import annotations

from ..recording.settings import AgentSettings
from ..recording.vocabulary import Area
from .core.agent import Agent
from .core.environment import Environment
from .core.imports import ImportWatcher
from .core.steps import StepCounters
from .devices.creation import Runtime
from .devices.driver_link import DriverLink
from .devices.gpu_memory import GpuMemory
from .functions.calls import Calls
from .functions.records import Functions
from .functions.traces import Traces
from .models.lifecycle import Models
from .pipelines.iterators import Pipelines
from .pipelines.session_waits import SessionWaits
from .placement.in_eager import EagerOps
from .placement.in_functions import FunctionPlacement
from .placement.in_sessions import SessionPlacement
from .placement.op_usage import OpUsage
from .placement.recorder import Placements
from .process.failures import Failures
from .process.last_line import LastLine
from .process.late_settings import LateSettings
from .sessions.graphs import Graphs
from .sessions.lifecycle import Sessions
from .sessions.runs import Runs
from .threads.forks import Forks
from .threads.pools import Pools
from .threads.settings import ThreadSettings


def start_agent(settings: AgentSettings, imports: ImportWatcher, start_folder: str) -> Agent:
    agent = Agent(settings, imports, start_folder)
    steps = StepCounters(agent)
    sessions = Sessions(agent, Graphs(agent))
    runtime = Runtime(agent, sessions)
    usage = OpUsage(agent, runtime)
    placements = Placements(agent, usage)
    pipelines = Pipelines(agent, steps)
    Runs(agent, sessions, steps, SessionPlacement(agent, runtime, placements), SessionWaits(agent, pipelines))
    functions = Functions(agent)
    Traces(agent, functions, steps.sampling)
    Calls(agent, steps, functions, FunctionPlacement(agent, runtime, placements))
    Models(agent, steps)
    EagerOps(agent, runtime, steps, usage, placements)
    Failures(agent, GpuMemory(agent, runtime, sessions, steps, DriverLink(settings.driver_address)))
    environment = Environment(agent)
    pools = Pools(agent, sessions, ThreadSettings(agent, environment))
    Forks(agent, pools)
    LateSettings(agent, environment, pools, runtime)
    last_line = LastLine(agent, steps)
    agent.begin()
    agent.attempt(Area.CRASHES, last_line.note)
    if agent.came_late:
        agent.attempt(Area.DEVICES, runtime.catch_up)
        agent.attempt(Area.THREADS, pools.catch_up)
    return agent
