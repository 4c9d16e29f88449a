from collections.abc import Iterator

from ...recording.events.base import Stack
from ...recording.events.install import Variables
from ...recording.events.process import UncaughtError
from ...recording.model import Recording
from ...recording.variables import is_on
from ...recording.vocabulary import Area, Subject
from ..analysis.install import Install
from ..analysis.symptoms import Symptom, known_findings
from ..catalog import NotApplicable, Rule
from ..knowledge.messages import SAME_KERAS
from ..knowledge.versions import version_numbers
from ..types import Finding, Severity

EXPLANATION = """\
Up to TensorFlow 2.15, `tf.keras` is Keras 2. From 2.16 it is Keras 3, which dropped many old names
and saves models differently. Neither reads all of the other's files.

To run Keras 2 code or load a Keras 2 model on a new TensorFlow, install the `tf_keras` of the same
release, and choose it before Python starts:

    pip install 'tf_keras==2.19.*'
    export TF_USE_LEGACY_KERAS=1

That changes `tf.keras` only; `import keras` stays Keras 3. For inference alone, Keras 3 can wrap an
old SavedModel in `keras.layers.TFSMLayer`. A model saved by Keras 3 needs Keras 3.

The rule fires on the errors that only this mismatch gives, on that variable without its package,
and on a Keras or `tf_keras` that does not fit the installed TensorFlow.
"""

# Older releases do not read the variable.
FIRST_WITH_FLAG = (2, 15)


def check(recording: Recording) -> Iterator[Finding]:
    findings = list(known_findings(recording, RULE.name))
    errors = list(recording.each(UncaughtError))
    for process, error in errors:
        symptom = Symptom(f"{error.error}: {error.message}", None, error.stack, process=process.id)
        if not findings and error.in_loading and "Unrecognized keyword argument" in error.message:
            findings.append(symptom.finding("the model was saved by another Keras", SAME_KERAS, "saved-model"))
    try:
        findings = list(_of_install(Install(recording), recording, findings)) or findings
    except NotApplicable:
        if not errors:
            raise NotApplicable("the program raised no error; tfdoctor env checks the install") from None
    yield from findings


def _of_install(install: Install, recording: Recording, known: list[Finding]) -> Iterator[Finding]:
    release, legacy = ".".join(map(str, install.release)), install.versions.get("tf-keras")
    failed = [error for _, error in recording.each(UncaughtError) if "keras" in error.message.lower()]
    flagged = any(error.legacy_keras for error in failed) or any(
        is_on(variables.values.get("TF_USE_LEGACY_KERAS")) for variables in recording.watched(Variables)
    )
    if Subject.ENV not in recording.subjects and not failed:
        return
    stack, matching = failed[0].stack if failed else (), f"pip install 'tf_keras=={release}.*'"
    if flagged and legacy is None and install.release >= FIRST_WITH_FLAG:
        title = "TF_USE_LEGACY_KERAS is set, but tf_keras is not installed, so tf.keras fails"
        yield _finding("legacy-flag", title, "unset the variable, or install the package", matching, stack, fatal=True)
    elif legacy and install.release and version_numbers(legacy)[:2] != install.release and not known:
        title = f"tf_keras {legacy} is not made for TensorFlow {release}"
        yield _finding("legacy-version", title, "install the one that is", matching, stack, fatal=bool(failed))
    for conflict in install.conflicts():
        if conflict.package == "keras":
            title = f"Keras {conflict.version} is installed, but {conflict.by} needs {conflict.wanted}"
            yield _finding("keras-version", title, "install a Keras that fits", conflict.command, stack, bool(failed))


def _finding(cause: str, title: str, fix: str, command: str, stack: Stack, fatal: bool) -> Finding:
    severity: Severity = "error" if fatal else "warning"
    return Finding(severity, title, fix=fix, snippet=[command], stack=stack, evidence={"cause": cause}, cause=cause)


RULE = Rule(
    name="keras-mismatch",
    summary="the code, a flag or a saved model is for another Keras",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.FAILURES,),
    subjects=(Subject.RUN, Subject.ENV),
)
