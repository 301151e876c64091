"""What `robodyn walk --plant` does and shows."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.table import Table

from robot_dynamics.cli.output import console, print_json, print_line, table
from robot_dynamics.errors import InputError, InputWarning
from robot_dynamics.hardware import Controller, Measurement, Plant, as_plant
from robot_dynamics.live import (
    Fault,
    LiveSettings,
    check_plant,
    load_plant,
    positive_directions,
    run_live,
)
from robot_dynamics.orientation import quat_to_zyx
from robot_dynamics.robot import Robot
from robot_dynamics.runs import Run

_ANGLES = ("yaw", "nose left"), ("pitch", "nose down"), ("roll", "left side up")


@contextmanager
def connected(path: Path, robot: Robot) -> Iterator[Plant]:
    """Yield the plant that a file makes, and `close` it afterwards."""
    plant = load_plant(path, robot)
    try:
        yield plant
    finally:
        try:
            as_plant(plant).close()
        except Exception as error:  # the run must still be saved
            warnings.warn(f"The plant's close() raised {error!r}.", InputWarning, stacklevel=1)


def run_with_messages(
    controller: Controller, plant: Plant, **options: Any
) -> tuple[Run | None, int]:
    """Name each phase as it begins. Return the run, and the exit status."""
    last_phase = ""

    def announce(_: Measurement, phase: str) -> None:
        nonlocal last_phase
        if phase != last_phase:
            is_hoisted = (last_phase := phase) == "rising" and not plant.robot.is_statically_stable
            text = "Lower it onto its feet, and press Start" if is_hoisted else phase.capitalize()
            print(f"{text}. Ctrl-C puts it into damping.", file=sys.stderr)

    try:
        return run_live(controller, plant, on_step=announce, **options), 0
    except Fault as fault:
        cause = fault.__cause__
        with suppress(OSError):  # the terminal may have gone
            if cause and not isinstance(cause, InputError | KeyboardInterrupt | TimeoutError):
                traceback.print_exception(cause)
            print(f"Stopped. {fault}", file=sys.stderr)
        return fault.run, 130 if isinstance(cause, KeyboardInterrupt) else 1


def check_by_hand(plant: Plant, settings: LiveSettings, seconds: float, as_json: bool) -> int:
    """Show what a plant says while the user moves it, then what is wrong. Return the status."""
    robot, screen = plant.robot, console(stderr=True)
    ways = positive_directions(robot)

    def view(now: Measurement) -> Table:
        labels = [*_ANGLES, *((name, ways.get(name, "")) for name in robot.joint_names)]
        pairs = zip(labels, [*quat_to_zyx(now.qpos[3:7]), *now.qpos[7:]], strict=True)
        rows = [(name, f"{value:+.2f}", way) for (name, way), value in pairs]
        feet = now.readings.foot_contact if now.readings else ()
        rows += [
            (leg.name, f"{x:5.2f}", "foot pressed")
            for leg, x in zip(robot.legs, feet, strict=False)
        ]
        return table(rows, ["", "now", "must grow with"])

    screen.print("Nothing is sent. Move each joint and turn the body by hand, then lay it level.")
    with Live(console=screen, transient=True) as live:
        check = check_plant(
            plant, settings, seconds=seconds, on_sample=lambda x: live.update(view(x))
        )
    if as_json:
        print_json({"passed": not check.problems, "problems": check.problems, "moved": check.moved})
    else:
        console().print(view(check.last))
        print_line(
            f"Rates compared with motion: {', '.join(check.moved) or 'none; nothing moved'}."
        )
        for problem in check.problems or [
            "No problem was found. Only you can judge the last column."
        ]:
            print_line(problem, "bold red" if check.problems else "bold")
    return int(bool(check.problems))
