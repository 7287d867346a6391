"""A skill's description: where it applies, and at which moments. An assistant picks a skill by that alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from rto_mcp.analysis.facts import action_of
from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.regex import Regex, word_set
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, Trace
from rto_mcp.history.invocations import invocations
from rto_mcp.history.phrases import stems
from rto_mcp.history.projects import name_of, project_of

MOST_SITUATIONS = 8
MOST_TOPICS = 6

_CLAUSE = r"(?:`[^`]{1,60}`|[^,;:.`—(]){3,80}"
_STATED = Regex(
    rf"^((?:before|when|whenever|after) {_CLAUSE}),"
    rf"|\b((?:before|whenever|when) (?:you |\w+ing |the user |asked ){_CLAUSE})(?=[,;:.]|$)"
)
_REFERS_BACK = Regex(r"\b(?:it|them|so|that|this|one)$|\b(?:it|them)\b")
_TOLD_TO_RUN = Regex(r"\b(?:run|passes) (`[^`]{1,60}`)")
_NO_TOPIC = word_set("able assistance detail details few hello help recently user")


def situation_of(line: str, step: Step | None, cwd: str = "") -> str:
    """The moment that the line names, or else what the agent was doing at the step where it went wrong."""
    opening = re.split(r"[;:] ", re.sub(r"^In \S+: ", "", line))[0]
    if (stated := _STATED.search(opening)) and not _REFERS_BACK.search(clause := stated[1] or stated[2]):
        return clause[0].lower() + clause[1:].rstrip()
    action = action_of(step, cwd) if step else None
    if action and action.kind == "other" and (action.call.name in line or not cwd):
        return f"when you call `{action.call.name}`"
    if command := _TOLD_TO_RUN.search(opening):
        return f"when you are about to run {command[1]}"
    if action and action.attempted_edits and (suffix := PurePosixPath(action.attempted_edits[0].path).suffix):
        return f"when you edit {suffix} files"
    runs = [run for run in invocations(action.commands, cwd) if not run.looks] if action else []
    if runs:
        return f"when you run `{runs[-1].head}`"
    return "before you report a result" if step and step.kind == "text" else ""


def described(situations: Iterable[str], traces: Sequence[Trace], projects: Sequence[str] = (), about: str = "") -> str:
    """With no `projects`, and no words for what the work is `about`, the runs must tell."""
    projects = projects or _projects(traces)
    if about.strip():
        scope = f"for {shorten(about, 200).rstrip('.')}"
    elif projects:
        scope = f"only in the {' or '.join(projects)} project"
    else:
        scope = f"for requests about {_listed(topics)}" if (topics := _topics(traces)) else ""
    distinct: dict[str, str] = {}
    for situation in filter(None, situations):
        distinct.setdefault(" ".join(stems(situation)), situation)
    moments = "; ".join(list(distinct.values())[:MOST_SITUATIONS])
    return f"Use {': '.join(filter(None, (scope, moments))) or 'for tasks like those of the runs that it came from'}."


def _projects(traces: Sequence[Trace]) -> list[str]:
    """A benchmark's runs each have a folder of their own, which says nothing."""
    names = {name_of(project_of(trace.cwd)) if trace.cwd else "" for trace in traces}
    return [name for name in names if name] if len(names) == 1 else []


def _topics(traces: Sequence[Trace]) -> list[str]:
    """The words that most runs' requests and tools share."""
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for trace in traces:
        actions = (action_of(step, trace.cwd) for step in trace.steps)
        tools = sorted({action.call.name for action in actions if action and not (action.script or action.path)})
        tools += [] if tools or trace.cwd else trace.tools
        asked = re.findall(r"[^\W\d_]{3,30}", trace.task[:400].lower())
        for words in ([word for tool in tools for word in _nouns(tool)], asked):
            topics = (word for word in words if word not in _NO_TOPIC and not word.endswith("ing"))
            found = {stem: word for word in topics for stem in stems(word)}
            counts.update(found.keys())
            spellings = found | spellings
    return [spellings[stem] for stem, runs in counts.most_common(MOST_TOPICS) if 3 * runs > len(traces)]


def _nouns(tool: str) -> list[str]:
    """What a tool's name is about: `flight` in `search_direct_flight`."""
    return [word for word in name_words(tool)[1:] if word not in _NO_TOPIC][-1:]


def _listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}" if words[1:] else words[0]
