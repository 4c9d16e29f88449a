import pytest

from tfdoctor.agent.core.agent import Agent
from tfdoctor.agent.core.imports import ImportWatcher
from tfdoctor.recording.settings import AgentSettings


@pytest.fixture
def agent(tmp_path):
    """One with no observers yet, which records in `tmp_path`."""
    agent = Agent(AgentSettings(str(tmp_path)), ImportWatcher(), str(tmp_path))
    agent.files.open()
    return agent
