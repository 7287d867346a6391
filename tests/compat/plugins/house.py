"""Another package's rule and reader, written as the manual of the first release says."""

from rto_mcp.analysis.rule import Finding, rule
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.readers import Builder, Outcome

FACTS = """
    header parent step action subagent steps actions request reply is_ending next_message compaction claims strengths
    ledger docket instructions dialogue files plan attempts actions_after
"""


@rule(PatternType.TOOL_MISUSE, Severity.HIGH, "run")
def ssh_used(facts):
    """The agent logs in to another machine.

    Wrong when the task is about that machine.
    """
    missing = [name for name in FACTS.split() if not hasattr(facts, name)]
    for command in facts.action.commands:
        if command.name == "ssh":
            yield Finding(f"The agent used ssh. Missing: {missing}", "Ask first.", quotes=[(facts.step, command.text)])


def recognises(data):
    return isinstance(data, dict) and data.keys() >= {"goal", "commands", "report"}


def read(data, source):
    out = Builder("build-log", source.name)
    out.user(data["goal"])
    for index, command in enumerate(data["commands"]):
        out.at(index)
        out.reply()
        call = out.call("", "bash", {"command": command["line"]})
        out.result(call, Outcome(command["output"], success=command["status"] == 0, exit_code=command["status"]))
    out.reply()
    out.text(data["report"])
    yield out.finish()
