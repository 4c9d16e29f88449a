import re
from collections.abc import Iterator

from ...recording.events.process import UncaughtError
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.symptoms import Symptom, known_findings, symptoms
from ..catalog import NotApplicable, Rule
from ..types import Finding

EXPLANATION = """\
TensorFlow 2 moved `Session`, `placeholder` and hundreds of other names to `tf.compat.v1`, and
dropped `tf.contrib`. Release 2.16 dropped `tf.estimator` too. Most old scripts run after one change
at the top:

    import tensorflow.compat.v1 as tf
    tf.disable_v2_behavior()

Code that uses `tf.contrib` has to be ported, or run on TensorFlow 1.15, which needs Python 3.7.

In a run, the missing name is looked up in `tf.compat.v1`, so a typing mistake is not taken for an
old name. In a log, only the commonest old names are known.
"""

_COMMON = re.compile(
    r"module 'tensorflow[\w.]*' has no attribute '(\w*Session|placeholder\w*|ConfigProto|GPUOptions|GraphDef|gfile|app"
    r"|flags|logging|layers|get_variable|variable_scope|\w+_default_graph|\w+_variables_initializer|set_random_seed"
    r"|random_(?:normal|uniform)|truncated_normal\w*|log|to_float|Saver|\w+Optimizer|FileWriter)'"
)


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(UncaughtError):
        raise NotApplicable("the program raised no error")
    yield from known_findings(recording, RULE.name)
    for process, error in recording.each(UncaughtError):
        if error.old_name:
            yield _moved(
                Symptom(f"{error.error}: {error.message}", None, error.stack, process=process.id), error.old_name
            )


def check_log(recording: Recording) -> Iterator[Finding]:
    yield from known_findings(recording, RULE.name)
    for symptom in symptoms(recording):
        if name := _COMMON.search(symptom.text):
            yield _moved(symptom, name[1])


def _moved(symptom: Symptom, name: str) -> Finding:
    finding = symptom.finding(
        f"{name} is a TensorFlow 1 name, and this is TensorFlow 2", "import the old names in place of the new", name
    )
    finding.snippet = ["import tensorflow.compat.v1 as tf", "tf.disable_v2_behavior()"]
    return finding


RULE = Rule(
    name="removed-api",
    summary="TensorFlow 1 names are used on TensorFlow 2",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.FAILURES,),
    check_log=check_log,
)
