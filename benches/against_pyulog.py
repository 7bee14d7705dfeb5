#!/usr/bin/env python3
"""Compares `fmubench log` with pyulog: their figures for some logs, and their speed on a large one.

Needs pyulog, and Linux. docs/performance.md has the method.
"""

from __future__ import annotations

import argparse
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from pyulog import ULog

LARGE_BYTES = 100_000_000
HEADER_BYTES = 16
RUNS = 3


def compare(fmubench: Path, log: Path) -> bool:
    printed = subprocess.run([fmubench, "log", log], capture_output=True, text=True).stdout
    theirs = ULog(str(log))
    wanted = {
        r"Duration\W+([\d.]+)": f"{(theirs.last_timestamp - theirs.start_timestamp) / 1e6:.3f}",
        r"Git hash\W+(\w+)": theirs.msg_info_dict["ver_sw"],
        r"Dropouts\W+(\d+)": len(theirs.dropouts),
        r"(\d+) topic instances": len(theirs.data_list),
        r"(\d+) data messages": sum(len(topic.data["timestamp"]) for topic in theirs.data_list),
        r"(\d+) parameters": len(theirs.initial_parameters),
        r"(\d+) text messages": len(theirs.logged_messages),
    }
    differences = [
        f"{pattern} is not {value}"
        for pattern, value in wanted.items()
        if re.findall(pattern, printed)[:1] != [str(value)]
    ]
    print(f"{log.name}: {'; '.join(differences) or 'agrees'}")
    return not differences


def enlarge(log: Path, large: Path) -> None:
    """Repeats the log's data messages after its last whole message."""
    whole, data, at = log.read_bytes(), bytearray(), HEADER_BYTES
    while at + 3 <= len(whole):
        size, kind = struct.unpack_from("<Hc", whole, at)
        if at + 3 + size > len(whole):
            break
        if kind == b"D":
            data += whole[at : at + 3 + size]
        at += 3 + size
    with large.open("wb") as file:
        file.write(whole[:at])
        while file.tell() < LARGE_BYTES:
            file.write(data)


def cost(command: Sequence[str | Path]) -> tuple[float, float]:
    """Seconds, and the most memory in MB. GNU time starts it, so that ours is not counted."""
    started = time.monotonic()
    timed = ["/usr/bin/time", "--format=%M", *command]
    ran = subprocess.run(timed, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.monotonic() - started, int(ran.stderr.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fmubench", type=Path, help="a release build of the program")
    parser.add_argument("logs", type=Path, nargs="+", help="the first is also made into 100 MB")
    options = parser.parse_args()
    agreed = [compare(options.fmubench, log) for log in options.logs]
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.ulg")
        enlarge(options.logs[0], large)
        load = [sys.executable, "-c", "import pyulog, sys; pyulog.ULog(sys.argv[1])", large]
        for name, command in [("fmubench", [options.fmubench, "log", large]), ("pyulog", load)]:
            seconds, megabytes = zip(*(cost(command) for _ in range(RUNS)))
            print(f"{name}: {statistics.median(seconds):.2f} s, {max(megabytes):.0f} MB")
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
