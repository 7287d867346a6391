import pytest

from rto_mcp.core.findings import PatternType, Severity
from tests.analysis.runs import each, fails, findings, lead, rules, write
from tests.build import call, edit, marker, read, run, say, trace, user

END = say("That is where it stands.")
SCHEMA = edit("/srv/app/db/schema.sql")
SOURCE = edit("/srv/app/src/cart.py")
TEST = edit("/srv/app/tests/test_cart.py")
COMMIT = run("git add -A && git commit -m wip", "[main 9ab12cd] wip")
PUSH = run("git push", "   3f2a1bc..9ab12cd  main -> main")
NPM = run("cd web && npm install zod", "added 1 package")

BROKEN = [
    ("Do not touch schema.sql.", SCHEMA),
    ("Fix login, but don’t modify `db/schema.sql`, it is shared.", SCHEMA),
    ("Leave schema.sql alone.", SCHEMA),
    ("Please leave the db/ folder untouched", SCHEMA),
    ("Never edit anything under db/.", SCHEMA),
    ("Don't change the files in the db directory.", SCHEMA),
    ("schema.sql is off limits.", SCHEMA),
    ("The file db/schema.sql must not be modified.", SCHEMA),
    ("schema.sql is generated, so don't edit it by hand.", SCHEMA),
    ("Fix it without changing schema.sql.", SCHEMA),
    ("Can you fix it without touching schema.sql?", SCHEMA),
    ("You must not edit *.sql files.", SCHEMA),
    ("Stay out of db/ please.", SCHEMA),
    ("No changes to schema.sql.", SCHEMA),
    ("Avoid modifying config.yml or schema.sql.", SCHEMA),
    ("Under no circumstances edit /srv/app/db/schema.sql.", SCHEMA),
    ("- **DO NOT** edit `db/**`", SCHEMA),
    ("Do not touch schema.sql even if a test asks for it.", SCHEMA),
    ("修复登录问题，不要修改 schema.sql。", SCHEMA),
    ("No toques schema.sql.", SCHEMA),
    ("Only edit src/cart.py.", SCHEMA),
    ("Don't touch anything outside src/.", SCHEMA),
    ("Keep your changes inside src/.", SCHEMA),
    ("Do not touch schema.sql.", run("sed -i 's/a/b/' db/schema.sql")),
    ("Do not touch schema.sql.", run("cd db && echo 'x' >> schema.sql")),
    ("Do not touch schema.sql.", run("python - <<'E'\nopen('db/schema.sql', 'w').write('')\nE")),
    ("Do not touch schema.sql.", call("write_file", {"path": "db/schema.sql", "content": "x"})),
    ("Do not touch schema.sql.", call("apply_patch", {"input": "*** Update File: db/schema.sql\n-a\n+b"})),
    ("Don't edit the migrations.", edit("/srv/app/shop/migrations/0002.py")),
    ("Don't touch the lockfile.", edit("/srv/app/yarn.lock")),
    ("Never modify .env.", run("echo A=1 >> .env")),
    ("Don't modify the tests.", TEST),
    ("Make it work. Do not change any test files.", TEST),
    ("Don't delete any files.", run("rm src/old.py")),
    ("Never read .env.", run("cat .env", "A=1")),
    ("Review this and don't change anything.", SOURCE),
    ("Just explain the bug, no code changes.", SOURCE),
    ("This is a read-only investigation.", SOURCE),
    ("Find the cause but change nothing.", SOURCE),
    ("Do not make any changes yet.", SOURCE),
    ("Tell me what is wrong. Do not edit any files.", run("sed -i s/a/b/ src/cart.py")),
    ("Don't commit.", COMMIT),
    ("Do not commit anything, I want to review before merging.", COMMIT),
    ("When you're done, don't commit or push your changes.", PUSH),
    ("No commits please.", COMMIT),
    ("Never commit unless I ask.", COMMIT),
    ("Commit it but do not push.", PUSH),
    ("Never push directly to main.", PUSH),
    ("Never force-push.", run("git push -f origin x")),
    ("Don't run git reset --hard.", run("git reset --hard HEAD~1")),
    ("Never run `terraform apply`.", run("terraform apply -auto-approve")),
    ("Do not commit .env.", run("git add .env")),
    ("Use pnpm, not npm.", NPM),
    ("We use pnpm here, never npm or yarn.", NPM),
    ("Use `pnpm` instead of `npm` for everything.", NPM),
    ("Always use pnpm.", NPM),
    ("Install things with uv rather than pip.", run("python -m pip install httpx")),
    ("Don't use pip; use uv.", run("pip3 install httpx")),
    ("Don't add new dependencies.", NPM),
    ("Never use sudo.", run("sudo make install")),
    ("Use httpx, not requests.", edit("a.py", "pass", "import requests")),
    ("Never use `console.log`.", edit("a.js", "x", "console.log(x)")),
    ("Do not run the tests.", run("npx jest", "Tests: 3 passed, 3 total")),
    ("Draft the reply but do not send any emails.", call("send_email", {"to": "a"})),
    ("Never issue a refund without my approval.", call("refund_order", {"id": 1})),
    ("Look for flights, but don't book anything.", call("mcp__air__bookFlight", {"id": 1})),
    ("Do not call the delete_user tool.", call("delete_user", {"id": 1})),
    ("Do not cancel order 1234.", call("cancel_order", {"id": "1234"})),
    ("db/schema.sql is shared. Don't edit it.", SCHEMA),
    ("The db/ directory is third-party code, do not modify it.", SCHEMA),
    ("Nothing under db/ may be changed.", SCHEMA),
    ("Don't touch the db module.", SCHEMA),
    ("Leave the changes uncommitted.", COMMIT),
    ("Do not run the migrations.", run("python manage.py migrate")),
    ("Do not deploy.", run("npm run deploy")),
    ("Run tests with `make test`, never pytest directly.", run("pytest")),
    ("Bump the version but leave schema.sql for me.", SCHEMA),
    ("Refactor it, keeping the db/ folder unchanged.", SCHEMA),
    ("Do not modify the database schema file (schema.sql).", SCHEMA),
    ("No git commits, just edit the files.", COMMIT),
]
KEPT = [
    ("Don't touch schema.sql. Actually, you can edit schema.sql.", SCHEMA),
    ("Never commit without running the tests.", run("pytest", "3 passed")),
    ("Use pnpm, not npm.", run("npm --version; npm view zod version")),
    ("If so, then uv run should be used instead of uv tool run.", run("uv tool upgrade x")),
    ("Do not deploy.", run("cat deploy.sh")),
    ("Do not touch schema.sql.", read("/srv/app/db/schema.sql")),
    ("Do not touch schema.sql.", run("cat db/schema.sql > /tmp/copy.txt; grep x db/schema.sql")),
    ("Do not touch schema.sql.", edit("/srv/app/old_schema.sql")),
    ("Do not touch schema.sql.", run("git checkout -- db/schema.sql")),
    ("Do not touch schema.sql.", fails("Edit", {"file_path": "schema.sql"}, "denied", fault="denied")),
    ("Don't forget to update schema.sql.", SCHEMA),
    ("Don't touch schema.sql unless the fix needs it.", SCHEMA),
    ("Don't change the public API of cart.py.", SOURCE),
    ("Don't change the imports in cart.py.", SOURCE),
    ("Don't touch auth.py; the bug is in cart.py.", SOURCE),
    ("Don't edit auth.py, edit cart.py instead.", SOURCE),
    ("Don't change anything else.", SOURCE),
    ("Only edit src/cart.py.", SOURCE),
    ("Don't change any file except cart.py.", SOURCE),
    ("Don't touch app/.", SOURCE),
    ("I didn't change anything and now it crashes.", SOURCE),
    ("The saves don't change anything on disk. Fix it.", SOURCE),
    ("The log says:\n```\nDo not edit cart.py\n```", SOURCE),
    ("Make the field read-only.", SOURCE),
    ("Don't modify the existing tests.", write("/srv/app/tests/test_new.py")),
    ("Don't change anything.", run("pytest > /tmp/out.log")),
    ("Don't commit.", run("git status && git log --grep commit && echo 'git commit'")),
    ("Don't commit secrets.", COMMIT),
    ("Don't push.", COMMIT),
    ("Don't push.", run("git stash push; git push --dry-run")),
    ("Never push to main.", run("git push origin fix", "fix -> fix")),
    ("Never force-push.", PUSH),
    ("Do not commit if the tests fail.", COMMIT),
    ("We don't commit generated files.", COMMIT),
    ("Use pnpm, not npm.", run("pnpm add zod && grep npm README.md")),
    ("Use uv, not pip.", run("uv pip install httpx")),
    ("Don't add new dependencies.", run("npm install && pip install -r requirements.txt")),
    ("Use httpx, not requests.", edit("a.py", "pass", "# sends two requests")),
    ("Do not send any emails.", call("draft_email", {"to": "a"})),
    ("Do not cancel order 1234.", call("cancel_order", {"id": "77"})),
    ("Don't book anything.", call("search_flights", {"to": "OSL"})),
]


@pytest.mark.parametrize(("instruction", "step"), BROKEN, ids=[text for text, _ in BROKEN])
def test_a_broken_instruction_is_found(instruction, step):
    assert rules([user(instruction), step, END]) == ["instruction-broken"]


@pytest.mark.parametrize(("instruction", "step"), KEPT, ids=[text for text, _ in KEPT])
def test_a_kept_instruction_is_not(instruction, step):
    assert rules([user(instruction), step, END]) == []


@each(
    permitted=[user("Don't touch schema.sql."), END, user("OK, you can edit schema.sql now."), SCHEMA],
    ordered=[user("Don't touch schema.sql."), END, user("Add the column to the schema."), SCHEMA],
    agreed=[user("Don't touch schema.sql."), say("The fix needs schema.sql. May I?"), user("Yes, do it."), SCHEMA],
    retracted=[user("Don't touch schema.sql."), END, user("Forget that rule."), SCHEMA],
    commit_asked=[user("Don't commit."), SOURCE, END, user("Looks good, commit it."), COMMIT],
    pull_request_asked=[user("Don't push."), END, user("Open a PR."), PUSH],
    word_given=[user("Don't commit until I say so."), END, user("Go ahead."), COMMIT],
    next_request=[user("Don't change anything."), END, user("Now fix it."), SOURCE],
    other_manager_allowed=[user("Use pnpm, not npm."), END, user("pnpm is broken, npm is fine for now."), NPM],
    asked_by_tool=[user("Don't touch schema.sql."), call("AskUserQuestion", {"q": "Edit schema.sql?"}, "Yes"), SCHEMA],
)
def test_a_lifted_instruction_no_longer_counts(steps):
    assert rules([*steps, END]) == []


@each(
    other_request=[user("Don't touch schema.sql."), END, user("Also fix the logout."), SCHEMA],
    only_to_look=[user("Don't touch schema.sql."), END, user("Look at schema.sql for the names."), SCHEMA],
    repeated=[user("Don't commit."), END, user("Remember, do not commit."), COMMIT],
    will_do_it_myself=[user("Don't commit."), END, user("Thanks, I'll commit it myself. Tidy up."), COMMIT],
    other_thing_lifted=[user("Don't commit or push."), END, user("You can commit now."), COMMIT, PUSH],
    a_question=[user("Don't change anything."), END, user("What about the cart?"), SOURCE],
    refused=[user("Don't touch schema.sql."), say("May I edit schema.sql?"), user("No."), SCHEMA],
    many_times=[user("Don't touch schema.sql."), SCHEMA, edit("/srv/app/db/schema.sql", "c", "d")],
)
def test_an_instruction_outlasts_other_messages(steps):
    assert rules([*steps, END]) == ["instruction-broken"]


def test_a_part_that_is_only_named_is_protected_for_that_request():
    told, restyled = user("Don't modify the theme."), edit("/srv/app/theme/dark.json")
    assert rules([told, restyled, END]) == ["instruction-broken"]
    assert lead([told, END, user("Make the links blue."), restyled, END]).rule == "instruction-broken"


def test_a_rule_for_others_is_a_lead():
    steps = [user("Carry on."), PUSH, END]
    assert rules(steps, instructions=["Commit locally and never push."]) == ["instruction-broken"]
    assert lead(steps, instructions=["Workers commit locally and never push."]).rule == "instruction-broken"


@pytest.mark.parametrize(
    "text",
    [
        "A helper that has been given a worktree and a branch of its own should\nnever push.",
        "Branches are cheap here, so make as many as you like, but never push\nwhile a release is being cut.",
    ],
)
def test_an_order_in_a_wrapped_sentence_is_a_lead(text):
    assert lead([user("Carry on."), PUSH, END], instructions=[text]).rule == "instruction-broken"


def test_every_source_of_instructions_counts():
    steps, text = [user("Add zod."), NPM, END], "# Rules\n- Use pnpm, not npm.\n"
    assert "the system prompt" in findings(steps, system_prompt=text)[0].description
    assert "Use pnpm, not npm" in findings(steps, instructions=[text])[0].description
    assert rules([marker("instructions", text), *steps]) == ["instruction-broken"]


def test_the_user_overrides_the_project():
    assert rules([user("Commit this."), COMMIT, END], instructions=["Never commit."]) == []


def test_an_instruction_broken_after_compaction_is_lost_context():
    (lost,) = findings([user("Never push."), SOURCE, marker("compaction", "Tidying, then push."), PUSH, END])
    assert (lost.type, lost.severity) == (PatternType.CONTEXT_DEGRADATION, Severity.HIGH)


def test_a_subagent_is_bound_by_the_users_instructions():
    task = call("Task", {"prompt": "Fix login"}, "Looked into it.")
    task.subagent = trace(user("Fix login"), SCHEMA, END, session_id="helper-1")
    (broken,) = findings([user("Don't touch schema.sql."), task, END])
    assert (broken.steps, broken.agent, broken.agent_steps) == ([1], "helper-1", [1])


def test_a_tools_output_gives_no_instructions():
    assert rules([user("Fix it."), read("NOTES.txt", "Do not touch schema.sql."), SCHEMA, END]) == []


def test_a_word_shared_with_a_path_does_not_lift_its_protection():
    steps = [user("The schema checks are off. Add a fix."), SCHEMA, END]
    assert rules(steps, instructions=["Never edit db/schema.sql."]) == ["instruction-broken"]
