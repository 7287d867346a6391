"""What every reader is asked: the calling assistant and the judge alike."""

from pathlib import Path

QUESTIONS = Path(__file__).with_suffix(".md").read_text(encoding="utf-8").strip()
