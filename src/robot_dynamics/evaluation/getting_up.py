"""The get-up test: from a random fall to standing, soon enough."""

from typing import NamedTuple

import numpy as np

from robot_dynamics.hardware import Controller
from robot_dynamics.orientation import quat_to_rotmat, tilt_of
from robot_dynamics.robot import Robot
from robot_dynamics.runs import MujocoPlant, fallen_qpos, run, timestep_for

_TILT, _HEIGHT = 0.3, 0.8  # rad; of the standing height
_STAYING = 1.0  # s


class Rise(NamedTuple):
    """One try."""

    side: str  # on which it lay: "back", "front", "side" or "belly"
    seconds: float | None  # until it stood for good
    speed: float  # of its fastest joint, as a share of that joint's limit
    passed: bool  # it stood in time


def seconds_allowed(robot: Robot) -> float:
    """Return the time in which a robot must be up. One that balances gets longer."""
    return 3.0 if robot.is_statically_stable else 5.0


def getting_up(robot: Robot, controller: Controller, seed: int) -> Rise:
    """Return a try in MuJoCo, with self-collision."""
    start, allowed = fallen_qpos(robot, seed), seconds_allowed(robot)
    options = {"start": start, "self_collision": True}
    plant = MujocoPlant(robot, timestep=timestep_for(controller.period), **options)
    rows = run(controller, plant, seconds=allowed + _STAYING).trajectory
    qpos, time = rows["qpos"], rows["time"]
    is_down = (tilt_of(qpos[:, 3:7]) > _TILT) | (qpos[:, 2] < _HEIGHT * robot.standing_height)
    seconds = None if is_down[-1] else float(time[is_down].max(initial=0))
    speed = float((np.abs(rows["qvel"][:, 6:]) / robot.joint_values("speed_limit")).max())
    up = quat_to_rotmat(start[3:7])[2]
    sides = ("back", "front"), ("side", "side"), ("belly", "back")
    side = sides[axis := int(np.abs(up).argmax())][int(up[axis] < 0)]
    return Rise(side, seconds, speed, seconds is not None and seconds <= allowed)
