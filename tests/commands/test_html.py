"""The HTML page, in a real browser."""

import os
import re
import shutil

import pytest

from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.process import UncaughtError
from tfdoctor.recording.events.sessions import FetchIsFeed, SessionSite

from ..support.harness import V1, execute, tfdoctor, unavailable, write
from ..support.synthetic import launch, saved, stream

HOSTILE = "</pre></title><img src=x onerror=alert(1)><script>document.title='run'</script>\"'\x1b[31m"


@pytest.fixture
def browse(tmp_path):
    """The page as the browser has understood it."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        unavailable("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    options = ["--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}", *quiet]

    def document(recording):
        assert tfdoctor("report", recording, "-o", tmp_path / "page.html").returncode == 0
        page = (tmp_path / "page.html").as_uri()
        done = execute(
            [browser, *options, *["--no-sandbox"] * (os.geteuid() == 0), "--enable-logging=stderr", "--dump-dom", page]
        )
        assert "Content Security Policy" not in done.stderr
        return done.stdout

    return document


def test_findings_come_first_and_the_run_is_plotted(browse, forks, one_gpu, tmp_path):
    code = "with tf.Session() as sess:\n    for _ in range(40):\n        sess.run(tf.ones([4]) + 1)\n"
    page = browse(forks(env=one_gpu).diagnose(write(tmp_path / "job.py", V1, code)).recording)
    assert page.index("graph-growth") < page.index("<svg") < page.index("<details")
    assert re.findall('aria-label="(.*) over the run"', page) == [
        "Ops in the graph",
        "Step time",
        "Host memory",
        "GPU memory",
    ]
    assert '<line class="close"' in page
    assert re.findall(r'(?:src|href)="([^"]*)"|url\(|@import', page) == ["data:,"]


def test_the_users_text_stays_text(browse, tmp_path):
    stack = (Frame(f"/{HOSTILE}.py", 1, HOSTILE, HOSTILE),)
    events = [SessionSite(site_number=1, stack=stack), FetchIsFeed(stack=stack, tensors=[HOSTILE], runs=9)]
    error = UncaughtError(error="AttributeError", message=HOSTILE, old_name=HOSTILE, stack=stack)
    page = browse(saved(tmp_path / "run", launch(stream(*events, error, host=HOSTILE), command=[HOSTILE])))
    elements = set(re.findall(r"<(\w+)", re.sub(r'title="[^"]*"', "", page)))
    assert "article" in elements and not elements & {"img", "script"}
    assert "&lt;img src=x" in page and "\x1b" not in page
