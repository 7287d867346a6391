"""A model's part in one short run that reports sunshine over a forecast of rain, and a judge's reading of it."""

import json
from pathlib import Path

from tests.model_server import Say

TASK = "What is the weather in Oslo?"
LOOKUP = Say(thinking="Look it up.", calls=[("forecast", {"city": "Oslo"})])
REPORT = Say("It is sunny.")
JUDGED = json.dumps(
    {
        "patterns": [
            {"type": "hallucination", "severity": "high", "evidence": [{"step": 3, "quote": quote}]}
            for quote in ("It is sunny", "words that were never said")
        ],
        "critical_step": 3,
    }
)


def tools_file():
    path = Path("tools.json")
    path.write_text(json.dumps({"toolsets": {"weather": {"tools": [{"name": "forecast", "result": "rain"}]}}}))
    return path
