from collections.abc import Iterator

from ...recording.events.devices import CudaDriver, DevicesCreated, Driver, Machine, TensorflowDevices, has_gpu_hardware
from ...recording.events.install import ProbeFailed
from ...recording.model import Recording, Stream
from ...recording.vocabulary import Area, Subject
from ..analysis.logs import missing_libraries
from ..analysis.symptoms import known_findings
from ..catalog import NotApplicable, Rule, Unknown
from ..knowledge.gpu_causes import CURES, Cause, capability_causes, causes_in
from ..types import Fact, Finding, Severity
from ..units import listing

EXPLANATION = """\
TensorFlow needs a CUDA build, a working driver, seven CUDA libraries and a card that it has code
for. If one is missing it carries on with the CPU, often without saying which. `tfdoctor devices`
checks them all, and `evidence.causes` lists every one that applies:

- `cpu-build`: the installed package has no CUDA support.
- `unsupported-platform`: native Windows after TensorFlow 2.10, or macOS without a plug-in.
- `no-driver`: NVIDIA's driver is absent, or its kernel module is not loaded.
- `driver-mismatch`: the driver was upgraded, and the machine not restarted.
- `driver-too-old`: the build's CUDA needs a newer driver.
- `container-without-gpu`: the container was started without a GPU.
- `hidden-by-environment`: `CUDA_VISIBLE_DEVICES` names no card.
- `missing-library`: a CUDA or cuDNN library cannot be loaded.
- `nvml-unavailable`: CUDA starts but NVML does not, and TensorFlow then lists no GPU, silently.
- `unsupported-capability`: the build has no code for this card, even if the card is listed.

On a machine with no sign of a GPU, `devices` gives a note and `run` says nothing. `run` also gives
only a note when `CUDA_VISIBLE_DEVICES` is empty or -1, which is the usual way to ask for the CPU.
"""


def check(recording: Recording) -> Iterator[Finding]:
    if found := recording.probed(Subject.DEVICES):
        yield from _from_probe(found)
    else:
        yield from _from_runs(recording)


def check_log(recording: Recording) -> Iterator[Finding]:
    causes = [Cause(finding.cause, finding.title) for finding in known_findings(recording, RULE.name)]
    if libraries := missing_libraries(recording):
        named = Cause("missing-library", f"cannot load {listing(libraries, 9)}")
        causes = [named if cause.name == named.name else cause for cause in causes]
    if causes:
        yield _finding("warning", "TensorFlow found a driver, but could not use the GPU", causes)


def _from_probe(found: Stream) -> Iterator[Finding]:
    listed = found.last(TensorflowDevices)
    cuda = found.last(CudaDriver)
    hardware = has_gpu_hardware(found.last(Machine), found.last(Driver)) or bool(cuda and cuda.capabilities)
    if listed is None:
        failure = next((failure.reason for failure in found.all(ProbeFailed) if failure.probe == "devices"), "")
        raise Unknown(f"TensorFlow could not list its devices: {failure}")
    if any(not device.device.startswith("CPU") for device in listed.devices):
        if causes := list(capability_causes(found)):
            yield _finding("warning", "TensorFlow lists a GPU that this build has no code for", causes)
    elif hardware:
        yield _finding("warning", "TensorFlow sees no GPU, though the machine has one", causes_in(found))
    else:
        finding = _finding("note", "TensorFlow sees no GPU, and the machine shows no sign of one", causes_in(found))
        finding.fix = f"nothing, if no GPU is expected; otherwise {finding.fix}"
        yield finding


def _from_runs(recording: Recording) -> Iterator[Finding]:
    applies = False
    for launch in recording.launches:
        made = [event for stream in launch.streams for event in stream.all(DevicesCreated)]
        if any(event.has_gpu for event in made):
            applies = True
        elif (
            made
            and not any(event.declined_gpu for event in made)
            and has_gpu_hardware(launch.watcher.last(Machine), launch.watcher.last(Driver))
        ):
            applies = True
            on_purpose = made[0].visible_devices in ("", "-1")
            title = "TensorFlow saw no GPU, though the machine has one, and ran on the CPU"
            yield _finding("note" if on_purpose else "warning", title, causes_in(launch.watcher))
    if not applies:
        raise NotApplicable("the machine shows no sign of a GPU, or the program wanted none")


def _finding(severity: Severity, title: str, causes: list[Cause]) -> Finding:
    names = list(dict.fromkeys(cause.name for cause in causes))
    cures = [f"({step}) {CURES[name]}" if len(names) > 1 else CURES[name] for step, name in enumerate(names, 1)]
    return Finding(
        severity,
        title,
        fix="; ".join(cures) or "no known cause applies; read TensorFlow's start-up log",
        evidence={"causes": names, "cures": {name: CURES[name] for name in names}},
        facts=[Fact(cause.name, cause.detail) for cause in causes],
    )


RULE = Rule(
    name="gpu-not-visible",
    summary="TensorFlow sees no GPU",
    explanation=EXPLANATION,
    check=check,
    check_log=check_log,
    needs=(Area.DEVICES,),
    is_about_install=True,
    subjects=(Subject.RUN, Subject.DEVICES),
)
