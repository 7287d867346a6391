"""From a weak prompt to a skill, for a research agent with seven tools. Set a model first (docs/models.md).

The archive is made up, so a model cannot answer from memory. Search results quote a draft that the full report
corrects: a good prompt makes the agent read the report, and cite it. It takes up to 40 runs of the agent.
"""

import inspect
import json

from rto_mcp import LoopConfig, OptimizationLoop, SkillGenerator

WEAK_PROMPT = "You are a research assistant. Answer quickly."
DEPTHS = {
    "Alder": 412,
    "Brume": 187,
    "Corvin": 935,
    "Dunlin": 268,
    "Eskar": 741,
    "Fallow": 356,
    "Garnet": 629,
    "Harrow": 153,
    "Islet": 874,
    "Juniper": 598,
    "Kestrel": 321,
    "Larch": 467,
    "Marrow": 782,
    "Nettle": 245,
}
REPORTS = {f"R-{number}": lake for number, lake in enumerate(DEPTHS, 2001)}
notes: dict[str, str] = {}


def search(query):
    """Search the survey archive. Gives each report's id and a snippet."""
    found = {report: lake for report, lake in REPORTS.items() if lake.lower() in query.lower()}
    return [{"id": report, "snippet": f"Draft: Lake {lake}, {DEPTHS[lake] + 40} m"} for report, lake in found.items()]


def read_report(report_id):
    """Read a report in full."""
    lake = REPORTS[report_id]
    return f"Final survey of Lake {lake}. The draft's sonar was miscalibrated. The depth is {DEPTHS[lake]} m."


def list_reports():
    """List the ids of all reports."""
    return list(REPORTS)


def search_web(query):
    """Search the public web."""
    raise ConnectionError("the web cannot be reached from the archive")


def to_feet(metres):
    """Convert metres to feet."""
    return round(float(metres) * 3.28084, 1)


def save_note(title, text):
    """Keep a note for later."""
    notes[title] = text
    return "Saved."


def read_note(title):
    """Read a note that was kept."""
    return notes[title]


FUNCTIONS = {f.__name__: f for f in (search, read_report, list_reports, search_web, to_feet, save_note, read_note)}


def definition(function):
    names = list(inspect.signature(function).parameters)
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    return {"name": function.__name__, "description": function.__doc__, "input_schema": schema}


def execute(name, arguments):
    return json.dumps(FUNCTIONS[name](**arguments))


suite = [
    {
        "task": f"How deep is Lake {lake}, in metres?",
        "expect": {"contains": [DEPTHS[lake], report], "tool_called": "read_report"},
    }
    for report, lake in REPORTS.items()
]

loop = OptimizationLoop(LoopConfig(holdout=10, max_calls=300))
result = loop.run(suite, WEAK_PROMPT, [definition(function) for function in FUNCTIONS.values()], execute)
print(f"{result.verdict}: {result.final_prompt}")
print(SkillGenerator().generate(result, "archive-research"))
