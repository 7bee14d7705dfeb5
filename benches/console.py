#!/usr/bin/env python3
"""Measures the console on a board: its cost while idle, and a key's delay while it is busy.

Linux only. docs/performance.md has the method.
"""

from __future__ import annotations

import argparse
import os
import pty
import random
import re
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

IDLE_S = 30
PRESSING_S = 12
LOG_S = 50
DOWN, ESCAPE = b"\x1b[B", b"\x1b"
# The last cell of the dialog that `?` opens and closes.
DIALOG_CORNER = "┛".encode()


def read(terminal: int, seconds: float, until: bytes | None = None) -> None:
    """Reads for that long, or up to some text, which must then come in time."""
    deadline, seen = time.monotonic() + seconds, b""
    while (left := deadline - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            seen += os.read(terminal, 1 << 16)
        if until and until in seen:
            return
    if until:
        sys.exit(f"the screen never showed {until.decode()}")


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle_cost(terminal: int, pid: int) -> None:
    read(terminal, 5)
    before = cpu_s(pid)
    read(terminal, IDLE_S)
    print(f"Idle: {(cpu_s(pid) - before) / IDLE_S:.1%} of a core")
    peak_kb = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    print(f"Idle: {int(peak_kb) / 1024:.0f} MB at most")


def key_delay(terminal: int, folder: Path) -> None:
    os.write(terminal, b"r")
    deadline = time.monotonic() + LOG_S + 60
    while not (copy := next(folder.rglob("*.ulg"), None)):
        if time.monotonic() > deadline:
            sys.exit("no download began")
        read(terminal, 0.1)
    delays_ms = press_keys(terminal)
    size = copy.stat().st_size
    read(terminal, 0.5)
    if copy.stat().st_size == size:
        sys.exit("the download ended before the keys did")
    show_delays("Downloading", delays_ms)


def key_delay_while_plotting(terminal: int) -> None:
    """Plots the three axes of the angular velocity, and then leaves the view."""
    os.write(terminal, b"u")
    read(terminal, 20, until=b"actuator_")
    os.write(terminal, b"/vehicle_angular_velocity\r\r")
    read(terminal, 20, until=b"xyz[2]")
    os.write(terminal, (DOWN * 2 + b" ") + (DOWN + b" ") * 2)
    read(terminal, 3)
    show_delays("Plotting", press_keys(terminal))
    for _ in range(3):
        os.write(terminal, ESCAPE)
        read(terminal, 1)


def press_keys(terminal: int) -> list[float]:
    delays_ms, deadline = [], time.monotonic() + PRESSING_S
    while (pressed := time.monotonic()) < deadline:
        os.write(terminal, b"?")
        read(terminal, 5, until=DIALOG_CORNER)
        delays_ms.append((time.monotonic() - pressed) * 1000)
        os.write(terminal, b"?")
        read(terminal, random.uniform(0.02, 0.04))
    return delays_ms


def show_delays(doing: str, delays_ms: list[float]) -> None:
    median, slowest = (statistics.quantiles(delays_ms, n=100)[index] for index in (49, 98))
    print(f"{doing}, {len(delays_ms)} keys: median {median:.1f} ms, 99% within {slowest:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fmubench", type=Path, help="a release build of the program")
    parser.add_argument("usb", help="the board's USB port")
    parser.add_argument("radio", help="its radio's port")
    options = parser.parse_args()
    terminal, far_end = pty.openpty()
    termios.tcsetwinsize(terminal, (60, 200))
    with tempfile.TemporaryDirectory() as folder:
        command = [
            options.fmubench,
            options.usb,
            options.radio,
            "--any-firmware",
            "--report-dir",
            folder,
            "--only",
            "log_transfer",
            "--set",
            f"log_transfer.log-duration={LOG_S}",
        ]
        console = subprocess.Popen(command, stdin=far_end, stdout=far_end, start_new_session=True)
        try:
            idle_cost(terminal, console.pid)
            key_delay_while_plotting(terminal)
            key_delay(terminal, Path(folder))
        finally:
            console.terminate()
            read(terminal, 3)
            console.wait(30)


if __name__ == "__main__":
    main()
