"""The velocity task's settings, and the values that suit each body."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from robot_dynamics._base.settings import Vector, bounded, positive
from robot_dynamics.errors import ConfigError
from robot_dynamics.learning.tasks.stepping import foot_offsets
from robot_dynamics.learning.tasks.task import TaskSettings
from robot_dynamics.learning.tasks.variation import Variation
from robot_dynamics.robot import UP, Robot, speed_factor, stature

_WEIGHTS = {
    "speed": 1.5,
    "turn": 0.7,
    "rhythm": 0.5,
    "dragging": -1.0,
    "slip": -1.0,
    "tilt": -5.0,
    "height": -10.0,
    "bounce": -1.0,
    "wobble": -0.02,
    "pose": -0.1,
    "jerk": -0.2,
    "effort": -0.3,
    "saturation": -2.0,
    "stumble": -0.5,
    "stray": -1.0,
    "restless": -0.5,
    "alive": 0.5,
    "fall": -30.0,
}
# For bodies that do not trot by themselves.
_GUIDED_WEIGHTS = {"speed": 3.5, "turn": 1.5, "slip": -2.0, "bounce": -0.5, "pose": -0.05}
_GUIDED_WEIGHTS |= {"saturation": -0.7, "apart": -2.0, "level": -2.0, "landing": -1.2}
_GUIDED_WEIGHTS |= {"prancing": -0.5}


@dataclass(frozen=True, kw_only=True)
class VelocitySettings(TaskSettings):
    """For `velocity`, `run` and `unitree`.

    `VelocityTask.defaults` scales these to a robot.
    """

    exploration: float = positive(0.2, 1)
    variation: Variation = field(default_factory=Variation.realistic)
    commands: Vector = bounded((1.0, 0.5, 1.0), 0, 20)  # the largest: m/s, m/s and rad/s
    command_every: float = positive(4.0)  # s, on average
    standing_share: float = bounded(0.1, 0, 1)  # of the commands, which are zero
    gait_period: float = positive(0.44, 5)  # s, rounded to an even number of steps
    swing_height: float = positive(0.07, 2)  # m
    top_speed: float | None = positive(None, 20)  # m/s forward, if it runs beyond its commands
    cadence: float = bounded(1.0, 0.5, 3)  # times the walk's, at the top speed
    running_duty: float = bounded(0.4, 0.2, 0.8)  # a foot's share of time on the ground, there
    foot_lift: bool = True  # lift the feet by the clock, under the policy's own targets
    stride: float = bounded(0.0, 0, 2)  # the share of the commanded stride that is fed forward
    foot_placement: float = bounded(0.0, 0, 3)  # how far a swinging foot is moved to stop a fall
    odometry: bool = False  # show the actor the speed that its legs tell, and pay for mean speed
    history: int = bounded(0, 0, 10)  # earlier steps whose readings the actor sees, too
    terrain_lift: float = bounded(1.0, 0, 2)  # if perceptive: how far feet follow what it sees
    holds_upper_body: bool = False  # give the actor the legs alone
    action_scale: float = positive(0.8, 10)  # rad from the standing pose, at an action of 1
    gain_scale: float = positive(1.0, 10)  # on the robot's kp and kd

    def __post_init__(self) -> None:
        super().__post_init__()
        if not any(self.commands):
            raise ConfigError(f"commands is {list(self.commands)}; make one of them more than 0.")
        if self.top_speed and not self.top_speed > self.commands[0] > 0:
            raise ConfigError(
                f"top_speed is {self.top_speed}; use more than the first of commands."
            )
        if self.foot_placement and not self.odometry:
            raise ConfigError("odometry is false, but foot_placement needs it; set that to 0.")


def is_trotter(robot: Robot) -> bool:
    """Return whether it has four feet under its trunk that it can put anywhere.

    Such a body stays up by itself, and learns to steer with no more help than a lift of its feet.
    """
    return len(robot.feet) == 4 and robot.abilities.goes_sideways and not robot.legs[0].is_splayed


def settings_for(robot: Robot, rise: float) -> VelocitySettings:
    """Return the settings that suit a robot, on ground with steps of `rise`, m."""
    settings, drives = _for_body(robot, rise), robot.drives
    period = max(settings.period, 1 / drives.rate)
    # An actor must remember the actions that are still on their way.
    settings = replace(settings, period=period, history=min(int(drives.delay / period + 0.5), 10))
    if not drives.servo:
        return settings
    # A servo's own frame is not in step with the policy, and its legs tell no speed.
    variation = {"delay": (0.0, min(1 / drives.rate, 0.02)), "centring": 0.02, "push": 0.15}
    variation |= {"payload": (-0.1, 0.15), "orientation": {"noise": 0.02, "bias": 0.015}}
    return replace(
        settings,
        variation=settings.variation.updated(variation),
        weights={**settings.weights, "speed": 3.0, "turn": 1.2, "saturation": -0.5},
        stride=1.0,
        odometry=False,
        foot_placement=0.0,
        history=max(settings.history, 2),
    )


def _for_body(robot: Robot, rise: float) -> VelocitySettings:
    size, speed, is_biped = stature(robot), natural_speed(robot), len(robot.legs) == 2
    swing = (0.08 if is_biped else 0.2) * size
    swing = round(swing + min(0.6 * rise, swing), 3)
    cycle = 2.1 * math.sqrt(robot.leg_length / robot.gravity)
    can = robot.abilities
    settings = VelocitySettings(
        weights=_WEIGHTS,
        commands=(speed, speed / 2 * can.goes_sideways, 1.0 * can.turns_on_the_spot),
        gait_period=round(cycle, 2),
        swing_height=swing,
    )
    if is_trotter(robot):
        return settings
    is_on_two_feet = len(robot.feet) == 2
    if robot.feet and not robot.legs[0].is_splayed:  # quick steps catch a fall sooner
        cycle *= 0.92 if is_biped and robot.legs[0].contact.is_flat else 0.84
    # Slow motors need longer to lift a foot.
    lifts = np.abs(foot_offsets(robot, swing * UP[None])).max(axis=(1, 2))
    cycle = max(cycle, 2 * math.pi * (lifts / robot.joint_values("speed_limit")).max() / 0.9)
    variation = settings.variation.updated({"payload": (-0.05, 0.1), "com": 0.02, "push": 0.2})
    return replace(
        settings,
        weights=_WEIGHTS | _GUIDED_WEIGHTS,
        variation=variation,
        gait_period=round(cycle, 2),
        exploration=0.28,
        stride=1.0,
        odometry=True,
        holds_upper_body=True,
        foot_placement=float(is_on_two_feet),
        action_scale=0.45 if is_on_two_feet else 0.6,
        gain_scale=1.5 if is_on_two_feet else 1.0,
    )


def perceptive_settings(robot: Robot) -> VelocitySettings:
    """Return the settings for a robot that sees the ground, and so need not step high."""
    settings = settings_for(robot, 0.0)
    weights = {**settings.weights, "prancing": -0.5, "pose": -0.03}
    if is_trotter(robot):
        weights |= {"speed": 2.5, "turn": 1.0, "bounce": -0.5, "saturation": -1.0}
    elif robot.feet:  # a step's height takes more of the joints' travel
        settings = replace(settings, action_scale=0.7, exploration=0.2)
    return replace(settings, stride=1.0, weights=weights)


def natural_speed(robot: Robot) -> float:
    """Return the speed by which commands and their errors are scaled, m/s."""
    return round(speed_factor(robot), 2)
