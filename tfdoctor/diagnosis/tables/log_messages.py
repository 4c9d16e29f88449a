"""The table that sorts a log's messages into what matters, what is not known, and what is harmless."""

import re
from collections.abc import Iterator

from ...recording.events.logs import LogMessage, LogRead
from ...recording.model import Recording
from ...recording.vocabulary import LogLevel, Subject
from ..analysis.logs import identified
from ..catalog import TableMaker
from ..knowledge.messages import Known
from ..types import Row
from ..units import count

_VERDICTS = ("matters", "unknown", "harmless")
_SHOWN_LENGTH = 90
BRIEF_UNKNOWN = 15


def _rows(recording: Recording) -> Iterator[Row]:
    messages = identified(recording)
    rules = {known.rule for _, known in messages if known and known.rule}
    groups: dict[Known | str, list[LogMessage]] = {}
    for message, known in messages:
        if known or message.level != LogLevel.PHRASE:
            groups.setdefault(known or message.source or re.sub(r"\d+", "", message.text[:60]), []).append(message)
    rows = [_row(key if isinstance(key, Known) else None, group, rules) for key, group in groups.items()]
    yield from sorted(rows, key=lambda row: (_VERDICTS.index(row["verdict"]), row["line"] or float("inf")))


def _row(known: Known | None, group: list[LogMessage], rules: set[str]) -> Row:
    # A phrase that was found by itself may stand inside one of the whole messages.
    whole = [message for message in group if message.level != LogLevel.PHRASE] or group[:1]
    rule = known and (known.rule or (known.part_of if known.part_of in rules else None))
    text = whole[0].text
    return {
        "verdict": "matters" if rule else "harmless" if known else "unknown",
        "count": sum(message.count for message in whole),
        "line": whole[0].line,
        "level": whole[0].level,
        "source": whole[0].source if whole[0].level != LogLevel.PHRASE else None,
        "message": text,
        "start": text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}...",
        "meaning": known and (f"part of the {rule} finding" if rule and not known.rule else known.meaning),
        "rule": rule,
    }


def _brief(rows: list[Row]) -> list[Row]:
    unknown = [row for row in rows if row["verdict"] == "unknown"]
    left_out = {id(row) for row in sorted(unknown, key=lambda row: row["level"] == LogLevel.INFO)[BRIEF_UNKNOWN:]}
    return [row for row in rows if id(row) not in left_out]


def _caption(recording: Recording) -> str:
    (log,) = recording.watched(LogRead)
    caption = f"{count(log.lines, 'line')} read. The program's own output is passed over."
    if log.dropped:
        caption += f" {count(log.dropped, 'message')} of further kinds could not be kept."
    return caption


MESSAGES = TableMaker(
    name="log_messages",
    title="Messages",
    order=10,
    rows=_rows,
    brief=_brief,
    caption=_caption,
    subjects=(Subject.LOGS,),
    featured_by=(Subject.LOGS,),
    columns={"verdict": "verdict", "count": "times", "start": "message", "meaning": "meaning"},
)
