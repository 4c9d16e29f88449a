"""The text to paste into TensorFlow's issue form, field by field."""

from ..diagnosis.analysis.install import describe_system
from ..diagnosis.catalog import all_rules
from ..diagnosis.types import Report
from ..recording.events.devices import TensorflowBuild
from ..recording.events.install import Interpreter, Package
from ..recording.events.process import UncaughtError
from ..recording.model import Recording, Stream
from ..recording.vocabulary import Subject
from ..reporter.as_markdown import escape, fenced, render_finding
from ..reporter.phrases import verdict
from ..reporter.style import Style

# GitHub allows 65,536 characters. The rest is left for the reporter's own words.
MAX_LENGTH = 50_000
_MAX_FIELD_LENGTH = 1_000
_YOURS = "(for you to fill in)"


def issue_text(recording: Recording, report: Report) -> str:
    fields = "".join(
        f"### {name}\n\n{escape((value or '')[:_MAX_FIELD_LENGTH]) or '_No response_'}\n\n"
        for name, value in _fields(recording, report).items()
    )
    errors = [f"{error.error}: {error.message}"[:4_000] for _, error in recording.each(UncaughtError)][:2]
    log = fenced("\n".join(errors).splitlines(), "shell")[: MAX_LENGTH // 2] if errors else "_No response_"
    ending = f"### Standalone code to reproduce the issue\n\n{_YOURS}\n\n### Relevant log output\n\n{log}\n"
    summary = escape(verdict(report)[:_MAX_FIELD_LENGTH])
    text = f"{fields}### Current behavior?\n\n{_YOURS}\n\ntfdoctor: {summary}. Its ticket is attached.\n\n"
    for shown, finding in enumerate(report.findings):
        block = f"#{render_finding(finding, Style())}\n\n"
        if len(text) + len(block) + len(ending) > MAX_LENGTH - 100:
            text += f"{len(report.findings) - shown} more findings are in the ticket.\n\n"
            break
        text += block
    return text + ending


def _fields(recording: Recording, report: Report) -> dict[str, str | None]:
    found = recording.probed(Subject.ENV) or Stream()
    system, build = describe_system(found), found.last(TensorflowBuild) or TensorflowBuild()
    package = next((package for package in found.all(Package) if package.owns_tensorflow), None)
    ran = next((run.tensorflow for run in report.runs if run.subject == Subject.RUN), None)
    cuda = f"CUDA {build.cuda_version}, cuDNN {build.cudnn_version} (the build's)" if build.cuda_build else None
    return {
        "Issue type": _issue_type(report),
        "Have you reproduced the bug with TensorFlow Nightly?": "Yes"
        if package and "nightly" in package.name
        else "No",
        "Source": "binary" if package else None,
        "TensorFlow version": ran if ran and ran != build.version else system["TensorFlow"] or "not installed",
        "Custom code": "Yes" if Subject.RUN in recording.subjects else "No",
        "OS platform and distribution": f"{system['OS']}; {system['runs in']}",
        "Mobile device": None,
        "Python version": (found.last(Interpreter) or Interpreter()).version,
        "Bazel version": None,
        "GCC/compiler version": system.get("c++"),
        "CUDA/cuDNN version": cuda,
        "GPU model and memory": system["driver"] and f"{system['GPU']}; driver {system['driver']}",
    }


def _issue_type(report: Report) -> str:
    worst = next((finding for finding in report.findings if finding.severity != "note"), None)
    if worst and all_rules()[worst.rule].is_about_install:
        return "Build/Install"
    if any(run.error for run in report.runs) or (worst and worst.severity == "error"):
        return "Bug"
    return "Performance" if worst else "Support"
