"""Settings for any legged robot, scaled from those that OCS2 publishes for ANYmal C.

Robots of one shape move alike under gravity when times scale with the root of their size. So each
error is weighted in units of the robot's own size, mass and pace, so that it matches ANYmal's.
Height and tilt weigh more than in OCS2, which lets the base ride high, and landings are slowed.
"""

import math
from dataclasses import asdict, replace

import numpy as np

from robot_dynamics.mpc.problem.gait import GAITS, Gait, ModeSchedule
from robot_dynamics.mpc.problem.model import CentroidalModel
from robot_dynamics.mpc.problem.settings import (
    FrictionSettings,
    MpcSettings,
    SqpSettings,
    StepSettings,
    SwingSettings,
    WbcSettings,
)
from robot_dynamics.robot import GaitPattern, Robot, stature

# ANYmal C, standing.
_MASS, _HEIGHT, _LEG = 52.13485, 0.5818, 0.612  # kg, m, m
_JOINT_SPEED = 7.5  # rad/s
_GYRATION = np.array([1.620795, 4.835586, 4.723823]) / _MASS  # m², about x, y and z
# s, at that size: a trot's swing; and by the number of legs, those of a walk and of a bound.
_SWING, _SWINGS = 0.35, {2: 0.285, 4: 0.19}


def derive_settings(robot: Robot) -> tuple[MpcSettings, WbcSettings]:
    """Return settings that suit a robot's size, mass and legs, or those that come with it."""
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
            np.full(len(model.joints), 20),
        ]
    )
    mpc = MpcSettings(
        legs=len(robot.legs),
        joints=len(model.joints),
        horizon=time,
        sqp=SqpSettings(dt=0.015 * time),
        swing=SwingSettings(
            height=max(0.1 * size * agility, 0.12 * stature(robot)),
            lift_off_speed=0.2 * speed,
            touchdown_speed=-0.4 * speed,
            time_scale=0.15 * time,
            landing_weight=30 / speed**2,
        ),
        steps=StepSettings(weight=300 / speed**2, height_gain=10 / time),
        friction=FrictionSettings(threshold=5 * mass, smoothing=25 * mass**2),
        state_weights=state_weights,
        force_weights=1e-3 / mass**2,
        foot_velocity_weights=5 / speed**2,
        joint_velocity_weight=0.05 * time**2 * any(len(x.spare) or x.turns for x in model.feet),
        moment_weight=0.01 / (mass * size) ** 2,
        slip_weight=1000 / speed**2,
        arm_velocity_weight=time**2,
        base_height=robot.standing_height,
        default_joints=model.default_joints,
        initial_state=[*[0] * 8, robot.standing_height, 0, 0, 0, *model.default_joints],
        travel_speed=0.5 * speed,
        turn_rate=0.3 / time,
        leash=0.25 * size,
        gaits=_gaits(robot, time),
        opening=ModeSchedule([0.5 * time], ["STANCE"] * 2),
        transition_stance=0.4 * time,
    )
    wbc = WbcSettings()
    if not robot.is_statically_stable:
        mpc = _on_two_legs(mpc, model)
        # The drivers' gains drag on a swing, which on two legs spoils the landing on a stair.
        wbc = WbcSettings(
            base_kp=180, base_kd=35, swing_kp=300, swing_kd=50, driver_shares=(0, 0.1)
        )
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


def usual_gait(robot: Robot, settings: MpcSettings) -> str:
    """Return the name of the gait that a robot takes unless it is told otherwise."""
    return name if (name := robot.stepping_gait.name) in settings.gaits else "trot"


def _gaits(robot: Robot, time: float) -> dict[str, Gait]:
    """Return OCS2's gaits for four legs. Others get their anatomy's, and a wave if they can."""
    legs, pattern = len(robot.legs), robot.stepping_gait
    gaits = {name: x.scaled(time) for name, x in GAITS.items() if legs == 4 or name == "stance"}
    if legs == 4 and pattern.name != "bound":
        return gaits
    swing = _SWINGS.get(legs, _SWING) * time * (1 if robot.abilities.stands_still else 0.9)
    if legs == 2:  # its feet stay flat, so the longer both are down, the shorter its stride must be
        duties = (min(duty, 0.5 + (duty - 0.5) / 3) for duty in pattern.duties)
        pattern = replace(pattern, duties=tuple(duties))
    if legs > 4:  # one leg at a time, from back to front along each side
        order = np.argsort([*range(legs)[::-2], *range(legs - 1)[::-2]])
        wave = GaitPattern("wave", tuple(order / legs), (1 - 1 / legs,) * legs)
        gaits["wave"] = Gait.of_pattern(wave, 0.7 * swing * legs)
    return gaits | {pattern.name: Gait.of_pattern(pattern, swing / (1 - pattern.duties[0]))}


def _on_two_legs(mpc: MpcSettings, model: CentroidalModel) -> MpcSettings:
    """Return the settings of a body that must step to balance, from a quadruped's of its size.

    It has to sway, so its position, its pitching joints and its inputs weigh less, and its speed
    and heading more. It crouches a little, to lengthen its stride, and lands softly. The factors
    come from a search on G1, T1 and Talos at their top speeds, and on G1 under pushes.
    """
    robot, time = model.robot, mpc.horizon
    joints = (robot.joints[index] for index in model.joints)
    factors = [2, 2, 1.6, 1, 1, 1, 0.4, 0.4, 0.5, 2, 1, 1]
    factors += [0.12 if x.is_pitching else 2.5 if x.role == "ankle" else 0.5 for x in joints]
    weights = mpc.state_weights * factors
    weights[3:5] = math.sqrt(weights[3] * weights[4])  # in world axes, so alike at any heading
    swing = {"height": 0.066 * robot.standing_height, "touchdown_speed": -0.18 * time}
    swing |= {"lift_off_speed": 0.13 * time, "levelling_gain": 20 / time}
    swing |= {"landing_weight": 6 / time**2, "lift_off_weight": 2.5 / time**2}
    waiting = (0.5 if robot.abilities.stands_still else 0.2) * time
    return mpc.updated(
        {
            "model": "full",  # legs are a third of a biped's mass
            "state_weights": weights,
            "force_weights": 0.35 * mpc.force_weights,
            "foot_velocity_weights": 0.4 * mpc.foot_velocity_weights,
            "base_height": robot.standing_height - 0.05 * robot.leg_length,
            "swing": swing,
            "steps": {"highest": 0.22, "longest": 0.65},
            "friction": {"sole_share": 0.65},
            "opening": ModeSchedule([waiting], ["STANCE"] * 2),
        }
    )
