"""Drops the findings that are only symptoms of others, if those are large enough to explain them."""

from .types import Finding

# The causes must account for this share of a symptom. Otherwise most of it would be left after their cure.
MIN_EXPLAINED_SHARE = 0.5


def roots(findings: list[Finding]) -> list[Finding]:
    kept = []
    for finding in findings:
        causes = _causes(finding, findings)
        if not causes:
            kept.append(finding)
        elif finding.evidence_key:
            # Prefer a cause that is not itself explained by another, and then the largest.
            cause = min(causes, key=lambda other: bool(_causes(other, findings)))
            labels = {fact.label for fact in cause.facts}
            cause.facts += [fact for fact in finding.facts if fact.label not in labels]
            cause.evidence[finding.evidence_key] = finding.evidence
    return kept


def _causes(finding: Finding, findings: list[Finding]) -> list[Finding]:
    """Largest first, or none if together they are too small."""
    if finding.effect is None:
        return []
    rules, measure, amount = finding.effect
    causes = [other for other in findings if other.rule in rules and other.severity != "note"]
    causes = [other for other in causes if set(other.processes) & set(finding.processes)]
    causes.sort(key=lambda other: -other.explains.get(measure, 0))
    return causes if sum(other.explains.get(measure, 0) for other in causes) >= MIN_EXPLAINED_SHARE * amount else []
