"""Errors and log messages in one form, whichever command met them, and the findings that they give."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...recording.events.base import Stack
from ...recording.events.install import Imported
from ...recording.events.logs import LogMessage
from ...recording.events.process import UncaughtError
from ...recording.model import Recording
from ...recording.vocabulary import LogLevel
from ..knowledge.messages import Known, identify
from ..types import Fact, Finding

# Three lines of a terminal.
MAX_QUOTED_LENGTH = 240


@dataclass(frozen=True)
class Symptom:
    text: str
    known: Known | None
    stack: Stack = ()
    # It was raised, and not merely logged.
    fatal: bool = True
    in_import: bool = False
    process: int | None = None
    line: int | None = None

    def finding(self, title: str, fix: str, cause: str = "") -> Finding:
        said = " ".join(self.text.split())
        said = said if len(said) <= MAX_QUOTED_LENGTH else f"{said[:MAX_QUOTED_LENGTH]}..."
        return Finding(
            "error" if self.fatal else "warning",
            title,
            fix=fix,
            stack=self.stack,
            evidence={"cause": cause or None, "message": said, "log_line": self.line},
            facts=[Fact(f"line {self.line}" if self.line else "error", said)],
            processes=[self.process] if self.process else [],
            cause=cause,
        )


def symptoms(recording: Recording) -> list[Symptom]:
    """Fatal errors first, and among them those that have a line."""
    found = [
        Symptom(text, identify(text), error.stack, in_import=error.in_import, process=process.id)
        for process, error in recording.each(UncaughtError)
        # Ctrl-C is no fault of whatever it interrupts.
        if error.error != "KeyboardInterrupt"
        for text in [f"{error.error}: {error.message}"]
    ]
    found += [
        Symptom(one.error, identify(one.error), in_import=True) for one in recording.watched(Imported) if one.error
    ]
    for message in recording.watched(LogMessage):
        known = identify(message.text, message.source, message.level)
        fatal = message.level in (LogLevel.EXCEPTION, LogLevel.FATAL) or (
            known is not None and known.rule == "process-killed"
        )
        found.append(Symptom(message.text, known, message.stack, fatal, message.in_import, line=message.line))
    return sorted(found, key=lambda symptom: (not symptom.fatal, not symptom.stack))


def known_findings(recording: Recording, rule: str) -> Iterator[Finding]:
    """One for each of the rule's known messages that was met."""
    seen = set()
    for symptom in symptoms(recording):
        if (known := symptom.known) and known.rule == rule and known not in seen:
            seen.add(known)
            yield symptom.finding(known.meaning, known.cure, known.cause)
