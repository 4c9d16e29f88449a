from collections.abc import Iterator

from ...recording.events.devices import Machine
from ...recording.events.install import ProbeFailed, Shadow
from ...recording.events.process import UncaughtError
from ...recording.model import Recording
from ...recording.vocabulary import VITAL_MODULES, Area, Subject
from ..analysis.install import Install
from ..analysis.symptoms import Symptom, known_findings, symptoms
from ..catalog import Rule
from ..knowledge.messages import identify
from ..types import Fact, Finding
from ..units import file_name

EXPLANATION = """\
TensorFlow is installed, but importing it fails or crashes. The usual causes are these:

- A file of yours is named `tensorflow.py`, `keras.py` or like another module that TensorFlow needs,
  and is imported in its place. Rename it.
- NumPy or protobuf is outside the range that this TensorFlow was built for, because a later
  `pip install` of something else replaced it.
- The CPU has no AVX, as in an emulated x86 container, and the import dies with "Illegal instruction".
- On Windows, the Visual C++ runtime is missing, and the error is "DLL load failed".

The finding names the cause where it knows one, and otherwise quotes the error. A new environment,
with TensorFlow installed first, cures most of the rest.
"""

_NEW_ENVIRONMENT = "python -m venv tf-env && tf-env/bin/python -m pip install tensorflow"


def check(recording: Recording) -> Iterator[Finding]:
    failure = next((one for one in symptoms(recording) if one.in_import), None) or _crash(recording)
    install = Install(recording)
    errors = " ".join(error.message for _, error in recording.each(UncaughtError))
    for shadow in recording.watched(Shadow):
        vital = shadow.module in VITAL_MODULES and (Subject.ENV in recording.subjects or f"'{shadow.module}" in errors)
        if vital or failure:
            symptom = failure or next(iter(symptoms(recording)), None)
            title = f"your {file_name(shadow.file)} is imported in place of the real {shadow.module}"
            finding = symptom.finding(title, "", "shadowed") if symptom else Finding("error", title, "")
            finding.fix = "rename it, or run from another folder"
            finding.facts.append(Fact("file", shadow.file))
            finding.evidence |= {"cause": "shadowed", "file": shadow.file}
            yield finding
            return
    if failure:
        yield _explain(failure, install, recording)


def check_log(recording: Recording) -> list[Finding]:
    unexplained = [_explain(one, None, recording) for one in symptoms(recording) if one.in_import and not one.known]
    return list(known_findings(recording, RULE.name)) or unexplained[:1]


def _crash(recording: Recording) -> Symptom | None:
    for failed in recording.watched(ProbeFailed):
        if failed.probe == "importing":
            known = identify("Illegal instruction" if "SIGILL" in failed.reason else failed.output)
            return Symptom(failed.reason, known if known and known.rule else None, in_import=True)
    return None


def _explain(failure: Symptom, install: Install | None, recording: Recording) -> Finding:
    conflicts = install.conflicts() if install else []
    named = [one for one in conflicts if one.package.replace("-", "_") in failure.text.lower()]
    known = failure.known if failure.known and failure.known.rule else None
    if culprit := next(iter(named or ([] if known else conflicts)), None):
        cause = f"{culprit.package} {culprit.version} is outside its range, {culprit.wanted}"
        fix = f"install a {culprit.package} that fits"
        finding = failure.finding(f"TensorFlow cannot be imported: {cause}", fix, known.cause if known else "conflict")
        finding.snippet = [culprit.command]
    elif known:
        finding = failure.finding(f"TensorFlow cannot be imported: {known.meaning}", known.cure, known.cause)
    else:
        finding = failure.finding("TensorFlow cannot be imported", "install it afresh, in a new environment")
        finding.snippet = [_NEW_ENVIRONMENT]
    for machine in recording.watched(Machine):
        if machine.cpu_features is not None and machine.architecture == "x86_64" and "avx" not in machine.cpu_features:
            finding.facts.append(Fact("CPU", "it has no AVX, which TensorFlow's wheels need"))
    return finding


RULE = Rule(
    name="tensorflow-import-failed",
    summary="TensorFlow is installed, but cannot be imported",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.FAILURES,),
    check_log=check_log,
    is_about_install=True,
    subjects=(Subject.RUN, Subject.ENV),
)
