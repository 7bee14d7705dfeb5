"""Times a campaign of many 30 s flights on PX4 SITL, and compares its memory with a short one's.

usage: many_flights.py FMUBENCH PX4_BUILD [FLIGHTS [FLAG...]]
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCENARIO = """(
    version: 1,
    cases: [(
        name: "a weak motor",
        steps: [
            Takeoff(height: 15, wait: false), Wait(20),
            Motor(number: 1, factor: 0.7), Wait(10),
        ],
        expect: [NoCrash, HoldsHeight(metres: 3)],
    )],
)"""


def peak_megabytes(pid: int) -> float:
    """Of fmubench alone. A process that has ended has no such line."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def fly(fmubench: str, build: str, flights: int, flags: list[str]) -> None:
    jobs = 2 * len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.ron").write_text(SCENARIO)
        command = [fmubench, "campaign", "run", "case.ron", "--px4", build]
        command += ["--seeds", str(flights), "--jobs", str(jobs), *flags]
        started, peak = time.monotonic(), 0.0
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                peak = max(peak, peak_megabytes(run.pid))
                time.sleep(0.1)
        seconds = time.monotonic() - started
        with next(Path(folder).glob("*/*/results.csv")).open() as table:
            rows = list(csv.DictReader(table))
    whole = sum(row["verdict"] == "pass" and float(row["flight_seconds"]) >= 30 for row in rows)
    if whole != flights:
        sys.exit(f"only {whole} of {flights} flights flew for 30 s and passed")
    print(f"{flights} flights, {jobs} at once: {seconds:.1f} s, peak memory {peak:.1f} MB")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    fmubench, build = (str(Path(path).resolve()) for path in sys.argv[1:3])
    flights = int(sys.argv[3]) if len(sys.argv) > 3 else 200
    for count in (max(flights // 10, 1), flights):
        fly(fmubench, build, count, sys.argv[4:])


if __name__ == "__main__":
    main()
