"""Which part of the package may import which."""

import ast
import re
import sys
from importlib.util import resolve_name

import pytest

from tfdoctor.agent.assembly import TOPICS, observers_of

from ..support.harness import ROOT

PACKAGE = ROOT / "tfdoctor"
# The modules of recording/ that run in the interpreter under diagnosis.
FOR_WRITERS = (
    "counters",
    "device_names",
    "layout",
    "protos",
    "secrets",
    "settings",
    "shares",
    "space",
    "source_files",
    "stream_files",
    "thresholds",
    "variables",
    "vocabulary",
    "writer",
)
MAY_IMPORT = {
    "recording": set(),
    "agent": {f"recording.{name}" for name in FOR_WRITERS},
    "probes": {"recording"},
    "launch": {"recording", "probes"},
    "diagnosis": {"recording"},
    "reporter": {"recording.source_files", "recording.vocabulary", "diagnosis.types", "diagnosis.units"},
    "inprocess": {"recording", "agent", "probes", "launch", "diagnosis", "reporter"},
    "ticket": {"recording", "diagnosis", "reporter"},
    "cli": {"recording", "probes", "launch", "diagnosis", "reporter", "ticket"},
}
IN_THE_SCRIPT = [
    PACKAGE / "__init__.py",
    *(PACKAGE / "recording" / f"{name}.py" for name in ("__init__", *FOR_WRITERS)),
    *(PACKAGE / "agent").rglob("*.py"),
    *(PACKAGE / "probes" / "remote").rglob("*.py"),
]


def imports_of(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py")))
def test_a_folder_imports_only_the_layers_below_it(folder):
    allowed = tuple(f"tfdoctor.{name}." for name in (folder, "__version__", *MAY_IMPORT[folder]))
    for path in (PACKAGE / folder).rglob("*.py"):
        for name in imports_of(path):
            assert not name.startswith("tfdoctor.") or f"{name}.".startswith(allowed), f"{path} imports {name}"
            assert not name.startswith(("tensorflow", "keras")) or path.parent.name == "remote", path


@pytest.mark.parametrize("topic", TOPICS)
def test_a_topic_of_the_agent_imports_only_the_topics_before_it(topic):
    order = ["internals", *TOPICS]
    allowed = tuple(f"tfdoctor.agent.{name}." for name in order[: order.index(topic) + 1])
    for path in (PACKAGE / "agent" / topic).glob("*.py"):
        for name in imports_of(path):
            assert not name.startswith("tfdoctor.agent.") or f"{name}.".startswith(allowed), f"{path} imports {name}"


def test_internals_imports_no_topic():
    for path in (PACKAGE / "agent" / "internals").glob("*.py"):
        assert all(".internals." in name for name in imports_of(path) if name.startswith("tfdoctor.agent.")), path


def test_each_topic_is_listed_with_its_areas_and_has_its_events_and_tests():
    folders = {path.parent.name for path in PACKAGE.glob("agent/*/__init__.py")}
    assert folders - {"internals"} == set(TOPICS), "list it in TOPICS, in agent/assembly.py"
    for topic, areas in TOPICS.items():
        assert {observer.area for observer in observers_of(topic)} == set(areas), topic
    for topic in set(TOPICS) - {"core"}:
        places = ("tfdoctor/recording/events/{}.py", "tests/rules/test_{}.py", "tests/unit/thresholds/test_{}.py")
        assert [place for place in places if not (ROOT / place.format(topic)).exists()] == [], topic


def test_what_runs_in_the_script_needs_only_the_standard_library_of_python_37():
    for path in IN_THE_SCRIPT:
        ast.parse(path.read_text(), feature_version=(3, 7))
        assert {name.partition(".")[0] for name in imports_of(path)} <= {*sys.stdlib_module_names, "tfdoctor"}, path


def private_names(path):
    """Attributes of other objects that begin with an underscore, in code or in a string."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            yield from re.findall("^_[a-z].*", node.attr)
        elif isinstance(node, ast.Call) and re.search(r"(getattr|hasattr|vars\(.*\)\.get)$", ast.unparse(node.func)):
            yield from re.findall(r"'(_[a-z]\w*)'", " ".join(map(ast.unparse, node.args)))


def test_only_internals_touches_what_is_private_to_tensorflow():
    # Those of the standard library, and of the import watcher.
    others = {"_replace", "_getframe", "_fix_co_filename", "_initializing", "_loader"}
    for path in (PACKAGE / "agent").rglob("*.py"):
        if path.parent.name != "internals":
            assert set(private_names(path)) <= others, path
            assert not re.search(r"internals\.(module|eager_api|session_api|loaded)\b", path.read_text()), path
    assert "_context_handle" in private_names(PACKAGE / "agent" / "internals" / "runtime.py")
