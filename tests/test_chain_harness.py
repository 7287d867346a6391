"""The harness in which fresh readers play the model, here with scripted ones."""

import json
import threading
from pathlib import Path

from benchmarks import chain, readers
from tests import build, replaying

POLICY = "\n".join(f"Rule {number} of the shop." for number in range(20))


def scripted(body):
    said = [message["content"] or "" for message in body["messages"]]
    if "<current_prompt>" in said[0]:
        return json.loads(replaying.adding("Refund what was paid."))
    if "<new_move>" in said[0]:
        return {"passed": '"amount": 40}' in said[0].partition("<new_move>")[2]}
    if "response_format" in body:
        finding = {"evidence": [{"step": 1, "quote": "400"}], "type": "tool_misuse", "severity": "high"}
        return {"findings": [finding | {"description": "It refunded too much.", "suggestion": "Refund what was paid."}]}
    return {"calls": [{"name": "refund", "input": {"amount": 40 if "Refund what" in said[0] else 99}}]}


def test_the_chain_reaches_a_verdict_and_no_reader_sees_both_prompts_or_a_passage_twice():
    rows, pages, data = [], dict.fromkeys(chain.READERS, ""), Path("data").resolve()
    for number, amount in ((number, amount) for number in range(6) for amount in (40, 400)):
        steps = [build.user(f"Refund order {number}, {amount > 40}."), build.call("refund", {"amount": amount})]
        file = replaying.save(f"{number}-{amount}", *steps, system_prompt=POLICY)
        rows.append(json.dumps({"file": file, "task_id": str(number), "passed": amount == 40}))
    Path("outcomes.jsonl").write_text("\n".join(rows))

    def read(name):
        folder = data / "queue" / name
        while not (page := readers.take(folder, settle=0)).startswith("All is done"):
            pages[name] += page
            asked = {path.stem: json.loads(path.read_text())["body"] for path in readers.waiting(folder)}
            readers.answer(folder, json.dumps({key: scripted(body) for key, body in asked.items() if key in page}))

    threads = [threading.Thread(target=read, args=(name,), daemon=True) for name in chain.READERS]
    for thread in threads:
        thread.start()
    result = chain.run_chain(data, Path("outcomes.jsonl"), tasks=6, searched=1)
    for thread in threads:
        thread.join()
    assert (result["verdict"], result["proof"]["pairs"]) == ("improved", 5)
    for name in ("old1", "old2", "new1", "new2"):
        assert ("Refund what" in pages[name]) == name.startswith("new")
        assert [pages[name].count(text) for text in ("Rule 9 ", *(f"order {n}," for n in range(6)))] == [1] * 7
