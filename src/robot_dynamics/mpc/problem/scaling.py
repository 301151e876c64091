"""Settings for any quadruped, scaled from those that OCS2 publishes for ANYmal C.

Robots of one shape move alike under gravity when times scale with the root of their size. So each
error is weighted in units of the robot's own size, mass and pace, so that it matches ANYmal's.
Height and tilt weigh more than in OCS2, which lets the base ride high, and landings are slowed.
"""

import math
from dataclasses import asdict

import numpy as np

from robot_dynamics.mpc.problem.gait import GAITS, STANCE, ModeSchedule
from robot_dynamics.mpc.problem.model import CentroidalModel
from robot_dynamics.mpc.problem.settings import (
    FrictionSettings,
    MpcSettings,
    SqpSettings,
    SwingSettings,
    WbcSettings,
)
from robot_dynamics.robot import Robot

# ANYmal C, standing.
_MASS, _HEIGHT, _LEG = 52.13485, 0.5818, 0.612  # kg, m, m
_JOINT_SPEED = 7.5  # rad/s
_GYRATION = np.array([1.620795, 4.835586, 4.723823]) / _MASS  # m², about x, y and z


def derive_settings(robot: Robot) -> tuple[MpcSettings, WbcSettings]:
    """Return settings that suit a quadruped's size and mass, or those that come with it."""
    model = CentroidalModel(robot)
    # A tall body on short legs must step as a small robot does.
    size = min(robot.standing_height / _HEIGHT, robot.leg_length / _LEG)
    mass = robot.mass / _MASS
    time = speed = float(f"{math.sqrt(size):.2g}")  # rounded, for readable timings
    spin = np.diag(model.nominal_inertia) / robot.mass / _GYRATION / time  # of momentum per mass
    # Slow motors cannot lift a foot as high in the time of a step.
    agility = min(robot.joint_values("speed_limit")[model.joints].min() * time / _JOINT_SPEED, 1)
    state_weights = np.concatenate(
        [
            np.array([15, 15, 30]) / speed**2,
            np.array([5, 10, 10]) / spin**2,
            np.array([500, 500, 2000]) / size**2,
            (100, 600, 600),
            np.full(12, 20),
        ]
    )
    mpc = MpcSettings(
        horizon=time,
        sqp=SqpSettings(dt=0.015 * time),
        swing=SwingSettings(
            height=max(0.1 * size * agility, 0.12 * robot.standing_height),
            lift_off_speed=0.2 * speed,
            touchdown_speed=-0.4 * speed,
            time_scale=0.15 * time,
            landing_weight=30 / speed**2,
        ),
        friction=FrictionSettings(threshold=5 * mass, smoothing=25 * mass**2),
        state_weights=state_weights,
        force_weights=1e-3 / mass**2,
        foot_velocity_weights=5 / speed**2,
        base_height=robot.standing_height,
        default_joints=model.default_joints,
        initial_state=[*[0] * 8, robot.standing_height, 0, 0, 0, *model.default_joints],
        travel_speed=0.5 * speed,
        turn_rate=0.3 / time,
        leash=0.25 * size,
        gaits={name: gait.scaled(time) for name, gait in GAITS.items()},
        opening=ModeSchedule([0.5 * time], [STANCE, STANCE]),
        transition_stance=0.4 * time,
    )
    wbc = WbcSettings()
    powers = {"kp": 2, "kd": 1, "rate": 1}  # of 1/s, by the last word of a setting's name
    wbc = wbc.updated(
        {
            name: value / time ** powers[unit]
            for name, value in asdict(wbc).items()
            if (unit := name.rpartition("_")[2]) in powers
        }
    )
    wbc = wbc.updated({"rate": 100 * max(round(wbc.rate / 100), 4), "reach_speed": speed})
    mpc = mpc.updated({"rate": wbc.rate / 8})
    for file in robot.tuning:
        mpc, wbc = file.applied(mpc, "mpc"), file.applied(wbc, "wbc")
    return mpc, wbc
