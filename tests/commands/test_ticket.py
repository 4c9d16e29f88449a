"""Making a ticket, what it must not hold, and opening one from a stranger."""

import json
import re
import stat
import venv
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfdoctor.diagnosis.engine import diagnose as diagnose_recording
from tfdoctor.diagnosis.settings import Settings
from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.process import UncaughtError
from tfdoctor.recording.events.sessions import FetchIsFeed, SessionSite
from tfdoctor.recording.model import Recording, UnusableInput
from tfdoctor.reporter.formats import FORMATS, render
from tfdoctor.reporter.style import Style
from tfdoctor.ticket import archive
from tfdoctor.ticket.making import make_ticket

from ..support.harness import ROOT, V1, ask, assert_refused, diagnose, tfdoctor, write
from ..support.synthetic import at, launch, stream

SAMPLE = ROOT / "tests" / "samples" / "ticket-v1.zip"
PLANTED = ["wilhelmina", "hunter2pw", "swordfish9", "opensesame", "urlpass77", "blamedkey5", "flagsecret3", "unlisted8"]


def contents(path):
    with zipfile.ZipFile(path) as ticket:
        return {name: ticket.read(name).decode() for name in ticket.namelist()}


def all_bytes(path):
    return path.read_bytes().decode("latin-1") + "".join(contents(path).values())


@pytest.fixture(scope="module")
def made(standin, tmp_path_factory):
    home = tmp_path_factory.mktemp("people") / "wilhelmina"
    script = write(
        home / "wilhelmina_job.py",
        V1,
        """
        import os, socket, sys
        def step(session):
            session.run(tf.ones([2]) + len(dict(api_key="blamedkey5")))
        with tf.Session() as session:
            for _ in range(30):
                step(session)  # a caller's private remark
            where = f"{socket.gethostname()}.example {sys.argv[2]} {os.environ['DB_PASSWORD']} {sys.argv[4]}"
            session.run(tf.debugging.assert_equal(tf.range(3.0) + 7654.25, 0.0, message=where) or tf.no_op())
        """,
    )
    env = {**standin.gpu(), "HOME": str(home), "USER": "wilhelmina", "XLA_FLAGS": None, "MY_NOTE": "unlisted8"}
    arguments = ["--password", "hunter2pw", "--auth-token=swordfish9", "https://bob:urlpass77@example.org/data"]
    run = diagnose(script, *arguments, status=1, env={**env, "DB_PASSWORD": "opensesame"})
    path = home.parent / "ticket.zip"
    done = tfdoctor("ticket", run.recording, "-o", path, env={**env, "CUDA_HOME": "/opt/cuda?secret=flagsecret3"})
    assert done.returncode == 0, done.stderr
    return path, done, run


def test_nothing_private_is_in_the_zip(made):
    path, _, run = made
    text = all_bytes(path)
    assert [secret for secret in PLANTED if secret in text.lower()] == []
    assert not re.search("GPU-[0-9a-f]{4}", text) and "GPU-<uuid>" in text
    # The tensor's values are matched as numbers, because a timestamp or a process id can hold the same digits.
    values = re.compile(r"(?<!\d)765[456]\.2")
    assert "7654.25" in run.done.stderr and values.findall(text) == []
    errors = json.loads(contents(path)["report.json"])["tables"]["errors"]
    assert errors and [error for error in errors if "7654" in error["message"]] == []
    assert "private remark" not in text and "session.run(tf.ones([2])" in text
    assert set(re.findall(r'"host": ?"([^"]*)"', text)) == {"host-1"}


def test_it_says_what_it_included_and_masked(made):
    path, done, _ = made
    assert set(contents(path)) == {
        "ticket.json",
        "recordings.json",
        "issue.md",
        "report.md",
        "report.html",
        "report.json",
    }
    said = " ".join(done.stdout.split())
    assert "env, devices, threads, the run of <user>_job.py," in said
    assert all(kind in said for kind in ("home folders", "user names", "host names", "GPU UUIDs", "secrets", "in URLs"))


def test_the_issue_form_is_filled_in(made):
    fields = dict(re.findall(r"^### (.*)\n\n(.*)", contents(made[0])["issue.md"], re.M))
    assert len(fields) == 15 and fields["Source"] == "binary" and fields["Custom code"] == "Yes"
    assert fields["CUDA/cuDNN version"].startswith("CUDA ") and "driver" in fields["GPU model and memory"]


def test_it_opens_without_the_script_and_gives_the_same_report(made, tmp_path):
    path, _, run = made
    run.script.unlink()
    opened = ask("report", path, cwd=tmp_path)
    assert opened.report == json.loads(contents(path)["report.json"])
    assert opened.finding("graph-growth")["location"]["line"] == 7 and len(opened.rows("processes")) == 1
    assert opened.report["runs"][0]["error"] == "InvalidArgumentError at <user>_job.py:12"
    message = opened.rows("errors", fatal=True)[0]["message"]
    assert "assertion failed: [<values>]" in message and "assert_equal_1/Assert" in message
    assert opened.rows("devices", device="GPU:0") and opened.rows("system") and opened.rows("probed_thread_pools")
    assert list(tmp_path.iterdir()) == []


def test_the_recordings_in_it_have_the_form_that_the_first_release_reads(made):
    packed = contents(made[0])["recordings.json"]
    assert {one["manifest"]["version"] for one in json.loads(packed)} == {1} and "call-site" not in packed


def test_a_recording_is_its_owners_alone(made):
    folder = made[2].recording
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_with_no_run_and_no_tensorflow_it_holds_the_probes(tmp_path):
    venv.create(tmp_path / "empty")
    done = tfdoctor("ticket", "--python", tmp_path / "empty", cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path)})
    assert "no run" in done.stdout
    assert ask("report", tmp_path / "ticket.zip").alarms == ["tensorflow-missing"]


def test_no_source_and_the_size_of_the_issue(tmp_path):
    runs = [FetchIsFeed(stack=at(line), tensors=["x" * 150], runs=9) for line in range(1, 400)]
    one = launch(stream(SessionSite(site_number=1), *runs), command=["python", "-c", "my_own_code()"])
    ticket = make_ticket(tmp_path / "t.zip", [one], Settings(), source=False, masking=True)
    assert len(ticket.report.findings) == 399 and len(ticket.issue) < 65_536 and "more findings" in ticket.issue
    assert "code_on_line" not in all_bytes(tmp_path / "t.zip") and "my_own_code" not in all_bytes(tmp_path / "t.zip")


def test_the_sample_of_version_1_opens_whole():
    opened, then = ask("report", SAMPLE), json.loads(contents(SAMPLE)["report.json"])
    assert (
        opened.alarms == ["graph-growth"]
        and opened.finding("graph-growth")["location"] == then["findings"][0]["location"]
    )
    for name, rows in then["tables"].items():
        assert all(old.items() <= new.items() for old, new in zip(rows, opened.rows(name), strict=True)), name


def repacked(path, method=zipfile.ZIP_DEFLATED, **changes):
    with zipfile.ZipFile(path, "w", method) as ticket:
        for name, text in (contents(SAMPLE) | {name.replace("_", "."): text for name, text in changes.items()}).items():
            if text is not None:
                ticket.writestr(name, text)
    return path


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"ticket_json": None}, "not a tfdoctor ticket"),
        (
            {"ticket_json": '{"format": "tfdoctor-ticket", "version": 99}'},
            "version 99, and this tfdoctor reads up to version 1",
        ),
        ({"recordings_json": "[{}]"}, "damaged"),
        ({"recordings_json": "[]"}, "holds no recording"),
        ({"recordings_json": "[" * 100_000}, "damaged"),
        ({"recordings_json": " " * (archive.MAX_RECORDINGS_BYTES + 1)}, "larger than 64 MiB"),
        ({"recordings_json": "[" + "{}," * archive.MAX_CONTAINERS + "{}]"}, "more items"),
        ({"method": zipfile.ZIP_BZIP2}, "other than deflate"),
    ],
    ids=["foreign", "newer", "incomplete", "empty", "nested", "bomb", "tiny items", "bzip2"],
)
def test_a_bad_ticket_is_refused(tmp_path, changes, phrase):
    assert_refused(tfdoctor("report", repacked(tmp_path / "bad.zip", **changes)), phrase)


def test_bad_use(tmp_path):
    assert_refused(tfdoctor("ticket", SAMPLE, cwd=tmp_path), "a ticket already")
    assert_refused(tfdoctor("ticket", "-o", tmp_path / "ticket.txt"), "ends in .zip")
    (tmp_path / "cut.zip").write_bytes(SAMPLE.read_bytes()[:2000])
    assert_refused(tfdoctor("report", tmp_path / "cut.zip"), "damaged")


def test_a_ticket_is_not_extracted_and_the_files_that_it_names_are_not_read(tmp_path):
    private = write(tmp_path / "private.py", "confidential\n")
    error = UncaughtError(error="AttributeError", old_name="tf.Session", stack=(Frame(str(private), 1),))
    make_ticket(tmp_path / "t.zip", [launch(stream(error))], Settings(), source=True, masking=False)
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as ticket:
        ticket.writestr("../escaped.txt", "x")
    (tmp_path / "inner").mkdir()
    done = tfdoctor("report", "-v", tmp_path / "t.zip", cwd=tmp_path / "inner")
    assert "private.py:1" in done.stdout and "confidential" not in done.stdout
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["inner", "private.py", "t.zip"]


ODD_VALUES = st.sampled_from([None, 0, -1, 10**30, 1e308, -1e308, 1e-308, "", "\ud800<b>", [], {}, [[]], True])


@given(st.data())
def test_an_altered_ticket_is_reported_or_refused(lenient, data):
    launches = json.loads(contents(SAMPLE)["recordings.json"])
    for _ in range(data.draw(st.integers(1, 6))):
        owner, key = launches, data.draw(st.integers(0, len(launches) - 1))
        while isinstance(owner[key], dict | list) and owner[key]:
            owner = owner[key]
            key = data.draw(st.sampled_from(list(owner) if isinstance(owner, dict) else range(len(owner))))
        owner[key] = data.draw(ODD_VALUES)
    try:
        report = diagnose_recording(Recording(archive.unpack(launches, "ticket")))
    except UnusableInput as error:
        assert str(error).startswith("ticket ")
    else:
        assert all(render(report, name, Style(verbose=True)) for name in FORMATS)
