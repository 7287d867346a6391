from rto_mcp.review.siblings import beside
from tests.build import call, edit, read, run, say, trace, user


def look(order):
    return call("get_order", {"id": order})


def refund(order, **more):
    return call("refund_order", {"id": order, **more})


def parted(failed, *passed, cwd=""):
    others = [trace(user("Help"), *steps, source=f"passed-{n}.json", cwd=cwd) for n, steps in enumerate(passed)]
    return beside(trace(user("Help"), *failed, cwd=cwd), others)[1]


def test_they_part_at_the_first_change_that_differs_whatever_the_order_of_the_rest():
    sibling = parted(
        [look(2), look(1), look(3), refund(2), refund(1, items=[{"sku": "a", "amount": 90}])],
        [look(1), look(2), refund(1, items=[{"sku": "a", "amount": 9}]), refund(2)],
    )
    assert (sibling.step, sibling.only_there[0].step, sibling.shared) == (5, 3, 1)
    assert sibling.differences == ["items[0].amount: 90 here, 9 there"]


def test_a_change_that_was_never_made_is_named():
    sibling = parted([look(1), say("Sorry.")], [look(1), refund(1)])
    assert sibling.step is None
    assert sibling.parting() == ['The passed run, step 2: refund_order {"id": 1}', "This run did not do that."]


def test_a_change_made_twice_differs_from_one_made_once():
    assert parted([refund(1), refund(1)], [refund(1)]).step == 2


def test_a_call_that_failed_changed_nothing():
    refused = call("refund_order", {"id": 7}, "Error: no such order", success=False)
    sibling = parted([refused, refund(1), refund(2)], [refund(1)])
    assert [move.step for move in sibling.only_here] == [3]


def test_the_wording_of_a_summary_and_arguments_that_are_spelled_out_are_no_difference():
    def hand_over(words):
        return call("transfer_to_human", {"summary": f"The customer {words} and would like to talk to a person now."})

    sibling = parted([refund(1, currency="EUR"), hand_over("is upset")], [refund(1), hand_over("asked"), refund(2)])
    assert (sibling.only_here, [move.step for move in sibling.only_there]) == ([], [3])


def test_with_the_same_changes_the_other_calls_are_compared():
    sibling = parted([look(5), refund(1)], [look(1), refund(1)])
    assert (sibling.same_changes, sibling.step, sibling.differences) == (True, 1, ["id: 5 here, 1 there"])
    assert parted([look(1)], [look(1)]).parting() == ["Both made the same calls, so look at what they said."]


def test_code_parts_at_the_edit_and_not_at_a_scratch_script():
    script = call("Write", {"file_path": "/app/repro.py", "content": "print(1)"})
    sibling = parted(
        [script, run("python repro.py"), edit("/app/tax.py", "x = 1\nrate = 0", "x = 1\nrate = 1")],
        [read("/app/tax.py"), edit("/app/tax.py", "rate = 0", "rate = 2")],
        cwd="/app",
    )
    assert sibling.parting() == [
        "This run, step 3: edit tax.py: + rate = 1 - rate = 0",
        "The passed run, step 2: edit tax.py: + rate = 2 - rate = 0",
    ]


def test_the_most_alike_of_the_passed_runs_is_taken():
    assert parted([refund(1), refund(2)], [refund(3), refund(4)], [refund(1)]).source == "passed-1.json"
    assert beside(trace(refund(1)), []) is None


def test_secrets_are_masked():
    sibling = parted([refund(1, password="hunter2hunter2")], [refund(2, password="swordfish99")])
    assert "hunter2" not in sibling.model_dump_json()
    assert "swordfish" not in sibling.model_dump_json()
