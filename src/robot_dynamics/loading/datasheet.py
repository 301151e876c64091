"""The table [motor] of a robot TOML: what drives a balancer's wheels."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from robot_dynamics._base.settings import SettingsFile, to_table
from robot_dynamics.errors import suggest
from robot_dynamics.loading.description import Description
from robot_dynamics.robot import DcMotor, Robot, StepperMotor, TorqueMotor, WheelMotor, rim_reach

_KINDS: dict[str, type[WheelMotor]] = {k.kind: k for k in (DcMotor, StepperMotor, TorqueMotor)}
_RPM, _KG_CM = math.pi / 30, 0.0980665
_MAX_SPEED, _MAX_PULL, _MIN_COUNTS = 8.0, 15.0, 50  # m/s; times the weight; per turn
# The units in which datasheets give these.
_OTHER_UNITS = {
    "no_load_rpm": ("no_load_speed", _RPM),
    "max_rpm": ("max_speed", _RPM),
    "stall_torque_kgcm": ("stall_torque", _KG_CM),
    "holding_torque_kgcm": ("holding_torque", _KG_CM),
}


def read_motor(file: SettingsFile, earlier: WheelMotor | None) -> WheelMotor | None:
    """Return the file's motor. One of the same kind as the `earlier` needs only its changes."""
    if "motor" not in file.content:
        return earlier
    name = file.table("motor").get("kind", earlier and earlier.kind)
    if not isinstance(name, str) or name not in _KINDS:
        found = "missing" if name is None else repr(name)
        raise file.error(f"motor.kind is {found}. {suggest(str(name), _KINDS)}")
    kind: Any = _KINDS[name]
    defaults = to_table(earlier) if isinstance(earlier, kind) else {}
    return file.built(kind, "motor", other_units=_OTHER_UNITS, defaults=defaults, skip=("kind",))


def _warnings(robot: Robot, motor: WheelMotor) -> Iterator[str]:
    """Yield a sentence on each figure that looks like a mistake in reading a datasheet."""
    wheel = robot.bodies[robot.wheels[0]]
    if not wheel.shapes:
        return
    radius = float(rim_reach(wheel.shapes, robot.joints[robot.wheels[0] - 1].axis).max())
    if isinstance(motor, DcMotor) and (speed := motor.no_load_speed * radius) > _MAX_SPEED:
        yield (
            f"The motors would drive it at {speed:.3g} m/s. Give their speed after the gears: in "
            "rad/s as no_load_speed, or in rpm as no_load_rpm."
        )
    if (pull := 2 * motor.max_torque / radius / robot.weight) > _MAX_PULL:
        yield (
            f"The motors would pull {pull:.0f} times its weight. Give torques in N·m; for kg·cm "
            "there are stall_torque_kgcm and holding_torque_kgcm."
        )
    if 0 < (counts := getattr(motor, "encoder_counts", None) or 0) < _MIN_COUNTS:
        yield (
            f"encoder_counts is {counts:g}. Give those in a turn of the wheel: the motor's pulses, "
            "times the gear ratio, times the edges that your code counts."
        )


def with_wheel_motor(robot: Robot, description: Description) -> tuple[Robot, Description]:
    """Give the wheels' joints the limits of the description's motor, unless they have their own."""
    if not (motor := description.wheel_motor):
        return robot, description
    if not robot.balances:
        raise robot.tuning[-1].error(
            f"motor is for a robot on two wheels, which {robot.name} is not. Set a joint's limits "
            "in a table [joint.NAME]."
        )
    values = {"torque_limit": motor.max_torque, "speed_limit": motor.max_speed}
    values |= {"armature": motor.rotor_inertia}
    bodies, stated = list(robot.bodies), set(description.stated)
    for wheel in robot.wheels:
        joint = robot.joints[wheel - 1]
        changes: Any = {k: x for k, x in values.items() if x and (joint.name, k) not in stated}
        bodies[wheel] = replace(bodies[wheel], joint=replace(joint, **changes))
        stated |= {(joint.name, key) for key in changes}
    problems = (*robot.problems, *_warnings(robot, motor))
    robot = replace(robot, bodies=tuple(bodies), wheel_motor=motor, problems=problems)
    return robot, replace(description, stated=frozenset(stated))
