"""Which installs the rules call broken."""

import pytest

from tfdoctor.recording.events.install import Interpreter, Package, TensorflowFound

from ...support.synthetic import judge_launches, launch


def install(*packages, version="3.12.1", system="Linux", machine="x86_64", bits=64):
    markers = {"platform_system": system, "platform_machine": machine}
    python = Interpreter(version=version, implementation="CPython", bits=bits, markers=markers)
    found = TensorflowFound(origin="/env/tensorflow/__init__.py" if packages else None)
    return judge_launches(launch(watcher=[python, found, *packages], subject="env"))


def build(version, name="tensorflow", **fields):
    return Package(name=name, version=version, **{"owns_tensorflow": True, **fields})


@pytest.mark.parametrize(
    ("python_", "exists"),
    [
        ({}, True),
        ({"version": "3.15.0"}, False),
        ({"bits": 32}, False),
        ({"version": "3.13.0", "system": "Darwin"}, False),
    ],
)
def test_whether_there_is_a_wheel(python_, exists):
    assert install(**python_).finding("tensorflow-missing")["evidence"]["wheel_exists"] == exists


@pytest.mark.parametrize(
    ("packages", "system", "rules"),
    [
        (
            [build("2.10.1", requires=["numpy (>=1.20)"]), Package(name="numpy", version="2.0.0")],
            "Linux",
            ["dependency-conflict"],
        ),
        ([build("2.18.0"), Package(name="tensorflow-metal", version="1.1.0")], "Darwin", ["dependency-conflict"]),
        ([build("2.20.0"), Package(name="pyarrow", version="21.0.0")], "Linux", []),
        (
            [build("2.19.0", requires=["six<1; os_name == 'none'", "absent", "?"]), Package(name="six", version="2")],
            "Linux",
            [],
        ),
        (
            [build("2.19.0"), Package(name="tensorflow-text", version="2.15.0", requires=["tensorflow<2.16"])],
            "Linux",
            ["dependency-conflict"],
        ),
        (
            [build("2.19.0"), Package(name="tf-keras", version="2.16.0", requires=["tensorflow<2.17"])],
            "Linux",
            ["keras-mismatch"],
        ),
        (
            [build("2.15.0", requires=["keras<2.16"]), Package(name="keras", version="3.1.0")],
            "Linux",
            ["keras-mismatch"],
        ),
        ([build("2.17.0", owns_tensorflow=False), build("2.17.0", "tensorflow-intel")], "Windows", []),
        ([build("2.19.0", location="/a"), build("2.17.0", "tensorflow-cpu", location="/b")], "Linux", []),
    ],
)
def test_conflicts(packages, system, rules):
    assert install(*packages, system=system).alarms == rules
