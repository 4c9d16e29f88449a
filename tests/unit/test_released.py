"""What earlier releases offered is still there, and what they saved still opens."""

import json

import pytest

from tfdoctor.cli.recordings import open_recordings
from tfdoctor.diagnosis.catalog import all_rules
from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.recording import layout
from tfdoctor.recording.model import Recording
from tfdoctor.reporter.as_json import as_data

from ..support.interface import LISTS, SAMPLE_ARCHIVES, keys_of, pinned, unpacked

# The first release had this many.
FIRST_KINDS, FIRST_RULES = 70, 34


@pytest.mark.parametrize("name", LISTS)
def test_the_pinned_interface(name):
    current = set(LISTS[name]())
    assert sorted(pinned(name) - current) == [], "a release had these, so they must stay"
    assert sorted(current - pinned(name)) == [], "these are new; run `make pin`"


def test_each_format_version_has_its_samples():
    assert [path.name for path in SAMPLE_ARCHIVES] == [f"every-kind-v{n + 1}.tar.xz" for n in range(layout.VERSION)]


@pytest.fixture(scope="module", params=SAMPLE_ARCHIVES, ids=lambda path: path.name)
def samples(request, tmp_path_factory):
    """Each sample's path, what it is read as today, and the report that its own release gave."""
    return [
        (path, Recording(open_recordings([path])), json.loads(path.with_suffix(".json").read_text()))
        for path in unpacked(request.param, tmp_path_factory.mktemp("samples"))
    ]


def streams_of(recording):
    return [stream for launch in recording.launches for stream in (launch.watcher, *launch.streams)]


def test_the_samples_cover_every_kind_and_every_rule(samples):
    events = [event for _, recording, _ in samples for stream in streams_of(recording) for event in stream.events]
    rules = {finding["rule"] for _, _, then in samples for finding in then["findings"]}
    assert len({type(event) for event in events}) >= FIRST_KINDS
    assert len(rules & all_rules().keys()) >= FIRST_RULES


def test_no_event_of_a_saved_recording_is_dropped(samples):
    for path, recording, _ in samples:
        if path.is_dir():
            lines = [line for file in path.rglob("*.events") for line in file.read_text().splitlines()]
            written = [line for line in lines if json.loads(line)["kind"] != layout.CALL_SITE]
            assert sum(len(stream.events) for stream in streams_of(recording)) == len(written), path.name


# This finding blamed a missing prefetch, which TensorFlow adds itself. It now points at the map.
CORRECTED = ("input-bound", "no_prefetch")


def test_each_sample_still_gives_its_findings_and_tables(samples):
    def findings(report):
        return [(one["rule"], one["severity"], one["location"], one["related"]) for one in report["findings"]]

    for path, recording, then in samples:
        now = as_data(diagnose(recording))
        gone = [one for one in findings(then) if one not in findings(now)]
        assert [(rule, where["function"]) for rule, _, where, _ in gone] in ([], [CORRECTED]), path.name
        assert {rule for rule, *_ in gone} <= {rule for rule, *_ in findings(now)}, path.name
        assert set(keys_of(then)) <= set(keys_of(now)), path.name
        for name, rows in then["tables"].items():
            for old, new in zip(rows, now["tables"][name], strict=True):
                # Sums of floats may round differently.
                wanted = {
                    key: pytest.approx(value) if isinstance(value, float) else value for key, value in old.items()
                }
                assert {key: new[key] for key in old} == wanted, (path.name, name)
