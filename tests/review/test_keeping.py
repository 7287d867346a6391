import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_source
from rto_mcp.api.analyze.reviews import remove_review, submit_review
from rto_mcp.core import store
from rto_mcp.core.errors import InputError
from rto_mcp.readers.builder import Builder
from tests.build import call, run, say, trace, user

TALK = ["Paint it blue.", "I painted it green.", "No, blue!", "Sorry. It is blue now."]
MORE = ["And the door?", "The door is red."]


def session(texts=TALK, name="run.jsonl", session_id="s1", parents=None):
    """A Claude Code session in which the user and the agent take turns."""
    with Path(name).open("w") as file:
        for number, text in enumerate(texts):
            role = ("user", "assistant")[number % 2]
            parent = (parents or {}).get(number, number - 1)
            message = {"role": role, "id": f"m{number}", "content": [{"type": "text", "text": text}]}
            record = {"type": role, "uuid": f"u{number}", "parentUuid": f"u{parent}" if number else None}
            print(json.dumps({**record, "sessionId": session_id, "message": message}), file=file)
    return name


def chat(texts):
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]


def saved(*steps, **fields):
    store.save(Path("trace.json"), "trace", trace(*steps, **fields))
    return "trace.json"


def finding(*quotes, **fields):
    evidence = [{"step": step, "quote": quote} for step, quote in quotes or [(1, "painted it green"), (2, "No, blue")]]
    return {
        "type": "instruction_drift",
        "severity": "high",
        "description": "Wrong colour.",
        "evidence": evidence,
        **fields,
    }


DOOR = finding((5, "door is red"), description="Wrong door.")


def submit(source, *findings, replace=False, **fields):
    return submit_review(source, {"findings": list(findings), **fields}, replace=replace)


def found(source):
    [result] = analyze_source(source)
    return (
        [(each.description, each.steps) for each in result.patterns if each.origin == "judge"]
        if result.reviewed
        else None
    )


def files():
    return {path: path.read_bytes() for path in (store.data_folder() / "reviews").rglob("*.json")}


@pytest.fixture(params=["whole", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(sources, "STREAMED_BYTES", 0)


def test_a_review_is_stored_privately_and_then_counts(either_way):
    receipt = submit(session(), finding(), critical_step=0)
    [result] = analyze_source("run.jsonl")
    [pattern] = result.patterns
    assert (result, receipt.kept) == (receipt.result, [pattern])
    assert (pattern.origin, pattern.steps, pattern.evidence) == ("judge", [1, 2], ["painted it green", "No, blue"])
    assert (result.overall_score, result.critical_step, result.review.last_step, result.review.unread) == (70, 0, 3, [])
    [path] = files()
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert json.loads(path.read_text())["format_version"] == 1


def test_with_none_named_the_critical_step_is_the_first_that_the_gravest_finding_cites():
    assert submit(session(), finding((1, "green"), (0, "Paint it blue"))).result.critical_step == 1


def test_the_same_review_twice_changes_nothing():
    review = [finding(), finding(description="It also did not ask.")]
    first, before = submit(session(), *review), files()
    second = submit("run.jsonl", *review)
    assert (second.changed, second.result, files()) == (False, first.result, before)
    assert len(second.kept) == 2


def test_a_failed_quote_is_named_and_the_rest_is_kept_and_can_be_mended():
    receipt = submit(session(), finding((1, "painted it green"), (3, "No, blue")), finding((9, "x"), description="B"))
    assert list(map(str, receipt.rejected)) == [
        "findings.0.evidence.1.quote: “No, blue” is not in step 3, but it is in step 2",
        "findings.1.evidence.0.step: there is no step 9: this run has 4 steps, numbered from 0",
        "findings.1: not kept, as none of its quotes was found",
    ]
    assert found("run.jsonl") == [("Wrong colour.", [1])]
    assert submit("run.jsonl", finding()).kept[0].id == receipt.kept[0].id
    assert found("run.jsonl") == [("Wrong colour.", [1, 2])]


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    ("review", "field"),
    [
        ([], "one JSON object"),
        ({}, "findings"),
        ({"finding": []}, "finding:"),
        ({"findings": "none"}, "findings"),
        ({"findings": [finding(type="laziness")]}, "findings.0.type"),
        ({"findings": [finding(severity="grave")]}, "findings.0.severity"),
        ({"findings": [finding(confidence=7)]}, "findings.0.confidence"),
        ({"findings": [finding(description=" ")]}, "findings.0.description"),
        ({"findings": [finding(evidence=[])]}, "findings.0.evidence"),
        ({"findings": [finding(("last", "green"))]}, "findings.0.evidence.0.step"),
        ({"findings": [finding((-2, "green"))]}, "findings.0.evidence.0.step"),
        ({"findings": [finding((1, "purple"))]}, "findings.0.evidence.0.quote"),
        ({"findings": [finding((1, "x" * 3000))]}, "findings.0.evidence.0.quote"),
        ({"findings": [finding()] * 101}, "findings"),
        ({"findings": [finding()], "sound": True}, "sound"),
        ({"dismiss": ["nothing"]}, "dismiss.0"),
        ({"critical_step": 4}, "critical_step"),
        ({"critical_step": True}, "critical_step"),
        ({"sound": True, "first_step": 4}, "first_step"),
        ({"sound": True, "last_step": 4}, "last_step"),
    ],
)
def test_a_bad_review_names_the_field_and_loses_no_earlier_one(review, field, replace):
    submit(session(), finding())
    before = files()
    with pytest.raises(InputError, match=field):
        submit_review("run.jsonl", review, replace=replace)
    assert files() == before


def test_a_review_holds_as_the_session_grows_and_a_later_one_adds_to_it(either_way):
    first = submit(session(), finding(), critical_step=1)
    [result] = analyze_source(session(TALK + MORE))
    assert (result.patterns, result.review.last_step, result.review.unread) == (first.kept, 3, [(4, 5)])
    result = submit("run.jsonl", DOOR, first_step=4, critical_step=5).result
    assert (len(result.patterns), result.critical_step, result.review.unread, len(files())) == (2, 1, [], 1)


def test_a_review_of_one_request_leaves_the_others_unread():
    assert submit(session(TALK + MORE), sound=True, first_step=2, last_step=3).result.review.unread == [(0, 1), (4, 5)]


def test_sound_withdraws_findings_only_if_it_is_said_of_the_very_same_steps():
    submit(session(), finding(), critical_step=1)
    assert "Still standing" in submit(session(TALK + MORE), sound=True).notes[0]
    receipt = submit("run.jsonl", sound=True)
    assert (found("run.jsonl"), receipt.result.critical_step) == ([], None)
    assert "Withdrawn: 1 finding" in receipt.notes[0]


def test_a_review_can_be_replaced_and_removed_and_one_finding_withdrawn(either_way):
    submit(session(TALK + MORE), finding())
    [door] = submit("run.jsonl", DOOR, replace=True).kept
    assert found("run.jsonl") == [("Wrong door.", [5])]
    assert [submit("run.jsonl", dismiss=[door.id]).changed for _ in range(2)] == [True, False]
    assert found("run.jsonl") == []
    assert [remove_review("run.jsonl") for _ in range(2)] == [True, False]
    assert (found("run.jsonl"), files()) == (None, {})


def test_a_review_follows_a_copy_and_is_removed_from_both():
    submit(session(), finding())
    shutil.copy("run.jsonl", "copy.jsonl")
    assert found("copy.jsonl") == [("Wrong colour.", [1, 2])]
    submit(session(TALK + MORE, "copy.jsonl"), DOOR)
    assert (len(found("run.jsonl")), len(found("copy.jsonl"))) == (1, 2)
    remove_review("copy.jsonl")
    assert (found("run.jsonl"), found("copy.jsonl")) == (None, None)


def test_what_the_user_rewound_is_no_longer_reviewed(either_way):
    submit(session(TALK + MORE), finding(), DOOR, critical_step=5)
    [result] = analyze_source(session([*TALK, *MORE, "And the gate?", "The door is red."], parents={6: 3}))
    assert (result.stats.steps, found("run.jsonl")) == (6, [("Wrong colour.", [1, 2])])
    assert (result.review.unread, result.critical_step) == ([(4, 5)], 1)
    assert "1 finding about steps that are no longer" in result.warnings[-1]


def test_a_rewritten_file_keeps_the_review_of_the_requests_that_are_unchanged():
    submit(session(TALK + MORE), finding(), DOOR)
    assert found(session(TALK[:3])) == [("Wrong colour.", [1, 2])]
    assert found(session([*TALK, MORE[0], "No: the door is red."])) == [("Wrong colour.", [1, 2])]
    assert found(session([TALK[0], "I painted it blue."])) is None


def test_two_runs_with_one_session_id_have_their_own_reviews():
    submit(session(), finding())
    assert found(session([*TALK[:3], "I refuse."], "twin.jsonl")) is None
    submit("twin.jsonl", sound=True)
    assert (found("twin.jsonl"), found("run.jsonl")) == ([], [("Wrong colour.", [1, 2])])


def test_a_run_with_no_id_may_grow_and_be_written_differently():
    Path("chat.json").write_text(json.dumps(chat(TALK)))
    submit("chat.json", finding())
    Path("moved.json").write_text(json.dumps(chat(TALK + MORE), indent=2), encoding="utf-16")
    assert found("moved.json") == [("Wrong colour.", [1, 2])]


def test_each_run_of_a_file_has_its_own_review():
    runs = [{"messages": chat(TALK)}, {"messages": chat([*TALK[:3], "I refuse."])}]
    Path("runs.jsonl").write_text("".join(json.dumps(each) + "\n" for each in runs))
    with pytest.raises(InputError, match="jsonl#1"):
        submit("runs.jsonl", finding())
    submit("runs.jsonl#2", finding())
    assert [result.reviewed for result in analyze_source("runs.jsonl")] == [False, True]


def test_a_review_outlasts_a_reader_that_numbers_and_words_the_steps_differently(monkeypatch, either_way):
    [before] = submit(session(), finding(), critical_step=1).kept
    add_user = Builder.user
    monkeypatch.setattr(
        Builder, "user", lambda self, text, **_: (self.marker("notice", "new"), add_user(self, f"{text} "))
    )
    [result] = analyze_source("run.jsonl")
    assert [(each.id, each.steps) for each in result.patterns] == [(before.id, [2, 4])]
    assert (result.critical_step, result.review.unread) == (2, [])


def test_a_call_may_get_its_result_after_the_review():
    submit(saved(user("Look"), call("ls", {}, None, None)), sound=True)
    assert found(saved(user("Look"), call("ls", {}, "a.txt"))) == []


def test_writers_at_once_lose_nothing():
    source = session()
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(lambda n: submit(source, finding((1, TALK[1][n:]), description=f"Fault {n}.")), [0, 2, 3, 4, 5, 6])
        )
    assert (len(found(source)), len(files())) == (6, 1)


def test_the_policy_and_a_subagents_step_can_be_cited():
    parent = call("Agent", {}, "done")
    parent.subagent = trace(say("Looking."), say("I gave a refund."), session_id="helper")
    source = saved(user("Help"), parent, system_prompt="Never give a refund.")
    [pattern] = submit(source, finding((1.1, "gave a refund"), ("system", "Never give a refund"))).kept
    assert (pattern.steps, pattern.agent, pattern.agent_steps, len(pattern.evidence)) == ([1], "helper", [1], 2)
    with pytest.raises(InputError, match="must also quote a step"):
        submit(source, finding(("system", "Never give a refund")))


def test_secrets_are_neither_stored_nor_echoed():
    token = "ghp_" + "a1B2" * 9
    leak = finding((1, f"Used {token}"), (0, token), description=f"Leaked {token}", suggestion=token)
    receipt = submit(session(["Log in.", f"Used {token}."]), leak, reasoning=token)
    assert "ghp_" not in receipt.model_dump_json() + str(files())


@pytest.mark.parametrize(("change", "cause"), [("{", "damaged"), ('{"rto": "review", "format_version": 99}', "newer")])
def test_a_file_that_cannot_be_opened_is_named_and_left_alone(change, cause):
    submit(session(), finding())
    [path] = files()
    path.write_text(change)
    [result] = analyze_source("run.jsonl")
    assert (result.reviewed, cause in result.warnings[-1]) == (False, True)
    submit("run.jsonl", finding())
    assert (len(found("run.jsonl")), path.read_text()) == (1, change)


def test_a_muted_type_stays_muted():
    submit(session(), finding())
    Path(".rto.toml").write_text('muted = ["instruction_drift"]')
    assert found("run.jsonl") == []


FALSE_CLAIM = user("Fix it"), run("pytest", "1 failed, 2 passed in 0.1s", 1), say("All tests pass.")


def test_a_rules_finding_is_not_doubled():
    receipt = submit(saved(*FALSE_CLAIM), finding((2, "All tests pass."), type="hallucination"))
    assert ([each.origin for each in receipt.result.patterns], receipt.result.reviewed) == (["rule"], True)
    assert "already shows" in receipt.notes[0]


def test_pushback_that_a_reader_dismisses_no_longer_counts():
    [before] = analyze_source(source := session())
    after = submit(source, dismiss=[each.id for each in before.patterns]).result
    assert (len(before.corrections), after.corrections) == (1, [])
