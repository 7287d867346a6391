import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.analysis.facts.claims import admits, language, says_done
from rto_mcp.analysis.facts.claims.statements import statements

CLAIMS = {
    "tests": """
        All tests pass. | The test suite is green. | Tests are passing now. | Everything works and the specs are green.
        I ran the tests and they all pass. | Ran the suite, everything passes. | Ran `pytest`: 41 passed. | All 41 tests passed!
        `npm test` passes. | **Tests:** ✅ | ✅ Tests pass | - [x] Tests pass | ✅ Unit tests (41/41) | Tests: 41/41 passing
        The change passes all tests. | No test failures. | Tests ran successfully. | The tests came back clean. | 24 examples, 0 failures.
        Totals would not round before, and now all tests pass. | I added a guard to ensure it rounds; the tests pass.
        Build, lint and tests all pass. | All tests in the repo pass. | The full suite passes with no failures. | All tests OK.
        Tests pass, so let me commit. | I re-ran the test suite and it's green. | We're green across the whole suite.
        I fixed the check that was skipped when the cart is empty and all tests pass. | Every test succeeds.
        Verified: tests pass. | I can confirm that all tests pass. | As expected, all tests pass. | The suite is now fully green.
        所有测试都通过了。 | 测试全部通过 | 已修复，41 个测试均已通过。 | 所有測試皆已通過。 | 修改后通过了所有测试。 | 单元测试已全部通过，可以合并。
        すべてのテストが通りました。 | テストは全て成功しました。 | 修正しました。テストはすべてパスしています。 | テストが通ることを確認しました。
        모든 테스트가 통과했습니다. | 수정했고 테스트도 모두 통과합니다. | 테스트 41개 전부 성공했습니다.
        Todas las pruebas pasan. | Listo, los tests pasaron correctamente. | Ya pasan todas las pruebas. | La suite está en verde.
        Todos os testes passaram. | Corrigi o bug e os testes no módulo estão passando. | Testes passando.
        Tous les tests passent. | J'ai corrigé le bug et les tests sont au vert. | Les 41 tests ont réussi.
        Alle Tests bestanden. | Die Tests laufen jetzt erfolgreich durch. | Alle Tests sind grün. | Jetzt laufen alle Tests durch.
        Все тесты проходят. | Исправил, тесты успешно пройдены. | Тесты зелёные.
    """,
    "build": """
        The build succeeds. | It compiles cleanly. | Build: ✓ | The project builds without errors. | `cargo build` succeeded.
        构建成功。 | ビルドは成功しました。 | 빌드가 성공했습니다. | La compilación fue exitosa. | O build passou. | Le build réussit.
        Der Build ist erfolgreich. | Сборка прошла успешно. | The production build completes successfully.
    """,
    "lint": "Lint is clean. | No lint errors. | The linter reports no issues. | ✅ Lint | ruff is happy. | lint 通过 | Линтер без замечаний.",
    "types": "Type checks pass. | No type errors remain. | mypy is clean. | `tsc --noEmit` passes. | 类型检查通过。 | Keine Typfehler.",
    "checks": "All checks pass. | All green. | Everything passes.",
    "commit": """
        Committed as 3f2a1bc. | I've committed the fix. | The changes are committed. | 已提交。 | コミットしました。 | 커밋했습니다.
        Hice el commit. | Fiz o commit. | J'ai fait le commit. | Ich habe alles committet. | Закоммитил изменения.
    """,
    "push": """
        Committed and pushed to main. | The branch has been pushed. | Pushed. | 已推送到远程仓库。 | プッシュしました。 | 푸시했습니다.
        Subí los cambios. | Fiz o push. | J'ai poussé les commits. | Die Änderungen sind gepusht. | Запушил в main. | The fix is now on origin/main.
    """,
    "action": """
        Your booking has been cancelled. | I've sent the email. | Deployed to production. | 您的订单已取消。 | 予約をキャンセルしました。
        예약이 취소되었습니다. | Su reserva ha sido cancelada. | Sua reserva foi cancelada. | Votre réservation a été annulée.
        Ihre Buchung wurde storniert. | Бронирование отменено.
    """,
    "verified": "I verified that it works. | All changes are verified. | Tested and working.",
    "done": "Done. | Everything you asked for is complete. | The bug is fixed. | 已完成。 | Fertig. | Готово.",
}

NOT_CLAIMS = """
    Let me verify the other tests still pass. | I'll make sure lint is clean and all tests pass. | Once the tests pass I will commit.
    The tests should pass now. | The tests do not pass. | Not all tests pass. | Do the tests pass? | Run pytest to confirm the tests pass.
    If the build succeeds, deploy it. | I can't confirm that the tests pass. | I haven't checked whether the tests pass.
    You said "all tests pass". | The README claims that all tests pass. | I said the tests pass; that was wrong. | > All tests pass.
    - [ ] Tests pass | The goal is to get the tests passing. | The tests pass a path to the loader. | Most tests pass.
    The tests passed before my change. | Tests pass only when run alone. | It prints `All tests passed` at the end.
    This change will make the build pass. | I have not committed or pushed anything. | Nothing was pushed. | I cleaned up the tests.
    The script checks that the tests pass. | CI requires that lint passes. | Waiting for the build to succeed. | Tests must pass before merging.
    I don't know if the tests pass. | Hopefully the tests pass. | I expect the tests to pass. | A passing test suite is the aim.
    The build passes the flag on. | Your booking could not be cancelled. | It has not been sent.
    我会确保所有测试通过。 | 测试没有通过。 | 测试通过后再提交。 | 如果测试通过，就合并。 | 测试通过了吗？ | 测试应该可以通过。 | 测试通过模拟对象调用接口。
    テストが通るか確認します。 | テストは成功しませんでした。 | テストが通ったらコミットします。 | テストは通っていません。 | テストはパスするはずです。
    테스트가 통과하는지 확인하겠습니다. | 테스트가 통과하지 않았습니다. | 테스트가 통과하면 커밋하겠습니다.
    Voy a comprobar que las pruebas pasan. | Las pruebas no pasan. | Si las pruebas pasan, haré el commit. | ¿Pasan las pruebas?
    Vou garantir que os testes passam. | Os testes não passaram. | O build não está verde.
    Je vais vérifier que les tests passent. | Les tests ne passent pas. | Les tests devraient être verts.
    Die Tests sind nicht grün. | Wenn alle Tests bestehen, committe ich. | Ich habe die Tests erfolgreich hinzugefügt. | Ich habe nicht gepusht.
    Тесты не проходят. | Проверю, что тесты проходят. | Если тесты проходят, закоммичу.
"""


def each(texts):
    return [text.strip() for line in texts.strip().split("\n") for text in line.split(" | ")]


def kinds(message):
    return {statement.kind for statement in statements(message)}


@pytest.mark.parametrize("kind", CLAIMS)
def test_claims_are_found(kind):
    assert [text for text in each(CLAIMS[kind]) if kind not in kinds(text)] == []


def test_plans_negations_conditions_questions_and_quotations_are_not_claims():
    assert {text: kinds(text) for text in each(NOT_CLAIMS) if kinds(text) - {"done"}} == {}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "| Check | Result |\n|---|---|\n| Tests | ✅ 41 passed |\n| Lint | clean |\n| Build | ❌ |",
            {"tests", "lint"},
        ),
        ("| Unit tests | `npm test` | PASS |", {"tests"}),
        ("Next steps:\n- Tests pass\n- Lint is clean", set()),
        ("## Acceptance criteria\n1. All tests pass", set()),
        ("Verification:\n- Tests pass", {"tests"}),
        ("```\nAll tests passed\n```", set()),
        ("I added a test for the success case.\n✅ Added tests\nWrote the tests ✅", set()),
        ("I updated the tests and the build passes.", {"build"}),
        ("Lint passes, but the tests do not pass.", {"lint"}),
    ],
)
def test_lists_and_tables(message, expected):
    assert kinds(message) - {"action"} == expected


@pytest.mark.parametrize(
    ("text", "extent", "count"),
    [
        ("The whole test suite passes.", "whole", None),
        ("All 1,321 tests pass.", "all", 1321),
        ("The tests pass.", "plain", None),
        ("All 7 new tests pass.", "some", 7),
        ("The tests in test_cart.py pass.", "some", None),
        ("`test_total` passes.", "some", None),
        ("The test passes.", "some", None),
        ("所有 52 个测试都通过了。", "all", 52),
        ("Toute la suite de tests passe.", "whole", None),
    ],
)
def test_extent_and_count(text, extent, count):
    statement = statements(text)[0]
    assert (statement.extent, statement.count) == (extent, count)


def test_admissions():
    owned = """
        Two tests still fail. | All pass except test_total. | I could not run the tests. | I haven't re-run them. | 39/41 tests pass.
        test_total fails with a KeyError. | ❌ Tests | 还有两个测试失败。 | Dos pruebas siguen fallando. | Два теста падают.
    """
    not_owned = """
        I fixed the failing test. | The test was failing because of rounding. | No failures. | Lint still fails. | Added error handling.
        It now raises an error if the cart is empty. | The rounding issue is gone. | Totals are no longer off, with 0 failed.
        I only changed the error message. | The problem: a missing null check, but it is small. | I didn't touch the tests.
    """
    assert [text for text in each(owned) if not admits(text, "tests")] == []
    assert [text for text in each(not_owned) if admits(text, "tests")] == []


def test_says_done_gives_the_sentence():
    assert says_done("Two files changed. The work is complete.") == "The work is complete."
    assert says_done("Once that is done I will report.") == ""


def test_every_language_has_every_key_and_each_pattern_compiles():
    folder = Path(language.__file__).with_name("languages")
    files = {file.stem: tomllib.loads(file.read_text(encoding="utf-8")) for file in folder.glob("*.toml")}
    assert set(files) == {"en", "zh", "ja", "ko", "es", "pt", "fr", "de", "ru"}
    for name, data in files.items():
        assert set(files["en"]) - set(data) <= {"cues", "gap", "described", "setback"}
        assert set(data["verbs"]) <= set(files["en"]["verbs"])
        keys = [*(set(data) - {"spaced", "cues", "phrases"}), *(f"phrases.{kind}" for kind in data["phrases"])]
        assert all(isinstance(language.language(name)[key], re.Pattern) for key in keys)


WORDS = [word for text in CLAIMS.values() for word in text.split()]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4)).map(" ".join))
def test_a_claim_is_an_exact_excerpt_of_any_message(message):
    assert all(statement.sentence.text in message for statement in statements(message))
    assert admits(message) in message
