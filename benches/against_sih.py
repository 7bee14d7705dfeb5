#!/usr/bin/env python3
"""Times a campaign beside PX4's own simulator, SIH, on one SITL build. Linux only.

PX4 listens on every interface, so run this in a network namespace.
docs/performance.md has the method.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

INSTANCE = "90"
FLIGHT_S = 300
BOOT_LIMIT_S = 60
# As root PX4 takes real-time priority, and unthrottled it would starve the machine.
ORDINARY_PRIORITY = (
    ["setpriv", "--bounding-set=-sys_nice", "--inh-caps=-sys_nice"] if os.getuid() == 0 else []
)


def uptime_s(build: Path) -> float | None:
    """PX4's simulated time, once it publishes an attitude."""
    command = [build / "bin/px4-listener", "--instance", INSTANCE, "vehicle_attitude"]
    found = re.search(
        r"timestamp: (\d+)",
        subprocess.run(command, capture_output=True, text=True, timeout=10).stdout,
    )
    return int(found[1]) / 1e6 if found else None


def sih_speed(build: Path, folder: str) -> float:
    """Simulated seconds a second, after the boot and on the ground."""
    settings = {
        "PX4_SYS_AUTOSTART": "10040",
        "PX4_SIM_MODEL": "sihsim_quadx",
        "PX4_SIMULATOR": "sihsim",
        "PX4_SIM_SPEED_FACTOR": "1000",
    }
    # PX4 exits if the last command of its start script is one that the build leaves out.
    Path(folder, "start.sh").write_text(". etc/init.d-posix/rcS\nexit 0\n")
    command = [
        *ORDINARY_PRIORITY,
        build / "bin/px4",
        "-d",
        "-i",
        INSTANCE,
        "-s",
        "start.sh",
        build / "etc",
    ]
    px4 = subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | settings,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        deadline = time.monotonic() + BOOT_LIMIT_S
        while (first := uptime_s(build) or 0) < 30:
            if time.monotonic() > deadline:
                sys.exit("SIH did not start")
            time.sleep(0.5)
        started = time.monotonic()
        time.sleep(15)
        last = uptime_s(build) or sys.exit("SIH stopped")
        return (last - first) / (time.monotonic() - started)
    finally:
        os.killpg(px4.pid, signal.SIGKILL)
        px4.wait()


def campaign(fmubench: Path, build: Path, folder: str) -> tuple[float, float, float]:
    """The speed of one long flight with its boot and reports; our CPU time; and PX4's."""
    case = {"CaseID": 1, "ControlSequence": f"2,1;2,3,0,0,-20;1,1,{FLIGHT_S}"}
    Path(folder, "db.json").write_text(json.dumps({"FAULT_CASE": [case], "TEST_CASE": "1"}))
    started = time.monotonic()
    process = subprocess.Popen(
        [fmubench, "campaign", "run", "db.json", "--px4", build],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
    )
    # Until it is reaped, /proc tells its own time from its children's.
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    speed = FLIGHT_S / (time.monotonic() - started)
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    user, system, child_user, child_system = (
        int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15]
    )
    if process.wait() != 0:
        sys.exit("the campaign failed")
    return speed, user + system, child_user + child_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fmubench", type=Path, help="a release build of the program")
    parser.add_argument(
        "build", type=Path, help="a SITL build with SIH, such as build/px4_sitl_default"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        theirs = sih_speed(options.build.resolve(), folder)
        ours, our_cpu, px4_cpu = campaign(
            options.fmubench.resolve(), options.build.resolve(), folder
        )
    print("| Measure | fmubench | PX4 | Ratio |\n| --- | --- | --- | --- |")
    print(f"| Times real time | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")
    print(
        f"| CPU time in the campaign | {our_cpu:.1f} s | {px4_cpu:.1f} s "
        f"| {our_cpu / px4_cpu:.2f} |"
    )


if __name__ == "__main__":
    main()
