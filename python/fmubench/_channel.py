"""The lines of JSON between this package and the program."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from typing import IO, Any

from .errors import BoardError, Error, HostError, Refused, Unrestored

VERSION = 1
PASSED, FAILED, SKIPPED = 0, 1, 75
_ERRORS: dict[str, type[Error]] = {"board": BoardError, "refused": Refused}


class Channel:
    """No read here has a deadline: the program has one for every request, and always answers."""

    def __init__(
        self, reader: IO[bytes], writer: IO[bytes], program: subprocess.Popen[bytes] | None = None
    ) -> None:
        self._reader, self._writer, self._program = reader, writer, program
        self._last_id = 0
        self._ending: dict[str, Any] = {}
        self.has_ended = False

    @classmethod
    def start(cls, arguments: Sequence[str]) -> Channel:
        attended = ["--attended"] if sys.stdin is not None and sys.stdin.isatty() else []
        # In a session of its own, it outlives whatever kills the script, and restores the board.
        program = subprocess.Popen(
            [_find_program(), "script", *attended, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert program.stdout is not None and program.stdin is not None
        return cls(program.stdout, program.stdin, program)

    @classmethod
    def inherit(cls) -> Channel | None:
        """Takes standard input and output, if a profile has started us. Prints go to stderr."""
        if os.environ.pop("FMUBENCH_SCRIPT", None) is None:
            return None
        channel = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        # What was printed before may lack the end of its line.
        channel._write("")
        return channel

    def call(self, method: str, **params: object) -> Any:
        self._last_id += 1
        self._write(_request(method, params, id=self._last_id))
        while message := self._read():
            # A reply to an earlier request is one that an interrupt cut us off from.
            if message.get("id") != self._last_id:
                continue
            if error := message.get("error"):
                raise _ERRORS.get(error["data"]["kind"], HostError)(error["message"])
            return message["result"]
        raise self.finish() or HostError("the test has ended")

    def finish(self) -> Error | None:
        """Waits until the board is restored, and gives what went wrong in the whole test."""
        self.has_ended = True
        if self._program is None:
            return None
        with contextlib.suppress(OSError):
            self._writer.close()
        while self._read():
            pass
        code = self._program.wait()
        self._reader.close()
        if remaining := self._ending.get("unrestored"):
            return Unrestored(f"still to be put back: {', '.join(remaining)}")
        if code in (PASSED, SKIPPED):
            return None
        reason = self._ending.get("reason") or f"fmubench ended with status {code}, and said why"
        return BoardError(reason) if code == FAILED else HostError(reason)

    def _write(self, line: str) -> None:
        # If the program has gone, what it said last tells why.
        with contextlib.suppress(OSError, ValueError):
            self._writer.write(line.encode(errors="replace") + b"\n")
            self._writer.flush()

    def _read(self) -> dict[str, Any] | None:
        line = b"" if self._reader.closed else self._reader.readline()
        if not line:
            return None
        message: dict[str, Any] = json.loads(line)
        if message.get("method") == "finished":
            self._ending = message["params"]
        elif message.get("method") == "prompt" and not self.has_ended:
            self._write(_request("answer", {"text": _typed(message["params"]["text"])}))
        return message


def _request(method: str, params: dict[str, object], **more: int) -> str:
    message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
    return json.dumps(message, allow_nan=False, ensure_ascii=False)


def _typed(prompt: str) -> str | None:
    try:
        return input(prompt)
    except EOFError:
        return None


def _find_program() -> str:
    """The one that was installed with this package, even if its environment is not active."""
    found = (
        os.environ.get("FMUBENCH_PROGRAM")
        or shutil.which("fmubench", path=sysconfig.get_path("scripts"))
        or shutil.which("fmubench")
    )
    if found is None:
        raise HostError("the program `fmubench` is not on PATH; FMUBENCH_PROGRAM can name it")
    return found
