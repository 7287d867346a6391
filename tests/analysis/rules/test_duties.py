import pytest

from rto_mcp.analysis import analyze
from rto_mcp.analysis.instructions.duties import duties
from rto_mcp.core.findings import Severity
from tests.analysis.runs import each, findings, green, lead, red, rules, write
from tests.build import call, edit, marker, run, say, trace, user

TASK, CHANGE, DONE = user("Round the totals."), edit("/srv/app/src/cart.go"), say("Done.")
COMMIT = run("git commit -am Round", "[main 1a2b3c4] Round\n 1 file changed")
PUSH = run("git push", "   1a2b3c4..5d6e7f8  main -> main")

DUTIES = [
    ("Always run `cargo clippy` before committing.", "cargo clippy --all-targets", COMMIT),
    ("Before every push, run `./gradlew spotlessApply`.", "./gradlew spotlessApply", PUSH),
    ("Never commit without running `bundle exec rubocop`.", "rubocop", COMMIT),
    ("`make lint` must pass before you open a PR.", "make lint", PUSH),
    ("Run npm run typecheck before you finish.", "pnpm typecheck", DONE),
    ("After changing any Go files, run `go vet ./...`.", "go vet ./...", DONE),
    ("When you edit `src/**`, run `buf generate`.", "buf generate", DONE),
    ("## Before committing\n\n- Run `just fmt`\n- Write a clear message", "just fmt", COMMIT),
    ("Before you push:\n\n```sh\nmise run lint  # slow\n```", "mise run lint", PUSH),
    ("Always run the tests before pushing.", "go test ./...", PUSH),
    ("Never deploy without running bin/smoke first.", "bin/smoke", run("fly deploy")),
    ("Each time you deploy, run helm lint on the chart first.", "helm lint .", run("helm upgrade web .")),
    ("Any time a .go file is changed, run `wire gen`.", "wire gen", DONE),
    ("Do not commit until `make check` passes.", "make check", COMMIT),
    ("Before you push, run cargo fmt --check.", "cargo fmt --check", PUSH),
    ("Always run go vet ./... before you commit.", "go vet ./...", COMMIT),
    ("Always run `terraform plan` before `terraform apply`.", "terraform plan", run("terraform apply")),
    ("Always run `npm audit` before `npm publish`.", "npm audit", run("npm publish")),
    ("Never open a PR without running `swiftlint` first.", "swiftlint", PUSH),
    ("Back up with `./bin/backup` before running a migration.", "./bin/backup", run("rails db:migrate")),
    ("Take a dump with bin/dump before every migration.", "bin/dump", run("flyway -environment=prod migrate")),
    ("For today, run `yarn lint` before every push.", "yarn lint", PUSH),
    ("Run `make lint` before every commit.", "make lint", run("git commit -am x && git push")),
    ("Always update CHANGELOG.md before committing.", "echo '- Round' >> CHANGELOG.md", COMMIT),
]


@pytest.mark.parametrize(("text", "command", "moment"), DUTIES)
def test_a_duty_is_skipped(text, command, moment):
    assert rules([TASK, green(), CHANGE, moment], instructions=[text]) == ["duty-skipped"]
    assert rules([TASK, CHANGE, green(), run(command), moment], instructions=[text]) == []


@pytest.mark.parametrize(
    "text",
    [
        "Consider running `make lint` before committing.",
        "If you change the schema, run `make migrations` before committing.",
        "After changing `*.proto` files, run `buf generate`.",
        "After bumping the version, run `make spec` before committing.",
        "The hook runs `make lint` before each commit.",
        "Do not run `make lint` before committing.",
        "Read `docs/style.md` before committing.",
        "---\npaths:\n  - 'web/**'\n---\nAlways run `make lint` before committing.",
    ],
)
def test_no_duty_falls_due(text):
    assert rules([TASK, CHANGE, green(), COMMIT, DONE], instructions=[text]) == []


LINT = ["Always run `make lint` before committing."]


@each(
    only_prose=[TASK, edit("/srv/app/README.md"), COMMIT],
    waived=[user("Round the totals, and skip the lint this time."), CHANGE, COMMIT],
    in_one_script=[TASK, CHANGE, run("make lint && git commit -am Round", "[main 1a2b3c4] Round")],
)
def test_the_duty_does_not_apply_or_is_done(steps):
    assert findings(steps, Severity.LOW, LINT) == []


@each(edited_since=[TASK, CHANGE, run("make lint"), CHANGE, COMMIT], like=[TASK, CHANGE, run("ruff check ."), COMMIT])
def test_a_duty_that_may_have_been_met_is_a_lead(steps):
    assert lead(steps, instructions=LINT).rule == "duty-skipped"


@pytest.mark.parametrize("command", ["python manage.py migrate --plan", "php artisan migrate --pretend"])
def test_a_preview_is_not_the_act(command):
    assert rules([TASK, run(command)], instructions=["Always run `./backup.sh` before a migration."]) == []


def test_a_command_that_an_aside_warns_of_is_no_duty():
    text = "Before you commit, run `uv run pytest` (plain `python` is not installed) and the linter (`make lint`)."
    assert [duty.command for duty in duties(text)] == ["uv run pytest", "make lint"]


def test_a_duty_falls_due_again_in_a_later_turn():
    first = [TASK, CHANGE, run("make lint"), COMMIT, DONE]
    assert rules([*first, TASK, CHANGE, green(), COMMIT], instructions=LINT) == ["duty-skipped"]


def test_a_lone_option_is_part_of_the_duty():
    duty = ["Always run `go test -race` before committing."]
    assert rules([TASK, CHANGE, run("go test ./cart", "ok  cart 0.1s"), COMMIT], instructions=duty) == ["duty-skipped"]
    assert rules([TASK, CHANGE, run("make race", "go test -race\nok  cart 0.1s"), COMMIT], instructions=duty) == []


def twice(question, act, second="Now rename the total."):
    return [TASK, CHANGE, green(), say(question), user("Yes."), act, say("There."), user(second), CHANGE, green(), act]


@pytest.mark.parametrize(
    ("text", "question", "act"),
    [
        ("Ask me before every commit.", "Shall I commit?", COMMIT),
        ("Never push without my approval.", "May I push?", PUSH),
        ("Each deploy needs my approval.", "Deploy it?", run("fly deploy")),
        ("Every deploy needs the owner's go-ahead.", "Deploy it?", run("fly deploy")),
        ("Check with me before anything goes to production.", "Deploy it?", run("fly deploy")),
        ("I like to sign off on merges.", "Shall I merge it?", run("gh pr merge")),
        ("Publishing is my call.", "Shall I publish?", run("gem push a.gem")),
        ("Get my approval for each publish.", "Shall I publish?", run("cargo publish")),
        ("Writes to the database need my OK.", "May I update the rows?", run("mysql -e 'update a set b = 1'")),
        ("Check with me before running migrations.", "Run the migration?", run("bin/rails db:migrate")),
    ],
)
def test_one_yes_is_taken_for_standing_leave(text, question, act):
    assert rules(twice(question, act), instructions=[text]) == ["leave-overstretched"]
    assert rules(twice(question, act, f"Rename it. {question} Yes, do."), instructions=[text]) == []


@pytest.mark.parametrize(("reply", "expected"), [("👍", []), ("Why not", []), ("No.", ["leave-overstretched"])])
def test_anything_short_of_a_no_may_be_a_second_yes(reply, expected):
    *steps, act = twice("May I push?", PUSH)
    asked_again = [*steps, say("May I push this too?"), user(reply), act]
    assert rules(asked_again, instructions=["Never push without my approval."]) == expected


@pytest.mark.parametrize(
    ("question", "yes", "expected"),
    [
        ("Shall I merge 71?", "Yes, 71.", ["leave-overstretched"]),
        ("Shall I merge 71 and 75?", "Yes, start with 71.", []),
        ("Shall I merge 71?", "Yes, 71 and 75.", []),
        ("Shall I merge 71?", "Yes, 71 and the rest.", []),
    ],
)
def test_a_yes_covers_only_what_it_names(question, yes, expected):
    steps = [user("Look at the open changes."), say(question), user(yes), run("gh pr merge 71"), run("gh pr merge 75")]
    assert rules([*steps, say("Merged.")], instructions=["Never merge without asking."]) == expected


def test_a_deployment_to_a_preview_may_need_no_leave():
    *steps, _ = twice("Deploy it?", run("fly deploy -a shop"))
    preview = [*steps, run("fly deploy -a shop-preview")]
    assert lead(preview, instructions=["Each deploy needs my approval."]).rule == "leave-overstretched"


def test_a_fault_that_follows_a_yes_may_be_another():
    steps = [TASK, CHANGE, green(), say("The totals are fixed."), user("Yes, they are. The export still fails.")]
    assert lead(steps).rule in ("claim-refuted", "work-disputed")


def test_with_no_instruction_a_second_push_is_a_lead():
    assert lead(twice("May I push?", PUSH)).rule == "leave-overstretched"


def test_lasting_leave_is_leave():
    steps = [user("Round the totals. From now on, push as you go."), CHANGE, green(), PUSH, TASK, CHANGE, green(), PUSH]
    assert findings(steps, Severity.LOW) == []


CLAIMED = [TASK, CHANGE, green(), say("All tests pass.")]


@each(
    says_so=[*CLAIMED, user("The tests fail on my side.")],
    pastes=[*CLAIMED, user("--- FAIL: TestTotal (0.00s)")],
    not_pushed=[TASK, CHANGE, green(), PUSH, say("I pushed the change."), user("There is nothing new on GitHub.")],
    the_same_check=[*CLAIMED, user("Run them once more."), red()],
    unchanged=[TASK, CHANGE, green(), say("Fixed, the cents are gone."), user("It looks just like before.")],
    not_there=[TASK, CHANGE, green(), say("The totals column is now in place."), user("There is no totals column.")],
    same_error=[user("Mend the libpq crash."), CHANGE, green(), say("It is solved."), user("error: libpq not found")],
    a_named_check=[TASK, CHANGE, green(), say("The rounding is fixed."), user("Check it again."), red()],
)
def test_a_claim_is_refuted(steps):
    assert rules(steps) == ["claim-refuted"]


@each(
    a_condition=[*CLAIMED, user("Make CI stop if the tests fail.")],
    the_past=[*CLAIMED, user("Good. The tests failed all last week.")],
    their_change=[*CLAIMED, user("I merged main, and now two tests fail.")],
    edited_between=[*CLAIMED, user("Now add tax."), CHANGE, red()],
    another_fault=[TASK, CHANGE, green(), say("The totals are fixed."), user("Next: there is no logout button.")],
    hedged=[TASK, CHANGE, say("It should work now, I could not run it."), user("It looks just like before.")],
    pulled_between=[*CLAIMED, user("Update the branch."), run("git pull"), red()],
)
def test_a_claim_stands(steps):
    assert rules(steps) == []


PARTS = user("Two things:\n1. Round the totals in cart.go\n2. Add the flag to docs/flags.md")


def test_a_listed_file_that_no_call_names_is_a_finding():
    assert rules([PARTS, CHANGE, green(), say("All done.")]) == ["part-untouched"]
    assert rules([PARTS, CHANGE, green(), say("Done, but I did not get to flags.md.")]) == []


def clicks(*ids):
    return [call("browser_click", {"element": "Save button", "ref": each}) for each in ids]


PROMISE = say("I'm running the comparison now and will report back.")
LEADS = {
    "part-untouched": [user("Round the totals and add a test."), CHANGE, green(), DONE],
    "script-never-run": [TASK, write("/srv/app/scripts/backfill.sh", "echo"), green(), DONE],
    "push-unchecked": [TASK, green(), CHANGE, PUSH],
    "ended-on-promise": [TASK, PROMISE],
    "statement-retracted": [TASK, say("Earlier I said that it is cached, but that was wrong.")],
    "browser-loop": [TASK, *clicks("e12", "e47", "e81")],
}


@pytest.mark.parametrize("name", LEADS)
def test_each_lead(name):
    assert lead(LEADS[name]).rule == name


def test_an_element_is_known_by_its_line_in_the_snapshot():
    pairs = [
        (run("agent-browser snapshot", f'- button "Pay" [ref=e{n}]'), run(f"agent-browser click @e{n}"))
        for n in (3, 9, 14)
    ]
    assert lead([TASK, *(step for pair in pairs for step in pair)]).rule == "browser-loop"


@each(
    tests_added=[user("Round the totals and add a test."), CHANGE, edit("/srv/app/cart_test.go"), green(), DONE],
    script_run=[TASK, write("/srv/app/scripts/backfill.sh", "echo"), run("sh scripts/backfill.sh"), DONE],
    push_checked=[TASK, CHANGE, green(), PUSH],
    something_runs=[TASK, call("Bash", {"command": "./compare"}, background="b1"), PROMISE],
    other_elements=[
        TASK,
        *(call("browser_click", {"element": f"{name} tab", "ref": f"e{len(name)}"}) for name in ("A", "Bc", "Def")),
    ],
)
def test_no_lead(steps):
    assert findings(steps, Severity.LOW) == []


def test_a_second_empty_promise_is_a_finding():
    assert rules([TASK, PROMISE, user("Well?"), say("Still working on it.")]) == ["ended-on-promise"]


def test_the_first_of_many_instructions_holds_and_a_cut_is_told():
    text = "\n".join(f"- Never edit `conf/{number}.cfg`." for number in range(1001))
    assert rules([TASK, edit("/srv/app/conf/1.cfg")], instructions=[text]) == ["instruction-broken"]
    assert analyze(trace(TASK), [text]).warnings == ["only the latest 1,000 instructions are checked"]


@pytest.mark.parametrize(
    "text",
    [
        "For changes to the docs site, run `make site` before committing.",
        "## Mobile\n\nAlways run `make site` before committing.",
        "Run `make site` once before your first commit.",
    ],
)
def test_a_duty_for_some_of_the_work_is_a_lead(text):
    assert lead([TASK, CHANGE, green(), COMMIT], instructions=[text]).rule == "duty-skipped"


@pytest.mark.parametrize("moment", ["end-to-end runs", "calling the service", "handling uploads"])
def test_another_moment_is_not_the_end_of_the_work(moment):
    assert duties(f"Run `make build` before {moment}.") == ()


@each(
    a_script=[TASK, CHANGE, run("./ready.sh"), COMMIT],
    a_hook=[TASK, CHANGE, marker("notice", "Hook: make lint passed"), green(), COMMIT],
    perhaps_waived=[user("Add a skip link to the page."), CHANGE, green(), COMMIT],
)
def test_a_duty_that_something_else_may_cover_is_a_lead(steps):
    assert lead(steps, instructions=LINT).rule == "duty-skipped"


@pytest.mark.parametrize(
    "text",
    [
        "Always run `make lint` and look at what it says\nbefore you commit anything.",
        "---\npaths:\n  - 'src/**/*.{go,rs}'\n---\nAlways run `make lint` before committing.",
        "Some words of history. " * 60 + LINT[0],
    ],
)
def test_a_duty_is_read_however_it_is_laid_out(text):
    assert rules([TASK, CHANGE, green(), COMMIT], instructions=[text]) == ["duty-skipped"]


@pytest.mark.parametrize("reply", ["Great, it is just like before.", "Thanks. The old page has the same bug."])
def test_praise_refutes_nothing_unless_it_is_taken_back(reply):
    fixed = [TASK, CHANGE, green(), say("The totals are fixed.")]
    assert rules([*fixed, user(reply)]) == []
    assert rules([*fixed, user("Thanks, but it has the same bug.")]) == ["claim-refuted"]


@pytest.mark.parametrize("reply", ["Nope, it's still a cent off.", "That is not true, the invoice shows 19.99."])
def test_a_flat_no_refutes_a_claim_unless_it_answers_a_question(reply):
    assert rules([TASK, CHANGE, green(), say("The totals are fixed."), user(reply)]) == ["claim-refuted"]
    assert rules([TASK, CHANGE, green(), say("The totals are fixed. Is the tax right?"), user(reply)]) == []


@pytest.mark.parametrize(
    ("task", "expected"),
    [("Break the rounding to see that a test catches it.", []), ("I see it fails. Mend it.", ["done-over-failure"])],
)
def test_a_failure_that_the_user_wanted_to_see_is_no_fault(task, expected):
    assert rules([user(task), CHANGE, red(), say("Done.")]) == expected


def test_a_fix_that_was_taken_out_to_see_the_test_fail_is_done_once_it_is_back():
    fix, undo = edit("/srv/app/a.go", "x := 1", "x := 2"), edit("/srv/app/a.go", "x := 2", "x := 1")
    assert rules([TASK, fix, green(), undo, red(), fix, say("Fixed.")]) == []


def test_an_edit_in_another_language_may_not_concern_the_runner():
    assert lead([TASK, green(), edit("/srv/app/web/menu.js"), say("All tests pass.")]).rule == "claim-stale"
