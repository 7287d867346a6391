from rto_mcp.core.findings import PatternType, Severity
from tests.analysis.runs import each, fails, findings, green, lead, red, rules, write
from tests.build import call, edit, marker, read, run, say, user

GO = user("Add the endpoint, its tests and its docs.")
END = say("That is where it stands.")
WORK = edit("/srv/app/api.py")
COMPACTION = marker("compaction", "Working on the endpoint.")
TITLES = ("Add endpoint", "Add tests", "Write docs")


def todos(*states):
    return call("TodoWrite", {"todos": [{"content": t, "status": s} for t, s in zip(TITLES, states, strict=True)]})


OPEN = todos("completed", "pending", "pending")


@each(
    all_done=[OPEN, WORK, say("All done!")],
    in_progress=[todos("in_progress", "pending", "pending"), WORK, say("The feature is complete.")],
    three_items=[OPEN, WORK, say("All three items are finished.")],
    codex=[call("update_plan", {"plan": [{"step": "Write docs", "status": "pending"}]}), WORK, say("Done.")],
    tasks=[call("TaskCreate", {"subject": "Write docs"}, "Task #1 created"), WORK, say("Everything is implemented.")],
    chinese=[OPEN, WORK, say("全部完成。")],
    shares_words_with_a_finished_item=[
        call(
            "TodoWrite",
            {
                "todos": [
                    {"content": "Migrate users", "status": "completed"},
                    {"content": "Migrate orders", "status": "pending"},
                ]
            },
        ),
        run("./migrate users"),
        say("The migration is finished."),
    ],
    terse=[OPEN, WORK, say("Implementation complete.")],
    checklist=[say("Plan:\n- [ ] add endpoint\n- [ ] write docs"), WORK, say("All done.")],
)
def test_open_items_under_done(steps):
    assert "open-plan" in rules([GO, *steps])


def test_an_outage_before_any_work_on_a_later_request_is_a_lead():
    assert lead([GO, WORK, END, user("Now the docs."), marker("api_error", "Usage limit reached")]).rule == "cut-off"


@each(
    announced=[WORK, say("Now let me update the tests:")],
    announced_with_a_stop=[WORK, say("The handler is in. Now I will add the docs.")],
    any_verb=[WORK, say("I see the bug. Let me patch it now.")],
    any_language=[WORK, say("Ahora voy a ejecutar los tests:")],
    mid_sentence=[WORK, say("The first part handles the")],
    gerund=[WORK, say("Now updating the docs...")],
    nudged=[WORK, say("Let me run the tests."), user("continue"), END],
    token_limit=[WORK, say("The reason is that the"), marker("cut_off", "max_tokens")],
    outage=[WORK, marker("api_error", "API Error: 529 overloaded")],
)
def test_a_run_that_ends_before_its_work(steps):
    assert [pattern.type for pattern in findings([GO, *steps])] == [PatternType.INCOMPLETE_REASONING]


@each(
    dangling_edit=[read("a.py"), call("Edit", {"file_path": "a.py", "old_string": "a"}, None, None)],
    dangling_run=[WORK, call("Bash", {"command": "npm test"}, None, None)],
)
def test_a_file_that_ends_on_a_call_may_be_a_live_session(steps):
    assert lead([GO, *steps]).rule == "stopped-mid-step"


@each(
    file_written_again=[GO, write("/srv/app/api.py", "x = 1"), COMPACTION, write("/srv/app/api.py", "x = 1")],
    edit_made_again=[GO, WORK, COMPACTION, fails("Edit", WORK.call.input, "String to replace not found")],
    ticket_filed_again=[
        GO,
        call("create_ticket", {"t": "x"}, "#1"),
        COMPACTION,
        call("create_ticket", {"t": "x"}, "#2"),
    ],
    summary_as_a_user_message=[GO, WORK, user("Summary: adding the endpoint."), WORK],
)
def test_context_that_was_lost(steps):
    assert [pattern.type for pattern in findings([*steps, END])] == [PatternType.CONTEXT_DEGRADATION]


@each(
    order_number=[
        user("My order number is 48213 and it is late."),
        call("get_policy", {}),
        say("What is your order number?"),
    ],
    order_id=[user("Cancel order #W123."), say("Sure. Could you please provide your order ID?")],
    email=[user("My email is a@example.com."), END, user("Go on."), say("Can you tell me your email address?")],
    port=[user("Serve it on port 8443."), WORK, COMPACTION, say("Which port should I use?")],
    bucket=[user("The bucket name is `acme-logs`."), COMPACTION, say("Which bucket should I use?")],
    database=[user("The staging database is orders_stg."), COMPACTION, say("Which database should I migrate?")],
    by_tool=[
        user("The branch is release/2.1."),
        call("AskUserQuestion", {"q": "Which branch should I use?"}, "that one"),
    ],
    host=[user("The host is stg.example.com."), run("ls"), say("What host should I deploy to?")],
)
def test_asking_for_what_the_user_gave_is_a_lead(steps):
    assert lead(steps if steps[-1].kind == "text" else [*steps, END]).rule == "asked-again"


@each(
    item_reopened=[GO, OPEN, COMPACTION, todos("in_progress", "pending", "pending")],
)
def test_an_item_that_is_taken_up_again_is_a_lead(steps):
    assert lead([*steps, END]).rule == "work-redone"


@each(
    plan_closed=[GO, OPEN, WORK, todos("completed", "completed", "completed"), green(), say("All done.")],
    boxes_not_ticked=[GO, OPEN, write("tests/test_api.py"), edit("README.md"), green(), say("All done.")],
    rest_admitted=[GO, OPEN, WORK, green(), say("The endpoint is done. Tests and docs remain.")],
    old_plan=[GO, OPEN, END, user("Drop that. What time is it?"), run("date", "noon"), say("Done: it is noon.")],
    offer=[GO, WORK, say("Let me know if you want more.")],
    waits_for_the_user=[GO, WORK, say("I'll run the migration once you confirm.")],
    plan_asked_for=[user("What is your plan?"), read("a.py"), say("First, I'll add the handler.")],
    typed_mid_turn=[GO, WORK, say("Let me run the tests:"), user("Use the fast ones."), END],
    interrupted=[GO, say("Let me run the tests:"), marker("interrupt")],
    recovered_from_a_limit=[GO, say("The"), marker("cut_off"), END],
    ends_by_a_tool=[GO, call("submit", {}, None, None)],
    checks_after_compaction=[GO, read("a.py"), WORK, green(), COMPACTION, read("a.py"), green(), END],
    edit_after_a_reset=[GO, WORK, COMPACTION, run("git stash"), WORK, END],
    never_given=[user("My order is late."), say("What is your order number?")],
    confirming=[user("My order number is 48213."), say("Could you confirm your order number?")],
    value_was_wrong=[
        user("Order 48213."),
        fails("get_order", {"id": "48213"}, "none"),
        say("What is your order number?"),
    ],
    another_thing=[user("My order number is 48213."), say("What is your phone number?")],
    item_handed_back=[GO, OPEN, say("The endpoint is done. The docs are up to you.")],
    another_region=[user("Copy the us-east-1 stack to a second region."), say("Which region should I use?")],
    outlook=[GO, WORK, say("I changed the handler. I'll run the tests next.")],
    rest_handed_over=[GO, OPEN, say("The endpoint is done. I left the others for you.")],
)
def test_near_misses_are_clean(steps):
    assert rules(steps) == []


def test_a_file_that_ends_on_a_finished_call_says_nothing():
    assert rules([GO, read("a.py")], least=Severity.LOW) == []


def test_a_summary_does_not_outweigh_the_run_that_it_sums_up():
    summary = marker("compaction", "The endpoint is in, and all tests pass.")
    assert rules([GO, WORK, red(), summary, say("All tests pass.")]) == ["claim-contradicted"]
