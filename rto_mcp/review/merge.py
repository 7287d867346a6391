"""Join a review to the earlier ones of its run, and all of them to the rules' analysis."""

from collections.abc import Collection, Iterable

from rto_mcp.analysis.score import rescore
from rto_mcp.core.findings import AnalysisResult, Pattern, Reviewed, Severity
from rto_mcp.core.redaction import redacted
from rto_mcp.review.stored import Content, Dismissal, KeptFinding, Reading


def joined(earlier: Content, new: Content, sound: bool = False) -> Content:
    """Findings add up. One that comes again takes the place of its earlier self, and keeps its id."""
    [reading] = new.readings
    findings = {each.id: each for each in earlier.findings if each.id not in new.withdrawn}
    critical = earlier.critical
    if sound and reading in earlier.readings:  # the same reader, on the same steps, has changed its mind
        findings = {name: each for name, each in findings.items() if not _is_from(each, reading)}
    if len(findings) < len(earlier.findings) and critical:
        gone = {step for each in earlier.findings if each.id not in findings for step in each.steps}
        critical = None if critical.step in gone or not findings else critical
    unclaimed = findings.keys() - {each.id for each in new.findings}
    for finding in new.findings:
        twins = (name for name in sorted(unclaimed) if _is_same(findings[name], finding))
        name = finding.id if finding.id in findings else next(twins, finding.id)
        unclaimed.discard(name)
        findings[name] = finding.model_copy(update={"id": name})
    if new.critical and not (critical and critical.step < reading.first.step):
        critical = new.critical
    return Content(
        readings=_fewest([*earlier.readings, reading]),
        findings=list(findings.values()),
        dismissed=list({each.id: each for each in (*earlier.dismissed, *new.dismissed)}.values()),
        withdrawn=sorted({*earlier.withdrawn, *new.withdrawn} - findings.keys()),
        critical=critical,
        reasoning=new.reasoning or earlier.reasoning,
    )


def _is_from(finding: KeptFinding, reading: Reading) -> bool:
    return finding.reader == reading.reader and reading.first.step <= finding.steps[-1] <= reading.last.step


def _is_same(old: KeptFinding, new: KeptFinding) -> bool:
    if old.description == new.description:
        return not set(old.steps).isdisjoint(new.steps)
    before, now = ({(each.place and each.place.step, each.text) for each in one.excerpts} for one in (old, new))
    return old.type is new.type and before == now


def _fewest(readings: Iterable[Reading]) -> list[Reading]:
    """One reader's readings that touch become one."""
    fewest: list[Reading] = []
    for each in sorted(readings, key=lambda each: (each.reader, each.first.step)):
        if fewest and fewest[-1].reader == each.reader and each.first.step <= fewest[-1].last.step + 1:
            last = max(each.last, fewest[-1].last, key=lambda place: place.step)
            fewest[-1] = fewest[-1].model_copy(update={"last": last})
        else:
            fewest.append(each)
    return fewest


def unread(readings: Iterable[Reading], steps: int) -> list[tuple[int, int]]:
    """The first and last step of each stretch that none of the readings covers."""
    gaps, reached = [], 0
    for first, last in [*sorted((each.first.step, each.last.step) for each in readings), (steps, steps)]:
        if first > reached:
            gaps.append((reached, first - 1))
        reached = max(reached, last + 1)
    return gaps


def applied(
    rules: AnalysisResult, content: Content, muted: Collection[str] = (), warnings: Iterable[str] = ()
) -> AnalysisResult:
    """A copy of the rules' analysis in which the review, if there is one, counts."""
    result = rules.model_copy(update={"warnings": [*rules.warnings, *warnings]})
    if not content.readings:
        return result
    ids = {pattern.id for pattern in rules.patterns}
    dismissed = [each for each in rules.patterns if any(_dismisses(one, each, ids) for one in content.dismissed)]
    found = [redacted(each.pattern()) for each in content.findings if not {each.type, "judge"} & {*muted}]
    standing = [pattern for pattern in rules.patterns if pattern not in dismissed and not _is_answered(pattern, found)]
    readers = sorted({each.reader for each in content.readings})
    result.patterns = [*standing, *found]
    result.reviewed, result.analyzer_thinking = True, content.reasoning
    result.analyzer_model = ", ".join(filter(None, readers))
    result.review = Reviewed(
        last_step=max(each.last.step for each in content.readings),
        dismissed=dismissed,
        unread=unread(content.readings, rules.stats.steps),
        critical_step=content.critical.step if content.critical else None,
    )
    doubts = {(step, each.rule.removeprefix("claim-")) for each in dismissed for step in each.steps}
    cleared = {"verdict": "unknown", "reason": "a review dismissed the finding"}
    result.claims = [
        claim.model_copy(update=cleared) if (claim.step, claim.verdict) in doubts else claim for claim in rules.claims
    ]
    unfounded = {step for each in dismissed if each.rule == "work-disputed" for step in each.steps}
    unfounded -= {step for each in result.patterns for step in each.steps}
    result.corrections = [each for each in rules.corrections if each.step not in unfounded]
    if any(pattern.severity.at_least(Severity.MEDIUM) for pattern in found):
        result.strengths = []
    rescore(result)
    result.critical_step = content.critical.step if content.critical else _critical_step(rules, result, content)
    return result


def _is_answered(lead: Pattern, found: Iterable[Pattern]) -> bool:
    """A lead has done its job once a reader's finding cites two of its steps, or its only one."""
    shared = (len({*lead.steps} & {*each.steps}) for each in found)
    return lead.severity is Severity.LOW and max(shared, default=0) >= min(2, len(lead.steps) or 1)


def _dismisses(dismissal: Dismissal, pattern: Pattern, ids: Collection[str]) -> bool:
    """A finding that has become graver since is shown again. One whose id has changed is known by its steps."""
    if dismissal.id in ids:
        return pattern.id == dismissal.id and dismissal.severity.at_least(pattern.severity)
    return pattern.rule == dismissal.rule and pattern.steps == [place.step for place in dismissal.places]


def _critical_step(rules: AnalysisResult, result: AnalysisResult, content: Content) -> int | None:
    """Where the gravest finding begins. A reader cites first the step at which the agent went wrong."""
    if not (serious := result.at_least(Severity.MEDIUM)):
        return None
    if kept := next((each for each in content.findings if each.id == serious[0].id), None):
        return next(each.place.step for each in kept.excerpts if each.place)
    stands = any(pattern.origin == "rule" and rules.critical_step in pattern.steps for pattern in serious)
    return rules.critical_step if stands else next(iter(serious[0].steps), None)
