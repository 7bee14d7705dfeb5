import json
from pathlib import Path

TESTS = """
import pytest

def test_good(board): board.measure("volts", 5.0, min=4.5)
def test_limit(board): board.measure("volts", 3.0, min=4.5)
def test_assertion(board): assert board.param("MC_ROLL_P") == -1
def test_bug(board): {}["key"]
def test_skip(board): pytest.skip("not today")
def test_unanswered(board): board.ask("Green?")
@pytest.mark.xfail
def test_expected(board): board.check("first", True); board.shell("no_such_command")
@pytest.mark.xfail
def test_expected_limit(board): board.check("first", False)
def test_stopped(board): board.check("first", True); raise KeyboardInterrupt
"""


def test_pytest_and_the_reports_agree(pytester):
    pytester.makepyfile(TESTS)
    ran = pytester.runpytest_subprocess("--fmubench=sim:")
    ran.assert_outcomes(passed=1, failed=3, skipped=2, xfailed=2)
    runs = [json.loads(path.read_text()) for path in Path().glob("bench_reports/*/results.json")]
    assert {run["tests"][0]["test"]: run["exit"] for run in runs} == {
        "test_good": "passed",
        "test_limit": "failed",
        "test_assertion": "failed",
        "test_bug": "error",
        "test_skip": "skipped",
        "test_unanswered": "skipped",
        "test_expected": "failed",
        "test_expected_limit": "failed",
        "test_stopped": "error",
    }


def test_without_a_board_nothing_passes(pytester):
    pytester.makepyfile(TESTS)
    pytester.runpytest_subprocess("-k", "good").assert_outcomes(errors=1)
