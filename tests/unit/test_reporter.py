"""How reports read, and that the user's text stays text."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tfdoctor.diagnosis import units
from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.process import Fault
from tfdoctor.recording.events.sessions import FetchIsFeed, SessionGroup, SessionSite
from tfdoctor.recording.model import Recording
from tfdoctor.reporter.formats import render
from tfdoctor.reporter.phrases import sparkline
from tfdoctor.reporter.style import Style

from ..support.synthetic import launch, stream

HOSTILE = st.lists(
    st.sampled_from(["<b>", "`", "```", "|", "*x*", "[a](b)", "\x1b[2J", "\n# h", "_y_", "&lt;", "\\", "\u202e", " "])
    | st.text(st.characters(codec="ascii"), max_size=60),
    max_size=6,
).map(lambda parts: "".join(parts) + "x")


def report_with(text):
    stack = (Frame(text, 1, text, text),)
    events = [
        SessionSite(site_number=1, stack=stack),
        SessionGroup(site_number=1, graph=1),
        FetchIsFeed(stack=stack, tensors=[text]),
    ]
    return diagnose(Recording([launch(stream(*events, Fault(area="feeds", reason=text)), command=[text])]))


def markup_in(markdown):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    parts = [part for token in tokens for part in [token, *(token.children or [])]]
    return [part.type for part in parts if part.type not in ("text", "fence")]


@given(HOSTILE)
def test_text_fits_the_terminal_and_holds_no_control_characters(text):
    lines = render(report_with(text), "text", Style(verbose=True)).split("\n")
    assert all(len(line) <= 80 and line.isprintable() for line in lines)


@given(HOSTILE)
def test_the_users_text_adds_no_markup_to_markdown(text):
    style = Style(verbose=True)
    assert markup_in(render(report_with(text), "markdown", style)) == markup_in(
        render(report_with("plain"), "markdown", style)
    )


def test_a_healthy_report_is_a_few_lines():
    text = render(diagnose(Recording([launch(stream(SessionSite(site_number=1)))])), "text", Style())
    assert text.startswith("tfdoctor: no problems found")
    assert len(text.splitlines()) <= 4


def test_a_failed_or_partly_seen_program_is_not_called_healthy():
    failed = launch(stream(), exit_status=1)
    partly_seen = launch(stream(Fault(area="sessions", reason="broke")))
    for run in (failed, partly_seen):
        assert "no problems" not in render(diagnose(Recording([run])), "text", Style())


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_colour_needs_a_terminal_and_respects_no_color(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    assert Style.for_stream(Terminal(), False).colour
    assert not Style.for_stream(io.StringIO(), False).colour
    monkeypatch.setenv("NO_COLOR", "1")
    assert not Style.for_stream(Terminal(), False).colour


def test_a_sparkline_rises_with_its_values_and_stays_flat_on_noise():
    assert sparkline(range(8), Style()) == "▁▂▃▄▅▆▇█"
    assert set(sparkline([100, 101, 99, 100], Style())) == {"█"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (units.size(999), "999 B"),
        (units.size(1536), "1.5 KiB"),
        (units.size(769 << 20), "769 MiB"),
        (units.duration(0.0473), "47 ms"),
        (units.duration(7200), "2 h"),
        (units.count(1, "op"), "1 op"),
        (units.count(3012, "op"), "3,012 ops"),
    ],
)
def test_units(text, expected):
    assert text == expected
