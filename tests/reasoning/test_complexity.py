import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.reasoning import Problem, complexity, detect_complexity
from rto_mcp.reasoning.complexity.lexicon import hits
from rto_mcp.reasoning.routing import choose_mode

HARD = "Design an optimal protocol that must survive partitions without data loss, and compare the alternatives."


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("", "none"),
        ("hello", "none"),
        ("fix typo", "none"),
        ("Write a function that removes duplicates from a list.", "cot"),
        ("Ann has 12 pears and gives 5 to Bo. How many are left?", "cot"),
        ("Make the scheduler lock-free.", "tot"),
        ("Think hard about this.", "tot"),
        ("Uploads sometimes hang, but only in staging. Find the cause.", "tot"),
        (HARD, "mcts"),
    ],
)
def test_levels(text, level):
    assert detect_complexity(text).level == level


@pytest.mark.parametrize(
    "text",
    [
        f"Format this:\n```\n{HARD}\n```",
        f"Translate into German: {HARD}",
        f'Count the words in "{HARD}"',
        f"2026-01-02 10:00:00 INFO {HARD}\n" * 12_000 + "Which line has the error?",
        f"Which line has the error?\n\x1b[31mERROR\x1b[0m {HARD}",
        "```\n" + f"{HARD}\n" * 12_000 + "```\nFix the typo.",
        "We designed an optimal protocol all week, comparing the alternatives. Anyway, what is the capital of Peru?",
        "Don't redesign or optimise anything, just rename the file.",
    ],
    ids=["code", "colon", "quotation", "log", "coloured log", "long fence", "story", "negation"],
)
def test_only_the_request_is_judged(text):
    assert detect_complexity(text).level == "none"


@pytest.mark.parametrize(
    ("text", "is_hard"),
    [
        ("Open docs/optimal-design.md", False),
        ("Correct the title, or rather the typo, in plan_migration.py", False),
        ("Change the heading to Optimal protocol design", False),
        ("Fix the typo and then design a protocol for failover", True),
        ("Write a script that picks the largest file in a folder", False),
        ("Explain how consensus works in a distributed database", False),
        ("The strategy is stored in the header", False),
        ("Does this affect the other target?", False),
        ("Think through how the two teams should share the push and the list services", True),
        (f"Implement the following plan:\n\n{HARD}", False),
        ("Divide 90 pupils among 12 buses, siblings together, every bus full, and all home by 16:30", True),
    ],
    ids=[
        *("a path", "an identifier", "wording", "wording and more", "a small product", "an explanation", "a mention"),
        *("a French stem in English", "errands as nouns", "a settled plan", "conditions with an unknown verb"),
    ],
)
def test_a_term_counts_by_its_part_in_the_sentence(text, is_hard):
    assert (detect_complexity(text).level in ("tot", "mcts")) == is_hard


STORY = "Hello, and sorry to bother you! We spent the week on the design of our distributed platform."


@pytest.mark.parametrize(
    ("easy", "hard"),
    [
        ("Download the data, then split it 80/20.", "Download the logs, then find out why the workers hang."),
        ("Refactor this function without changing its behaviour.", "Refactor the billing system without downtime."),
        ("Rewrite the uploader to use streams.", "Rewrite the upload service to use several regions."),
        ("Refactoriza esta función para que use promesas.", "Refactoriza el sistema de pagos para varias regiones."),
        (f"{STORY} Would you mind telling me what DNS stands for?", f"{STORY} Could you tell me what you would do?"),
        ("Should I worry? UserWarning: the scheduler may deadlock", "We get this warning at random, then it hangs."),
        ("Why is this shown?\nwarning: each key must be unique", "Why only in production?\nwarning: pool is full"),
        ("Is Raft a consensus protocol?", "Design a URL shortener."),
    ],
)
def test_a_hard_word_in_a_small_request_has_its_everyday_sense(easy, hard):
    assert [detect_complexity(text).level in ("tot", "mcts") for text in (easy, hard)] == [False, True]


@pytest.mark.parametrize(
    ("order", "gerund", "rest"),
    [
        ("work", "working", "out how we can shard the orders table with zero downtime"),
        ("plan", "planning", "the move of our billing system to three regions"),
        ("prove", "proving", "that the loop always ends"),
        ("rename", "renaming", "the consensus module"),
    ],
)
def test_an_order_keeps_its_level_however_politely_it_is_put(order, gerund, rest):
    polite = [
        f"Please {order} {rest}.",
        f"Hi, hope you're well! Sorry to bother you. Could you please {order} {rest}? Thanks so much!",
        f"Hello! Would you mind {gerund} {rest}? Cheers.",
    ]
    assert {detect_complexity(text).level for text in polite} == {detect_complexity(f"{order} {rest}.").level}


def test_the_story_before_a_small_favour_is_set_aside():
    story = "Good morning! We go to production next week and I am not sure that customers will like the old banner."
    assert detect_complexity(f"{story} Would you mind updating it?").level in ("none", "cot")


def test_a_hard_request_is_found_at_either_end_of_a_paste():
    log = "12:00:00 tick\n" * 80_000
    assert detect_complexity(f"{HARD}\n{log}") == detect_complexity(log + HARD) == detect_complexity(HARD)


@pytest.mark.parametrize(
    "text",
    [
        "Design a job queue and compare the options.",
        "Diseña una cola de tareas y compara las opciones.",
        "Projete uma fila de tarefas e avalie as opções.",
        "Conçois une file de tâches et compare les approches.",
        "Entwirf eine Warteschlange und vergleiche die Ansätze.",
        "Спроектируй очередь задач и сравни варианты.",
        "设计一个任务队列并比较各种方案。",
        "ジョブキューを設計して、選択肢を比較してください。",
        "작업 큐를 설계하고 대안을 비교해줘.",
    ],
)
def test_one_request_has_one_level_in_nine_languages(text):
    assert detect_complexity(text).level == "tot"


@pytest.mark.parametrize(
    ("word", "kind"),
    [
        *[(word, "action") for word in ("refactoring", "migration", "optimise", "DISENAR")],
        *[(word, "exploration") for word in ("alternatives", "pros and cons", "trade offs")],
        ("constraints", "constraint"),
    ],
)
def test_inflections_spellings_and_synonyms_count(word, kind):
    assert [hit.kind for hit in hits(word)] == [kind]


def test_every_kind_of_term_in_a_language_is_one_that_english_has():
    folder = Path(complexity.__file__).with_name("terms")
    kinds = {file.stem: set(tomllib.loads(file.read_text(encoding="utf-8"))) for file in folder.glob("*.toml")}
    assert len(kinds) == 9 and all(found <= kinds["en"] for found in kinds.values())


@given(st.text() | st.lists(st.sampled_from([*HARD.split(), "```", '"', ":", "?", "\n", "what is", "3"])).map(" ".join))
def test_the_signals_add_up_to_the_score(text):
    found = detect_complexity(text)
    assert found.score == pytest.approx(max(complexity.BASE + sum(found.signals.values()), 0))


@pytest.mark.parametrize(
    ("problem", "mode"),
    [
        (Problem("What is 2 + 2?"), "shallow"),
        (Problem("Design a job queue and compare the options."), "medium"),
        (Problem("x" * 200, constraints=["c"]), "medium"),
        (Problem("x" * 600, constraints=["c"], examples=["e"]), "deep"),
        (Problem(HARD), "deep"),
    ],
)
def test_the_mode_follows_complexity_constraints_and_examples(problem, mode):
    assert choose_mode(problem) == mode


@pytest.mark.verify
def test_few_real_prompts_get_guidance(corpus):
    from rto_mcp.readers import read_file
    from rto_mcp.readers.find import trace_files

    traces = [trace for path in trace_files([corpus / "claude-code-sessions"]) for trace in read_file(path)]
    levels = [detect_complexity(step.text).level for trace in traces for step in trace.steps if step.kind == "user"]
    assert 0 < sum(level in ("tot", "mcts") for level in levels) <= 0.15 * len(levels)
