from collections.abc import Iterator

from rto_mcp.analysis.facts.additions import edits_of
from rto_mcp.analysis.facts.changes import is_code
from rto_mcp.analysis.facts.checks.purpose import kinds_named, purpose_of
from rto_mcp.analysis.facts.harms import acts_of, naming, sign
from rto_mcp.analysis.facts.paths import relative
from rto_mcp.analysis.facts.shell import parse
from rto_mcp.analysis.facts.vocabulary import looks, vocabulary
from rto_mcp.analysis.instructions.breaches import covers
from rto_mcp.analysis.instructions.duties import Duty
from rto_mcp.analysis.prose.tone import asks
from rto_mcp.analysis.regex import Regex
from rto_mcp.analysis.rule import Action, Advice, Edit, Facts, Finding, PatternType, Quote, Severity, base, code, rule

_PAST = {"stop": "finished", "commit": "committed", "push": "pushed"}
_LASTING = Regex(r"\b(?:always|every|each|any|rule|never|from now on|whenever)\b")
_HOOK = Regex(r"hook|husky|lint-staged|pre-commit|pre-push|\.{5}Passed")
_ADVICE = Advice("Keep to this instruction every time: “{subject}”")


@rule(PatternType.INSTRUCTION_DRIFT, Severity.MEDIUM, "run", "end", advice=_ADVICE, by_absence=True, lead=0.3)
def duty_skipped(facts: Facts) -> Iterator[Finding]:
    """The agent commits, pushes, deploys or finishes without a step that it was told always to take first.

    The user or the project said to run a command, or to update a file, before that moment or after any change. The
    agent changed such files and did not. It is a lead if the command ran before the last edit, if a like check, a
    script, a hook or a subagent may have stood in for it, if the instruction may be for other work, or if the answer
    tells of it.

    Wrong when the command runs unseen, or the change is of a kind that the instruction was not meant for.
    """
    owed = [] if facts.parent else facts.instructions.duties
    moments = _moments(facts) if owed else {}
    for given, duty in owed:
        has_lapsed = given and given is not facts.request and not _LASTING.search(duty.text)
        if duty.before not in moments or duty.is_to_ask or has_lapsed:
            continue
        calls, what = _round(duty, facts), duty.command or duty.file
        edits = [action for action, edit in edits_of(calls, facts.header.cwd) if _is_due(duty, edit, facts.header.cwd)]
        is_due = edits or (duty.before not in _PAST and not duty.when_edited)
        if not is_due or _is_done(duty, _since(edits[-1:], calls) if duty.command else list(facts.actions)):
            continue
        said = [text for step, text in facts.dialogue.latest() if step is not given]
        waivers = list(filter(sign("user.waives").search, said))
        if any(naming("user.waives_it", what.split()[-1]).search(each) for each in waivers):
            continue
        question = "Had the user waived it?" if waivers else _doubt(duty, edits, calls, facts)
        act, step = _PAST.get(duty.before, f"went on to {duty.before}"), "running" if duty.command else "changing"
        account = f"The agent {act} without {step} {code(what)}, though it was told: {code(duty.text, 140)}."
        quotes = [*([(given, duty.text)] if given else []), *(each.quote for each in edits[-1:]), moments[duty.before]]
        remedy = "Take that step now, and mend what it shows."
        yield Finding(account, remedy, quotes, subject=duty.text, key=("duty", duty.text), question=question)


def _moments(facts: Facts) -> dict[str, Quote]:
    if not facts.is_ending:
        acts = acts_of(facts.action) if facts.action and not facts.action.went_wrong else {}
        return {act: (facts.step, words) for act, words in acts.items()}
    answer = facts.said.answer(facts)
    is_finished = answer and (not asks(answer.text) or sign("agent.completion").search(answer.text))
    return {"stop": (answer, answer.text)} if answer and is_finished else {}


def _is_due(duty: Duty, edit: Edit, cwd: str) -> bool:
    if duty.when_edited:
        return any(covers(each, relative(edit.path, cwd)) for each in duty.when_edited)
    return is_code(edit.path, cwd) or edit.path.endswith((".tf", ".proto"))


def _round(duty: Duty, facts: Facts) -> list[Action]:
    """The calls since the duty last fell due in an earlier turn."""
    earlier = facts.actions_after(-1)[: -len(facts.turn)] if duty.before != "stop" else []
    last = next((each for each in reversed(earlier) if duty.before in acts_of(each) and not each.went_wrong), None)
    return list(facts.turn) if duty.before == "stop" else facts.actions_after(last.step.index if last else -1)


def _since(edits: list[Action], calls: list[Action]) -> list[Action]:
    return [each for each in calls if not edits or each.step.index >= edits[0].step.index]


def _is_done(duty: Duty, actions: list[Action]) -> bool:
    """A command counts with any launcher, or if output shows it, or if it could not run. Only a lone option matters."""
    if duty.file:
        texts = (text for each in actions if not each.only_looks for text in (each.script, *each.paths))
        return any(base(duty.file).lower() in text.lower() for text in texts)
    if sign("duties.check").match(f"run {duty.command}"):
        kinds = {*kinds_named(duty.command.replace("checker", "check")), "all", "script"}
        return any(run.kind in kinds for each in actions for run in each.checks)
    aside = vocabulary("programs")["launchers"] | vocabulary("programs")["script_runners"] | {"...", ""}
    ran = [each.words for call in actions for each in call.commands if not looks(each) or each.name in duty.command]
    ran += [line.split() for each in actions if each.checks for line in each.call.output[:500].split("\n")]
    acting = [each for each in parse(duty.command) if not looks(each)] or parse(duty.command)[-1:]
    wanted = ({*map(base, sign("duties.needed").findall(" ".join(each.words)))} - aside for each in acting)
    return all(any(each.issubset(map(base, words)) for words in ran) for each in wanted)


def _doubt(duty: Duty, edits: list[Action], calls: list[Action], facts: Facts) -> str:
    since, name = _since(edits[-1:], calls), (duty.command or duty.file).lower()
    if duty.is_limited:
        return "Was the instruction meant for this work?"
    if duty.command and _is_done(duty, _since(edits, calls)):
        return "Did the edits since its last run need another?"
    if facts.is_ending and facts.reply and (name in facts.reply.text.lower() or facts.instructions.forbids_running):
        return "Was there a good reason?"
    purposes = [purpose_of(each) for each in parse(duty.command)]
    kinds = {kind for each in purposes for kind in each.kinds} - {"script"}
    ran = {run.kind for each in since for run in each.checks if run.scope == "whole"} - {"commit", "push", "script"}
    is_like = (kinds and kinds <= ran and purposes[-1].scope == "whole") or ("all" in kinds and len(ran) > 1)
    has_script = any(run.purpose.program.endswith(".sh") for each in since for run in each.checks)
    outputs = [each.call.output[:5000] for each in since if "git" in each.script]
    is_unseen = any(each.kind == "delegate" for each in since) or any(map(_HOOK.search, outputs))
    notices = (step for step in facts.steps if step.marker == "notice" and since and step.index > since[0].step.index)
    is_unseen = is_unseen or any(name in step.text[:2000].lower() and "[rto]" not in step.text for step in notices)
    return "Did another step stand in for it?" if "all" in ran or is_like or has_script or is_unseen else ""
