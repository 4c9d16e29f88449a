"""What every rule's file must have."""

import re

import pytest

from tfdoctor.diagnosis.rules import dataset_in_loop, graph_growth, retracing, xla_recompilation
from tfdoctor.recording import thresholds

from ..support.harness import ROOT


@pytest.mark.parametrize(
    ("rule_asks_for", "agent_writes_at"),
    [
        (graph_growth.MIN_ADDITIONS, thresholds.ADDITIONS_FOR_DETAILS),
        (retracing.MIN_RETRACES, thresholds.RETRACES_FOR_DETAILS),
        (xla_recompilation.MIN_COMPILATIONS, thresholds.COMPILATIONS_FOR_DETAILS),
        (dataset_in_loop.MIN_ADDED_STAGES, thresholds.REBUILDS_FOR_DETAILS),
    ],
)
def test_no_rule_fires_before_the_agent_has_written_its_details(rule_asks_for, agent_writes_at):
    assert rule_asks_for >= agent_writes_at


@pytest.mark.parametrize("folder", ["rules", "analysis"])
def test_each_threshold_has_its_reason_above_it(folder):
    for path in (ROOT / "tfdoctor" / "diagnosis" / folder).glob("*.py"):
        assert re.findall(r"^(?!#).*\n([A-Z][A-Z_]+) = (?:\d|MIB)", path.read_text(), re.M) == [], path
