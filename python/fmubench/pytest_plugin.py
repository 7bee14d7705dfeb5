"""The `board` fixture: `pytest --fmubench=/dev/ttyACM0`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from .board import Board, connect, profiles_board
from .errors import Error, HostError, Skip, Unrestored

_BOARD = pytest.StashKey[Board]()
# It is set once the test has a verdict.
_HAS_FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("fmubench")
    group.addoption("--fmubench", metavar="CONNECTION", help="The board of the `board` fixture.")
    group.addoption(
        "--fmubench-options",
        default="",
        metavar="FLAGS",
        help="Flags for `fmubench script`, as in --fmubench-options='--bench bench.ron'.",
    )


@pytest.fixture
def board(request: pytest.FixtureRequest) -> Iterator[Board]:
    """The board. Each test has a report of its own, and the board is restored after it."""
    connection = request.config.getoption("--fmubench")
    if connection is None and profiles_board() is None:
        pytest.fail("name the board with --fmubench=CONNECTION", pytrace=False)
    name = re.sub(r"\W+", "_", request.node.name, flags=re.ASCII)[:60]
    options = shlex.split(request.config.getoption("--fmubench-options"))
    board = request.node.stash[_BOARD] = connect(connection, name=name, options=options)
    yield board
    if _HAS_FAILED not in request.node.stash:
        board.conclude(name, HostError("pytest was stopped in the middle of it"))
    try:
        board.close()
    except Error as error:
        # pytest has shown why the test failed, but must still say if the board is left changed.
        if not request.node.stash.get(_HAS_FAILED, True) or isinstance(error, Unrestored):
            raise


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    """Gives each side the other's verdict."""
    report: pytest.TestReport = (yield).get_result()
    board = item.stash.get(_BOARD, None) or profiles_board()
    if board is None:
        return
    error = call.excinfo.value if call.excinfo else None
    if error is None and call.when != "call":
        return
    failures, board.failures = board.failures, []
    if isinstance(error, Skip):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(error))
    # To pytest an expected failure is a skip, but the board has failed all the same.
    is_expected = hasattr(report, "wasxfail")
    if failures and not report.failed:
        report.outcome = "skipped" if is_expected else "failed"
        report.longrepr = "\n".join(failures)
    elif report.skipped and not is_expected and not isinstance(error, Skip):
        board.untested(item.name, str(error))
    elif isinstance(error, pytest.fail.Exception):
        board.conclude(item.name, AssertionError(str(error)))
    else:
        board.conclude(item.name, error)
    board.failures.clear()
    has_failed = report.failed or (is_expected and report.skipped)
    item.stash[_HAS_FAILED] = has_failed or item.stash.get(_HAS_FAILED, False)
