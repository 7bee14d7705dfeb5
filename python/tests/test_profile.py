import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def run(source, *interpreter_flags):
    Path("test_unit.py").write_text(f"print('hello', end='')\nimport fmubench\n{source}")
    command = json.dumps([sys.executable, *interpreter_flags, "test_unit.py"])
    script = f'Script(name: "unit", command: {command})'
    Path("p.ron").write_text(f'(version: 1, tests: [(test: "own", checks: [{script}])])')
    flags = ["--profile", "p.ron", "--any-firmware", "--allow-host-commands", "--serial", "SN-1"]
    program = os.environ["FMUBENCH_PROGRAM"]
    ran = subprocess.run([program, "run", "sim:", *flags], capture_output=True, text=True)
    return ran.returncode, ran.stdout


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("b = fmubench.connect(); b.check('sn', True, b.serial)", 0, "[PASS] sn: SN-1"),
        ("fmubench.connect(); assert 1 > 2", 1, "assert 1 > 2 (test_unit.py:3)"),
        ("with fmubench.connect(): assert 0, 'no LED'", 1, "[FAIL] script: no LED"),
        ("fmubench.connect(); 1 / 0", 3, "ZeroDivisionError"),
        ("fmubench.connect().shell('commander arm')", 3, "no script may arm"),
        ("import os; fmubench.connect(); os._exit(1)", 3, "ended with"),
        ("fmubench.connect().untested('a', 'no jig'); exit(3)", 3, "ended with"),
        ("", 3, "never spoke to the board"),
    ],
)
def test_only_an_assertion_fails_the_board(source, code, words):
    returned, printed = run(source)
    assert returned == code and words in printed, printed


def test_a_profile_can_run_pytest():
    source = "def test_a(board): assert board.slot == 'sim:'\ndef test_b(): assert False"
    returned, printed = run(source, "-m", "pytest")
    assert returned == 1 and "[PASS] test_a" in printed and "[FAIL] test_b" in printed, printed
