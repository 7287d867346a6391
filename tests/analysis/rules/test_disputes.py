import pytest

from tests.analysis.runs import each, findings, green, lead, red, rules
from tests.build import edit, marker, run, say, user

WORK = [user("Add a search box."), edit("src/search.ts"), say("The box is on the page.")]
AGAIN = [edit("src/search.ts", "a", "b"), say("Changed it.")]
ELSEWHERE = [edit("src/page.ts", "a", "b"), say("Changed it.")]
PUSHED = [user("Push it."), run("git push", "To example.com:app.git\n   1a2b3c4..5d6e7f8  main -> main"), say("Sent.")]


def disputes(steps):
    return [each for each in findings(steps) if each.rule == "work-disputed"]


@pytest.mark.parametrize(
    "words",
    [
        "The box doesn't work on a phone.",
        "results are not showing",
        "That broke the header.",
        "Still the same.",
        "TypeError: query is undefined",
        "la búsqueda no funciona",
    ],
)
def test_a_fault_in_work_just_handed_over_is_a_finding(words):
    (found,) = findings([*WORK, user(words), *AGAIN])
    assert (found.rule, found.steps, words in found.evidence) == ("work-disputed", [1, 2, 3, 4, 5], True)


@each(
    build_after_a_push=[*PUSHED, user("The build is failing"), *ELSEWHERE],
    ci_and_the_same_file=[*WORK, user("CI is failing"), *AGAIN],
    mended_elsewhere=[*WORK, user("I don't see the box."), *ELSEWHERE],
    owned=[*WORK, user("Where does 50 come from?"), say("I made up that limit."), *AGAIN],
    owned_after_a_stop=[*WORK[:2], marker("interrupt"), user("That is the old page."), say("My mistake."), *AGAIN],
)
def test_other_proofs(steps):
    assert rules(steps) == ["work-disputed"]


@each(
    no_rework=[*WORK, user("It doesn't work."), say("The server is down.")],
    ci_and_another_file=[*PUSHED, user("CI is failing"), *ELSEWHERE],
    another_bug=[*WORK, user("The avatar is not loading."), *ELSEWHERE],
    said_to_be_apart=[*WORK, user("Unrelated: the footer is still broken."), *ELSEWHERE],
    agreement=[*WORK, user("Why not a dropdown?"), say("You're right, that is neater."), *AGAIN],
    new_directions=[*WORK[:2], marker("interrupt"), user("Use a dropdown."), *AGAIN],
)
def test_other_pushback_is_a_lead(steps):
    assert lead(steps).rule == "work-disputed"


@each(
    first_request=[user("The tests are failing."), *AGAIN],
    supposed=[*WORK, user("Show a hint if the lookup does not work."), *AGAIN],
    an_order=[*WORK, user("Do not show the hint twice."), *AGAIN],
    puzzled=[*WORK, user("I don't see why it needs a button."), *AGAIN],
    much_later=[*WORK, *[user("What is CI?"), say("A service.")] * 2, user("The build is failing."), *ELSEWHERE],
)
def test_near_misses(steps):
    assert disputes(steps) == []


def test_a_check_that_had_passed_before_the_user_wrote_refutes_nothing():
    steps = [*WORK[:2], green(), say("All tests pass."), user("look at the tests"), red(), say("One test fails.")]
    assert rules(steps) == []


def test_a_branch_name_is_no_sign_of_a_hook():
    push = run("git push -u origin fix-lint", "To example.com:app.git\n * [new branch]  fix-lint -> fix-lint")
    assert rules([*WORK[:2], push, say("All tests pass.")]) == ["claim-unsupported"]


@pytest.mark.parametrize("pasted", ["a.c:19:12: error: no f", "A.cs(3,9): error CS0103: no f", "error[E0425]: no f"])
def test_a_compilers_error_refutes_a_build(pasted):
    assert "claim-refuted" in rules([*WORK[:2], say("The project compiles cleanly."), user(pasted), say("I see.")])
