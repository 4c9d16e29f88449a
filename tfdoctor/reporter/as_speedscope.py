"""The sampled stacks, in the file format of the speedscope viewer."""

import json

from .. import __version__
from ..diagnosis.types import Call, Report
from ..diagnosis.units import place
from .style import Style


def render(report: Report, style: Style) -> str:
    frames: dict[Call, int] = {}
    profiles = [
        {
            "type": "sampled",
            "name": profile.label,
            "unit": "seconds",
            "startValue": 0,
            "endValue": sum(profile.stacks.values()),
            "samples": [[frames.setdefault(call, len(frames)) for call in stack] for stack in profile.stacks],
            "weights": list(profile.stacks.values()),
        }
        for profile in report.profiles
    ]
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": f"tfdoctor@{__version__}",
        "name": "tfdoctor",
        "shared": {"frames": list(map(_frame, frames))},
        "profiles": profiles,
    }
    return json.dumps(document) + "\n"


def _frame(call: Call) -> dict[str, object]:
    location = call.location
    if call.is_users:
        return {"name": f"{location.function} ({place(location)})", "file": location.file, "line": location.line}
    return {"name": location.function, "file": location.file}
