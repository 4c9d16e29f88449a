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
from .functions import Functions
from .gpu_memory import GpuMemory
from .graphs import Graphs
from .imports import ImportWatcher
from .last_line import LastLine
from .late_settings import LateSettings
from .models import Models
from .op_usage import OpUsage
from .pipelines import Pipelines
from .placement import Placements
from .pools import Pools
from .runs import Runs
from .runtime import Runtime
from .session_placement import SessionPlacement
from .session_waits import SessionWaits
from .sessions import Sessions
from .steps import Steps
from .thread_settings import ThreadSettings
from .traces import Traces


def start_agent(folder: str, imports: ImportWatcher, start_folder: str, driver_address: str | None) -> Agent:
    agent = Agent(folder, imports, start_folder)
    steps = Steps(agent)
    sessions = Sessions(agent, Graphs(agent))
    runtime = Runtime(agent, sessions)
    usage = OpUsage(agent, runtime)
    placements = Placements(agent, usage)
    pipelines = Pipelines(agent, steps)
    Runs(agent, sessions, steps, SessionPlacement(agent, runtime, placements), SessionWaits(agent, pipelines))
    functions = Functions(agent)
    Traces(agent, functions, steps.coasting)
    Calls(agent, steps, functions, FunctionPlacement(agent, runtime, placements))
    Models(agent, steps)
    EagerOps(agent, runtime, steps, usage, placements)
    Failures(agent, GpuMemory(agent, runtime, sessions, steps, DriverLink(driver_address)))
    environment = Environment(agent)
    pools = Pools(agent, sessions, ThreadSettings(agent, environment))
    Forks(agent, pools)
    LateSettings(agent, environment, pools, runtime)
    last_line = LastLine(agent, steps)
    agent.begin()
    agent.attempt("crashes", last_line.note)
    if agent.came_late:
        agent.attempt("devices", runtime.catch_up)
        agent.attempt("threads", pools.catch_up)
    return agent
