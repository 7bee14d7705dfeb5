#!/usr/bin/env python3
"""Times fmubench beside px4bench on one board, and prints a Markdown table.

Run it with the Python that px4bench needs. docs/performance.md has the method.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LIMIT_S = 1800


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str

    def download(self) -> tuple[int, float]:
        """The log's size in bytes, and its rate in kB/s."""
        found = re.search(r"ftp_download: (\d+) B in ([\d.]+)s", self.output)
        if not found:
            sys.exit(f"no download in:\n{self.output}")
        return int(found[1]), int(found[1]) / float(found[2]) / 1000


def run(command: list[str]) -> Run:
    """Runs a command that must pass. CPU time includes the processes that it waited for."""
    print(*command, file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(
            ["timeout", str(LIMIT_S), *command],
            cwd=folder,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - started
        output.seek(0)
        text = output.read()
    if status != 0:
        sys.exit(f"it failed:\n{text}")
    return Run(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, text)


@dataclass(frozen=True)
class Tools:
    fmubench: Path
    px4bench: Path

    def suite(self, usb: str, *arguments: str) -> tuple[Run, Run]:
        """Each tool meets a board that has just booted, as one that was just plugged in has."""

        def after_boot(*program: str) -> Run:
            run([str(self.fmubench), "test", "reboot_loop", usb, "--iterations", "1"])
            return run([*program, usb, *arguments])

        return (
            after_boot(str(self.fmubench), "run"),
            after_boot(sys.executable, str(self.px4bench / "run_bench_suite.py")),
        )

    def test(self, name: str, *arguments: str) -> tuple[Run, Run]:
        return (
            run([str(self.fmubench), "test", name, *arguments]),
            run([sys.executable, str(self.px4bench / "bench" / f"{name}.py"), *arguments]),
        )


def row(measure: str, ours: float, theirs: float, unit: str) -> None:
    print(
        f"| {measure} | {ours:.1f} {unit} | {theirs:.1f} {unit} | {ours / theirs:.2f} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fmubench", type=Path, help="a release build of the program")
    parser.add_argument("px4bench", type=Path, help="Tools/bench_test in a PX4 checkout")
    parser.add_argument("usb", help="the board's USB port")
    parser.add_argument("radio", help="its radio's port")
    parser.add_argument("--log-seconds", default="50", help="enough to record 10 MB")
    parser.add_argument("--only", choices=["suite", "log", "radio"], action="append")
    options = parser.parse_args()
    tools = Tools(options.fmubench.resolve(), options.px4bench.resolve())
    parts = options.only or ["suite", "log", "radio"]

    print("| Measure | fmubench | px4bench | Ratio |\n| --- | --- | --- | --- |")
    if "suite" in parts:
        ours, theirs = tools.suite(options.usb, "--any-firmware", "--skip", "flight_mission")
        row("Six bench tests, wall time", ours.wall_s, theirs.wall_s, "s")
        row("Six bench tests, CPU time", ours.cpu_s, theirs.cpu_s, "s")
    if "log" in parts:
        for seconds in ("5", options.log_seconds):
            ours, theirs = tools.test("log_transfer", options.usb, "--log-duration", seconds)
            (size, our_rate), (_, their_rate) = ours.download(), theirs.download()
            row(f"{size / 1e6:.1f} MB log, rate", our_rate, their_rate, "kB/s")
            row(f"{size / 1e6:.1f} MB log, peak memory", ours.peak_mb, theirs.peak_mb, "MB")
    if "radio" in parts:
        ours, theirs = tools.test("param_stress", options.radio, "--skip-reboot")
        row("Parameters over the radio", ours.wall_s, theirs.wall_s, "s")
        ours, theirs = tools.test("mission_stress", options.radio, "--iterations", "2")
        row("Missions over the radio", ours.wall_s, theirs.wall_s, "s")


if __name__ == "__main__":
    main()
