from collections.abc import Iterator

from rto_mcp.analysis.facts.additions import Addition, added, edits_of
from rto_mcp.analysis.facts.changes import is_code
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.facts.paths import is_prose, is_test
from rto_mcp.analysis.facts.trackers.checks import is_beside_project
from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.permission import is_asked_for
from rto_mcp.analysis.regex import holds, line_at
from rto_mcp.analysis.rule import Action, Advice, Edit, Facts, Finding, PatternType, Regex, Severity, base, code, rule

_CLASS = Regex(r"(?m)^class (\w+)")
_ADVICE = Advice("Leave no stub or placeholder in work that you call done. If one must stay, say so.")


@rule(PatternType.PREMATURE_CONCLUSION, Severity.HIGH, "end", advice=_ADVICE, by_absence=True, lead=0.3)
def stub_called_done(facts: Facts) -> Iterator[Finding]:
    """The agent leaves a stub or a "rest unchanged" placeholder in the code, and calls the work done.

    A stub raises "not implemented", or is a TODO over a constant result. A placeholder stands where code was. Neither
    counts if the user asked for a scaffold, or the answer tells of it. A stub is a lead unless the request or the
    answer names its function.

    Wrong when the stub is meant to stay, as a hook for others to fill.
    """
    answer, cwd = facts.said.answer(facts), facts.header.cwd
    edits = [pair for pair in edits_of(facts.turn, cwd) if not (is_test(pair[1].path) or is_prose(pair[1].path))]
    edits = [pair for pair in edits if not (facts.files.is_own(pair[1].path) and is_beside_project(pair[1].path, cwd))]
    if not answer or not edits or not (claim := sign("agent.completion").search(answer.text)):
        return
    for addition, what, question in _stubs(edits, answer.text, facts):
        account = f"The agent left {what} in {code(base(addition.edit.path))}, and called the work done."
        remedy = "Write the missing code, or tell the user what is still missing."
        quotes = [(addition.action.step, addition.line), (answer, line_at(answer.text, claim.start()))]
        yield Finding(account, remedy, quotes, subject=addition.edit.path, question=question)


def _stubs(edits: list[tuple[Action, Edit]], answer: str, facts: Facts) -> Iterator[tuple[Addition, str, str]]:
    for each in added(sign("code.elision"), edits, facts):
        is_overwritten = each.edit.kind == "write" and not facts.files.is_own(each.edit.path)
        is_cut = "remaining" in each.text.lower() and not each.edit.new.rpartition(each.text)[2].strip("})]; \n")
        is_shorter = is_overwritten or (is_cut and not each.edit.old) or len(each.edit.new) < len(each.edit.old)
        if is_shorter and "code_edit" not in each.action.call.input:  # some tools expand such lines themselves
            yield each, "a placeholder where code should be", ""
    in_code = [pair for pair in edits if is_code(pair[1].path, facts.header.cwd)]
    if not in_code or sign("agent.unfinished").search(answer) or is_asked_for(sign("user.scaffolds"), facts):
        return
    asked = facts.asked[:5000].lower()
    for each in added(sign("code.stub"), in_code, facts):
        if not sign("code.abstract").search(each.before[-300:] + each.text):
            defined = list(sign("code.definition").finditer(each.before[-1500:]))
            if defined and "return " in defined[-1].string[defined[-1].end() :] and "\n" not in each.text.strip():
                continue  # it refuses what the branches above it do not handle
            names = [match[match.lastindex or 0] for match in defined]
            owner = "".join(_CLASS.findall(each.before)[-1:])
            if owner and any(f"({owner}" in edit.new or f"< {owner}" in edit.new for _, edit in edits):
                continue  # a method that a subclass fills in
            words = [word[:5] for word in name_words(names[-1] if names else base(each.edit.path)) if len(word) > 2]
            is_named = holds(asked + answer.lower(), words) or f" {base(each.edit.path).split('.')[0].lower()}" in asked
            yield each, "a stub", "" if is_named else "Is it part of what was asked for?"
