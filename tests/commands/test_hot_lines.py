"""The stacks that are sampled from outside, for an ordinary user too."""

import json
import os
import shutil
import zipfile

import pytest

from ..support.harness import NEWEST, TFDOCTOR, V2, Answer, diagnose, execute, tfdoctor, unavailable, write

NAPS = """
    import time
    def long_nap():
        time.sleep(1.5)  # long
    tf.ones([2]) * 2
    for _ in range(3):
        long_nap()
        time.sleep(0.3)  # short
    """
# Notes each PR_SET_PTRACER, which a kernel without Yama refuses and forgets.
PRCTL = """
    #define _GNU_SOURCE
    #include <stdio.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d) {
        if (option == 0x59616d61) fprintf(stderr, "admits %lu\\n", a);
        return syscall(SYS_prctl, option, a, b, c, d);
    }
    """


def as_ordinary_user(tmp_path, program, env=None):
    """Root becomes nobody. That user may open any file, as the interpreter can be in root's home, but may not trace."""
    script, drop = write(tmp_path / "job.py", V2, program), []
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            unavailable("giving up root needs setpriv")
        capabilities = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override", "--securebits=+no_setuid_fixup"]
        drop = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *capabilities]
    options = ["--python", NEWEST, "--record", tmp_path / "run", "-o", tmp_path / "report.json"]
    done = execute([*drop, *TFDOCTOR, "run", *options, script], cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report.json").stat().st_uid != 0
    return Answer(json.loads((tmp_path / "report.json").read_text()), done, script, tmp_path / "run")


def test_an_ordinary_user_gets_the_lines_and_only_the_watcher_is_admitted(tmp_path):
    if not shutil.which("gcc"):
        unavailable("the stand-in for Yama is built with gcc")
    execute(["gcc", "-shared", "-fPIC", "-o", tmp_path / "prctl.so", write(tmp_path / "prctl.c", PRCTL)], check=True)
    answer = as_ordinary_user(tmp_path, NAPS, {"LD_PRELOAD": str(tmp_path / "prctl.so")})
    assert answer.rows("hot_lines")[0]["location"]["line"] == answer.line("long")
    assert f"job.py:{answer.line('long')}  time.sleep(1.5)" in answer.rows("summary", topic="time")[0]["text"]
    watcher = json.loads((answer.recording / "recording.json").read_text())["watcher_pid"]
    assert [line for line in answer.done.stderr.splitlines() if line.startswith("admits")] == [f"admits {watcher}"]


def test_where_reading_is_refused_the_lines_are_unknown_and_all_else_works(tmp_path):
    # A process that is not dumpable may be read only by root.
    write(
        tmp_path / "site" / "sitecustomize.py",
        "import ctypes, os\nif 'TFDOCTOR_RECORDING' in os.environ:\n    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\n",
    )
    answer = as_ordinary_user(tmp_path, NAPS, {"PYTHONPATH": str(tmp_path / "site")})
    assert answer.rows("hot_lines") == [] and answer.rows("phases", phase="import") and answer.unknown == {}
    assert answer.report["captions"]["hot_lines"].startswith("Unknown: the system does not let tfdoctor read")
    assert "lines unknown: the system does not let" in answer.rows("summary", topic="time")[0]["text"]


@pytest.fixture(scope="module")
def killed(tmp_path_factory, python):
    program = NAPS.replace("long_nap", "nap_of_zedekiah") + "import os\n    os.kill(os.getpid(), 9)\n"
    script = write(tmp_path_factory.mktemp("killed") / "job.py", V2, program)
    return diagnose(script, python=python, status=137)


def test_a_killed_run_keeps_its_lines_and_phases(killed):
    lines = [row["location"]["line"] for row in killed.rows("hot_lines")]
    assert lines[0] == killed.line("long") and killed.line("short") in lines
    assert sum(row["seconds"] for row in killed.rows("phases")) == pytest.approx(
        killed.report["runs"][0]["seconds"], rel=0.01
    )


def test_the_stacks_are_exported_and_drawn(killed):
    document = json.loads(tfdoctor("report", "--format", "speedscope", killed.recording).stdout)
    (profile,) = document["profiles"]
    _, heaviest = max(zip(profile["weights"], profile["samples"], strict=True))
    assert [document["shared"]["frames"][index]["name"].split()[0] for index in heaviest] == [
        "<module>",
        "nap_of_zedekiah",
    ]
    page = tfdoctor("report", "--format", "html", killed.recording).stdout
    assert "Flame graph" in page and "time.sleep(1.5)" in page and "The phases over time" in page


def test_a_ticket_masks_the_stacks_and_drops_their_source(tmp_path):
    script = write(tmp_path / "job.py", V2, NAPS.replace("long_nap", "nap_of_zedekiah"))
    recording = diagnose(script).recording
    assert tfdoctor("ticket", "-o", tmp_path / "ticket.zip", recording, env={"USER": "zedekiah"}).returncode == 0
    with zipfile.ZipFile(tmp_path / "ticket.zip") as archive:
        text = "".join(archive.read(name).decode() for name in archive.namelist())
    text += tfdoctor("report", "--format", "speedscope", tmp_path / "ticket.zip").stdout
    assert "nap_of_<user>" in text and "zedekiah" not in text and "time.sleep(1.5)" not in text
