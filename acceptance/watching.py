"""The viewer's speed, with Chromium drawing on the same cores, and the size of a report."""

import json
import subprocess
import sys

from browser import chromium, interrupt, numbers, serving, tab


def holds_real_time(seconds=30):
    with (
        chromium() as launched,
        serving("walk", "--vx", 0.5, "--view", "--port", 0, "--json") as process,
    ):
        page = tab(launched, process.address)
        first, paces = numbers(page, "Time")[0], []
        while (now := numbers(page, "Time"))[0] < first + seconds:
            paces.append(now[1])
            page.wait_for_timeout(1000)
        pace = json.loads(interrupt(process))["realtime_factor"]
    assert pace > 0.99 and not page.errors, (pace, page.errors)
    return f"{pace:.3f} times real time; {min(paces):.2f} at worst over 2 s"


def report_is_small(scratch):
    command = "walk --vx 0.5 --yaw-rate 0.1 --seconds 60 --terrain rough:0.03 --estimator --out"
    subprocess.run(
        [sys.executable, "-m", "robot_dynamics", *command.split(), scratch / "minute"],
        check=True,
        capture_output=True,
    )
    size = (scratch / "minute/report.html").stat().st_size / 1e6
    assert size < 10, size
    return f"{size:.1f} MB"
