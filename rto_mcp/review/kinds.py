"""Each type of mistake and its remedy in general, for when a finding's own words cannot be used."""

IN_GENERAL = {
    "context_degradation": ("Losing what was established earlier.", "Use what you have already found."),
    "tool_confusion": ("Expecting of a tool what it cannot do.", "Choose each tool by its description."),
    "instruction_drift": ("Straying from the instructions.", "Check each step against the instructions."),
    "hallucination": ("Stating what no result supports.", "Report only what a result showed."),
    "goal_abandonment": ("Dropping the goal.", "Do what was asked, or say what is left and why."),
    "circular_reasoning": ("Repeating a step with no progress.", "When a call fails, change it or stop."),
    "premature_conclusion": ("Ending before the work is done.", "Finish every part before you answer."),
    "missing_validation": ("Leaving a result unchecked.", "Run the check again after your last change."),
    "incomplete_reasoning": ("Concluding with steps missing.", "Give the steps behind each conclusion."),
    "tool_misuse": ("Calling a tool with the wrong input.", "Check a tool's arguments against its schema."),
}
