"""Starting, signalling and ending a program. None of this needs TensorFlow."""

import json
import os
import pty
import py_compile
import signal
import subprocess
import sys
import venv

import psutil
import pytest

from tfdoctor.launch.store import KEPT_RUNS

from ..support.harness import NEWEST, TFDOCTOR, ask, assert_refused, execute, tfdoctor, wait_for, write

WHO_AM_I = """
import os, sys
print(sys.argv, sys.path, sys.flags, globals().get("__file__"), __package__, __spec__ and __spec__.name)
print(os.environ.get("LC_CTYPE"), sys.stdout.encoding)
"""
COUNTS_SIGNALS = """
import os, signal, sys, time
seen = []
for number in map(int, sys.argv[1:] or [signal.SIGINT]):
    signal.signal(number, lambda number, frame: seen.append(number))
print("ready", sys.stdin.isatty(), sys.stdout.isatty(), flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.6)
print("seen", len(seen), flush=True)
"""


@pytest.fixture
def project(tmp_path):
    for name in ("main.py", "pkg/__main__.py", "pkg/part.py", "naïve 脚本.py"):
        write(tmp_path / name, WHO_AM_I)
    write(tmp_path / "pkg/__init__.py", "")
    write(tmp_path / "broken.py", "def (:")
    (tmp_path / "latin.py").write_bytes(b"# coding: latin-1\r\nprint(ascii('\xe9'))")
    py_compile.compile(tmp_path / "main.py", tmp_path / "main.pyc")
    return tmp_path


@pytest.fixture(scope="module")
def empty_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


@pytest.mark.parametrize(
    "words",
    [
        ["main.py", "--format", "x", "-m", "--", "-o"],
        ["-m", "pkg", "-v"],
        ["-mpkg.part"],
        ["pkg"],
        ["main.pyc"],
        ["-c", WHO_AM_I, "a"],
        ["naïve 脚本.py"],
        ["latin.py"],
        ["broken.py"],
    ],
    ids=lambda words: ascii(words[0]),
)
def test_every_form_starts_as_python_starts_it(project, words):
    bare = execute([NEWEST, *words], cwd=project)
    wrapped = tfdoctor("run", "--python", NEWEST, "-o", project / "report.txt", *words, cwd=project)
    assert (wrapped.stdout, wrapped.stderr, wrapped.returncode) == (bare.stdout, bare.stderr, bare.returncode)


@pytest.mark.parametrize(
    "env",
    [
        {"PYTHONPATH": ""},
        {"PYTHONPATH": f"/a{os.pathsep}{os.pathsep}/b"},
        {"PYTHONSAFEPATH": "1"},
        {"LANG": "C", "LC_ALL": None, "LC_CTYPE": None},
    ],
    ids=str,
)
def test_the_environment_reaches_the_script_as_it_is(project, env):
    assert (
        tfdoctor("run", "main.py", cwd=project, env=env).stdout == execute([NEWEST, "main.py"], env, cwd=project).stdout
    )


def test_an_existing_sitecustomize_still_runs(tmp_path):
    write(tmp_path / "sitecustomize.py", "mark = 1")
    done = tfdoctor("run", "-c", "import sitecustomize; print(sitecustomize.mark)", env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "1\n"


def test_nothing_of_tfdoctor_becomes_importable(empty_python):
    code = "import importlib.util as u; print([n for n in ('tfdoctor', 'click', 'psutil', 'agent') if u.find_spec(n)])"
    assert tfdoctor("run", "--python", empty_python.parent.parent, "-c", code, cwd="/").stdout == "[]\n"


def test_the_default_interpreter_is_the_first_with_tensorflow(empty_python):
    environment = empty_python.parent.parent
    which = ("run", "-c", "import sys; print(sys.prefix)")
    assert tfdoctor(*which, env={"VIRTUAL_ENV": str(environment)}).stdout.strip() == sys.prefix
    assert tfdoctor(*which, env={"TFDOCTOR_PYTHON": str(empty_python)}).stdout.strip() == str(environment)


def test_a_shell_script_starts_the_chosen_python(empty_python):
    done = tfdoctor("run", "--python", empty_python, "--", "sh", "-c", "python -c 'import sys; print(sys.prefix)'")
    assert done.stdout.strip() == str(empty_python.parent.parent)


def test_stdin_and_other_descriptors_reach_the_script():
    reader, writer = os.pipe()
    os.write(writer, b"extra")
    code = f"import os; print(input(), os.read({reader}, 5))"
    assert tfdoctor("run", "-c", code, input="typed\n", pass_fds=[reader]).stdout == "typed b'extra'\n"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["-c", "pass"], "never imported TensorFlow"),
        (["--", NEWEST, "-uI", "-c", "pass"], "-I option"),
        (["--", NEWEST, "-S", "-c", "pass"], "-S option"),
        (["--", "true"], "started none"),
    ],
)
def test_an_empty_recording_says_why(command, reason):
    text = " ".join(tfdoctor("run", *command).stderr.split())
    assert "nothing was recorded" in text and reason in text
    assert "no problems" not in text and "passed" not in text


@pytest.mark.parametrize(("code", "status"), [("exit()", 0), ("exit(42)", 42), ("exit('no')", 1)])
def test_the_exit_status_is_the_scripts(code, status):
    assert tfdoctor("run", "--fail-on", "note", "-c", code).returncode == status


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("name", ["INT", "TERM", "ALRM", "XCPU", "WINCH", "ABRT", "TSTP", "RTMIN"])
def test_a_signal_arrives_exactly_once(send, name):
    number = getattr(signal, f"SIG{name}")
    command = [*TFDOCTOR, "run", "-c", COUNTS_SIGNALS, str(int(number))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        process.stdout.readline()
        send(process.pid, number)
        assert process.communicate()[0] == "seen 1\n"
    assert process.returncode == 0


def test_an_unhandled_sigterm_ends_the_script_and_is_reported():
    command = [*TFDOCTOR, "run", "-c", "import time; print(flush=True); time.sleep(60)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.terminate()
        assert "SIGTERM" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM


def test_after_ctrl_c_tfdoctor_reports_and_then_dies_by_sigint():
    done = tfdoctor("run", "-c", "import os; os.kill(os.getpid(), 2)")
    assert done.returncode == -signal.SIGINT and "ended by SIGINT" in done.stderr
    assert tfdoctor("run", "-c", "exit(130)").returncode == 130


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_tfdoctor_stops_and_goes_on_with_the_script(send):
    command = [*TFDOCTOR, "run", "-c", "import os; print(os.getpid(), flush=True); input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, preexec_fn=os.setpgrp) as process:
        both = [psutil.Process(process.pid), psutil.Process(int(process.stdout.readline()))]
        send(process.pid, signal.SIGTSTP)
        wait_for(lambda: all(one.status() == psutil.STATUS_STOPPED for one in both))
        send(process.pid, signal.SIGCONT)
        process.communicate(b"\n")
    assert process.returncode == 0


@pytest.mark.parametrize("redirection", ["2>&-", ">&-", "<&-", "<&- >&- 2>&-", "2>/dev/full"])
def test_closed_and_full_streams_leave_the_status_alone_and_stay_closed(tmp_path, redirection):
    code = "import sys; open(sys.argv[1], 'w').write(str([s is None for s in (sys.stdin, sys.stdout, sys.stderr)]))"
    for name, command in [("bare", [NEWEST]), ("wrapped", [*TFDOCTOR, "run"])]:
        assert execute(["sh", "-c", f'"$@" {redirection}', "sh", *command, "-c", code, tmp_path / name]).returncode == 0
    assert (tmp_path / "wrapped").read_text() == (tmp_path / "bare").read_text()


@pytest.mark.parametrize("words", [["logs", __file__], ["explain"], ["--help"]])
def test_output_to_a_full_disk_gets_one_message(words):
    assert_refused(execute(["sh", "-c", '"$@" >/dev/full', "sh", *TFDOCTOR, *words]), "No space left")


def test_an_unknown_extension_gets_text_and_a_line_that_says_so(tmp_path):
    assert "no format is known for .sarif" in tfdoctor("run", "-o", tmp_path / "a.sarif", "-c", "pass").stderr
    assert (tmp_path / "a.sarif").read_text().startswith("tfdoctor: ")
    assert tfdoctor("run", "--format", "json", "-o", tmp_path / "b.sarif", "-c", "pass").stderr == ""


def test_an_ignored_signal_stays_ignored():
    code = "import signal; print(signal.getsignal(signal.SIGHUP) == signal.SIG_IGN)"
    assert execute(["nohup", *TFDOCTOR, "run", "-c", code]).stdout == "True\n"


def test_the_script_has_the_terminal_and_gets_ctrl_c_once():
    terminal, inner = pty.openpty()
    command = ["setsid", "--ctty", "--wait", *TFDOCTOR, "run", "-c", COUNTS_SIGNALS]
    with subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, env={**os.environ, "TERM": "xterm"}):
        screen = bytearray()

        def shows(text):
            screen.extend(os.read(terminal, 4096))
            return text in screen

        wait_for(lambda: shows(b"ready True True"))
        os.write(terminal, b"\x03")
        wait_for(lambda: shows(b"recording:"))
    assert b"seen 1" in screen
    assert b"\x1b[1m" in screen


def test_a_grandchild_that_lingers_does_not_hold_up_the_report(tmp_path):
    reader, writer = os.pipe()
    code = "import subprocess as s; s.Popen(['cat'], stdout=s.DEVNULL, stderr=s.DEVNULL)"
    assert tfdoctor("run", "-c", code, stdin=reader).returncode == 0
    os.close(writer)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.py"], "no such script: absent.py"),
        (["sh"], "tfdoctor run -- sh"),
        (["-m", "absent"], "no module named absent"),
        (["--", "absent-command"], "no such command"),
        (["--python", "/absent/python", "main.py"], "no such interpreter"),
        (["--python", "./main.py", "main.py"], "not a Python interpreter"),
        (["-o", "absent/report.md", "main.py"], "there is no folder"),
        (["-o", "broken.py", "main.py"], "is a program"),
        (["--record", "absent/deeper/run", "main.py"], "there is no folder"),
        (["--record", "pkg", "main.py"], "is not empty"),
        (["--ignore", "graph-grwth", "main.py"], "did you mean graph-growth"),
        (["--format", "pdf", "main.py"], "--format"),
        ([], "nothing to run"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(project, words, message):
    before = sorted(project.rglob("*"))
    assert_refused(tfdoctor("run", *words, cwd=project), message)
    assert sorted(project.rglob("*")) == before


def test_a_recording_is_private_and_never_overwritten(tmp_path):
    tfdoctor("run", "--record", tmp_path / "run", "-c", "pass")
    saved = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    assert_refused(tfdoctor("run", "--record", tmp_path / "run", "-c", "print(1)"), "is not empty")
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == saved
    assert all(path.stat().st_mode & 0o077 == 0 for path in [tmp_path / "run", *saved])


def test_the_cache_keeps_the_last_runs_and_any_live_one(tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    runs = tmp_path / "tfdoctor" / "runs"
    assert_refused(tfdoctor("report", env=env), "no recording yet")
    command = [*TFDOCTOR, "run", "--", "sh", "-c", "echo; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **env}) as live:
        live.stdout.readline()
        oldest = next(runs.iterdir()).rename(runs / "20000101-000000-live")
        finished = {**json.loads((oldest / "recording.json").read_text()), "ended": 1.0}
        for number in range(KEPT_RUNS + 5):
            write(runs / f"20010101-0000{number:02}-x" / "recording.json", json.dumps(finished))
        tfdoctor("run", "--", "echo", "latest", env=env)
        assert oldest.exists()
        assert len(list(runs.iterdir())) == KEPT_RUNS + 1
    assert ask("report", env=env).report["runs"][0]["command"] == ["echo", "latest"]


def test_an_unusable_cache_falls_back_to_a_temporary_folder(tmp_path):
    env = {"XDG_CACHE_HOME": str(write(tmp_path / "file", "")), "TMPDIR": str(tmp_path)}
    assert tfdoctor("run", "--", "echo", "ran", env=env).stdout == "ran\n"
    assert len(list(tmp_path.glob("tfdoctor-*/recording.json"))) == 1


def test_one_tfdoctor_runs_inside_another(project):
    inner = [*TFDOCTOR, "run", "--python", NEWEST, "main.py"]
    assert tfdoctor("run", "--", *inner, cwd=project).stdout == execute([NEWEST, "main.py"], cwd=project).stdout
