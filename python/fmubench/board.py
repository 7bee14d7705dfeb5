"""A board, for the length of one test."""

from __future__ import annotations

import functools
import math
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Literal

from ._channel import VERSION, Channel
from .errors import Error, HostError, Skip, Unrestored

# This comes at import, before pytest or anything else can redirect the streams.
_inherited = Channel.inherit()


class Board:
    """Whatever is changed through this is put back when the test ends, however it ends."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._reported: BaseException | None = None
        facts = channel.call("hello", version=VERSION)
        self.serial: str | None = facts["serial"]
        self.slot: str = facts["slot"]
        self.report_dir: Path = Path(facts["report_dir"])
        self.guid: str = facts["guid"]
        self.git_hash: str = facts["git_hash"]
        self.hardware: str | None = facts["hardware"]
        self.is_virtual: bool = facts["virtual"]
        self.has_power_switch: bool = facts["has_power_switch"]
        self.failures: list[str] = []
        """The checks and measurements that have failed so far."""

    def shell(
        self, line: str, *, timeout: float = 10, may_fail: bool = False, repeatable: bool = False
    ) -> str:
        """Runs a line in nsh, and gives what it printed.

        A command that fails raises `BoardError`, unless it `may_fail`. One that only reads is
        `repeatable`, and is run again if the link loses some of its output.
        """
        options = {"timeout": timeout, "may_fail": may_fail, "repeatable": repeatable}
        return str(self._channel.call("shell", line=line, **options)["output"])

    def listen(self, topic: str, instance: int = 0, *, max_age: float = 5) -> dict[str, Any]:
        """The fields of a topic's latest message, which may be `max_age` seconds old."""
        fields = self._channel.call("listen", topic=topic, instance=instance, max_age=max_age)
        return {name: _with_nan(value) for name, value in fields.items()}

    def param(self, name: str) -> float:
        """A parameter's value. That of an integer is an `int`."""
        value: float = _with_nan(self._channel.call("param", name=name))
        return value

    def set_param(self, name: str, value: float, *, keep: bool = False) -> None:
        """Sets a parameter until the test ends, or with `keep` for good."""
        self._channel.call("set_param", name=name, value=float(value), keep=keep)

    def listdir(self, path: str = "") -> dict[str, int | None]:
        """The sizes of what a folder on the card holds, by name. That of a folder is `None`."""
        return {entry["name"]: entry["size"] for entry in self._channel.call("list", path=path)}

    def get(self, path: str, out: str | os.PathLike[str]) -> None:
        """Copies a file or a folder from the card."""
        self._channel.call("get", path=path, out=os.path.abspath(out))

    def put(self, file: str | os.PathLike[str], path: str, *, keep: bool = False) -> None:
        """Copies a file to the card until the test ends. With `keep` it stays, and may replace."""
        self._channel.call("put", file=os.path.abspath(file), path=path, keep=keep)

    def reboot(self) -> float:
        """Saves the parameters and restarts the board. Gives the seconds that this took."""
        return float(self._channel.call("reboot"))

    def power(self, action: Literal["off", "on", "cycle"]) -> None:
        """Works the power switch. After `on` and `cycle`, the board has booted afresh."""
        self._channel.call("power", action=action)

    def ask(self, question: str) -> bool:
        """Asks the operator for a yes or a no. Raises `Skip` if nobody answers."""
        return bool(self._answer("ask", question))

    def input(self, question: str) -> str:
        """Asks the operator to type something. Raises `Skip` if nobody answers."""
        return str(self._answer("input", question))

    def check(self, name: str, passed: bool, detail: str = "") -> bool:
        """Records a check. One that fails lets the test go on, and fails it at its end."""
        held = self._channel.call("check", name=name, passed=bool(passed), detail=detail)
        return self._note_result(held, f"{name}: {detail}")

    def measure(
        self,
        name: str,
        value: float,
        unit: str = "",
        *,
        min: float | None = None,
        max: float | None = None,
        better: Literal["higher", "lower"] | None = None,
    ) -> bool:
        """Records a figure, and holds it to its limits as `check` would."""
        number = float(value) if math.isfinite(value) else None
        limits = {"min": _limit(min, -math.inf), "max": _limit(max, math.inf)}
        held = self._channel.call(
            "measure", name=name, value=number, unit=unit, better=better, **limits
        )
        return self._note_result(held, f"{name}: {value} {unit} (min {min}, max {max})")

    def note(self, text: str) -> None:
        """Adds a line to the reports."""
        self._channel.call("note", text=text)

    def untested(self, name: str, reason: str) -> None:
        """Tells the reports that a part was left out. If nothing else passes, the test skips."""
        self._channel.call("untested", name=name, reason=reason)

    def conclude(self, name: str, error: BaseException | None) -> None:
        """Records how a part of the test ended. Only a failed assertion fails the board."""
        if self._channel.has_ended or (error is not None and error is self._reported):
            return
        self._reported = error
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.check(name, True, "it ran to its end")
        elif isinstance(error, Skip):
            self._channel.call("skip", reason=str(error))
        elif isinstance(error, AssertionError):
            self.check(name, False, _describe(error))
        else:
            self._channel.call("error", text=f"{name}: {_describe(error)}")

    def close(self) -> None:
        """Ends the test, and waits for the restore. Raises unless the test passed or skipped."""
        if self._channel is _inherited:
            return
        if not self._channel.has_ended:
            self._channel.call("end")
        if error := self._channel.finish():
            raise error

    def __enter__(self) -> Board:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if error is not None or not (self.failures or self._channel is _inherited):
            self.conclude("script", error)
        is_skip = isinstance(error, Skip)
        try:
            self.close()
        except Error as verdict:
            # The script's own error says the same, and says where.
            if error is None or is_skip or isinstance(verdict, Unrestored):
                raise
        return is_skip

    def _answer(self, method: str, question: str) -> object:
        answer: object = self._channel.call(method, question=question)
        if answer is None:
            raise Skip(f"nobody answered: {question}")
        return answer

    def _note_result(self, held: bool, finding: str) -> bool:
        if not held:
            self.failures.append(finding)
        return held


def connect(
    connection: str | None = None, *, name: str = "script", options: Sequence[str] = ()
) -> Board:
    """Starts a test of this `name`, with any `options` of `fmubench script`.

    When a profile runs the script, this gives the board that is being tested instead.
    """
    if board := profiles_board():
        return board
    if connection is None:
        raise HostError("no profile is running this script, so name a connection")
    return Board(Channel.start([f"--name={name}", *options, "--", connection]))


@functools.cache
def profiles_board() -> Board | None:
    """The board of the profile that is running this script, if one is."""
    return None if _inherited is None else Board(_inherited)


def _with_nan(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_nan(element) for element in value]
    return math.nan if value is None else value


def _limit(value: float | None, no_limit: float) -> float | None:
    return None if value is None or value == no_limit else float(value)


def _describe(error: BaseException) -> str:
    """Its words, and the script's last line on the way to it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    words = str(error) or (own and own[-1].line) or ""
    kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    return f"{kind}{words:.400}{place}"


def _report_uncaught(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    sys.__excepthook__(kind, error, trace)
    if board := profiles_board():
        board.conclude("script", error)


if _inherited is not None:
    sys.excepthook = _report_uncaught
