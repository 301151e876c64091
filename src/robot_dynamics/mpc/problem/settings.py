"""The settings of the MPC and of whole-body control. Defaults are OCS2's, for ANYmal C."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, finite_array, positive
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.mpc.problem.gait import (
    GAITS,
    MAX_LEGS,
    Gait,
    ModeSchedule,
    mode_names,
    mode_number,
)

MAX_INTERVALS = 5000


@dataclass(frozen=True, kw_only=True)
class SqpSettings(Settings):
    """The multiple-shooting solver, and its filter line search.

    Nodes land on every change of mode. An iteration linearises all intervals, eliminates their
    equalities, and solves what is left with one Riccati sweep. Each call starts from the last plan.
    """

    dt: float = bounded(0.015, 1e-4)  # s, between nodes
    integrator: Literal["euler", "rk2", "rk4"] = "rk2"
    iterations: int = bounded(1, 1, 10_000)  # in a call; 1 is a real-time iteration
    step_tolerance: float = bounded(1e-4, 0)  # stop when the state and input steps are smaller
    cost_tolerance: float = bounded(1e-4, 0)  # or when a feasible plan's cost changes by less
    high_violation: float = bounded(1e-2, 0)  # above it, a step must reduce the violation
    low_violation: float = bounded(1e-6, 0)  # below it, a step must reduce the cost
    step_decay: float = positive(0.5, 0.99)
    min_step: float = positive(1e-4, 1)
    filter_margin: float = bounded(1e-6, 0, 1)
    armijo_factor: float = bounded(1e-4, 0, 1)


@dataclass(frozen=True, kw_only=True)
class SwingSettings(Settings):
    """The path of a swinging foot.

    `landing_weight` adds ½ weight s¹⁶ v², where s is the share of the swing that has passed and v
    the foot's speed along the ground. OCS2 has no such term, so its feet land at twice the robot's
    speed and skid. `lift_off_weight` does the same with 1 - s.
    """

    height: float = bounded(0.1, 0)  # m
    lift_off_speed: float = 0.2  # m/s, upwards
    touchdown_speed: float = -0.4  # m/s, upwards
    time_scale: float = positive(0.15)  # s; a shorter swing is scaled down in proportion
    position_gain: float = bounded(0.0, 0)  # 1/s, pulls swing and stance feet to their heights
    landing_weight: float = bounded(0.0, 0)  # on a foot's speed along the ground as it lands
    lift_off_weight: float = bounded(0.0, 0)  # and as it lifts off
    levelling_gain: float = bounded(20.0, 0)  # 1/s, turns a line or a sole flat to the ground


@dataclass(frozen=True, kw_only=True)
class StepSettings(Settings):
    """How a perceptive MPC steps on the ground that it sees.

    The solver never sees the map: each foot's step enters as a few numbers, so the problem keeps
    its size. `swing_share` is low so that a high swing does not throw the trunk.
    """

    weight: float = bounded(300.0, 0)  # on a foot's velocity, from that which leads to its foothold
    height_gain: float = bounded(10.0, 0)  # 1/s, pulls a swinging foot to its height
    swing_share: float = positive(0.05, 1)  # of whole-body control's `swing_weight`
    crouch: float = bounded(0.2, 0, 1)  # leg lengths by which the trunk is lowered, per unit slope
    pitching: float = bounded(0.8, 0, 1)  # the share of the floor's slope that the trunk takes
    highest: float = positive(0.38)  # leg lengths: it stops before a higher step
    longest: float = positive(0.7)  # leg lengths: it stops where footholds are farther apart
    stale: float = positive(0.5)  # s after which a map is no longer used


@dataclass(frozen=True, kw_only=True)
class FrictionSettings(Settings):
    """The soft constraint that keeps planned contact forces from slipping."""

    coefficient: float = positive(0.5)
    shape: Literal["cone", "pyramid"] = "cone"
    penalty: Literal["barrier", "softplus"] = "barrier"
    weight: float = bounded(0.1, 0)
    threshold: float = positive(5.0)  # N: where the barrier turns quadratic; the softplus's width
    smoothing: float = positive(25.0)  # N², rounds the cone's tip
    sole_share: float = positive(0.7, 1)  # of a line or a sole, for the centre of pressure


@dataclass(frozen=True, kw_only=True, eq=False)
class MpcSettings(Settings):
    """The optimal control problem. Q and R take one number, a diagonal or a whole matrix.

    Start from `derive_settings` or `read_ocs2`. Joints are in the order of
    `CentroidalModel.joint_names`, and feet in the order of `Robot.legs`.
    """

    legs: int = bounded(4, 2, MAX_LEGS)  # the robot's, which the sizes below must fit
    joints: int = bounded(12, 2, 1000)  # in those legs
    model: Literal["srbd", "full"] = "srbd"  # a single rigid body, or the true inertia
    horizon: float = positive(1.0, 100)  # s
    rate: float = positive(50.0)  # Hz, of solving
    delay: float = bounded(0.0, 0)  # s, from a measurement to the first use of its plan
    feedback: bool = True  # between solves, correct the inputs with the plan's gains
    cold_start: bool = False  # never start from the previous plan
    perceptive: bool = False  # choose footholds and swings on the readings' height map
    steps: StepSettings = field(default_factory=StepSettings)
    sqp: SqpSettings = field(default_factory=SqpSettings)
    swing: SwingSettings = field(default_factory=SwingSettings)
    friction: FrictionSettings = field(default_factory=FrictionSettings)

    state_weights: Any  # Q: 12 states, and the legs' joints
    force_weights: Any = 1e-3  # R: 3 for each foot
    foot_velocity_weights: Any = 5.0  # R: 3 for each foot, relative to the base
    joint_velocity_weight: float = bounded(0.0, 0)  # for legs with more joints than that needs
    moment_weight: float = positive(0.01)  # on the moments of a line or a sole
    slip_weight: float = bounded(1000.0, 0)  # on a stance foot's motion that no joint can stop
    arm_weight: float = bounded(1.0, 0)  # on a planned arm's joints, from their standing pose
    arm_velocity_weight: float = positive(1.0)  # on their velocities
    base_height: float = positive(0.575)  # m, above the ground
    default_joints: Any  # rad, for the legs' joints: the pose that the cost pulls towards
    initial_state: Any  # the start, and where foot velocity weights are mapped to joints

    travel_speed: float = positive(0.5)  # m/s, towards a goal
    turn_rate: float = positive(0.3)  # rad/s, towards a goal's heading
    acceleration: float = positive(1.0)  # m/s², at which the reference changes speed
    leash: float = positive(0.25)  # m, the most that the reference gets ahead of the robot

    gaits: Mapping[str, Gait] = field(default_factory=lambda: dict(GAITS))  # by name
    # The `event_times` and `modes` with which a run starts.
    opening: ModeSchedule = field(default_factory=lambda: ModeSchedule([0.5], ["STANCE"] * 2))
    transition_stance: float = bounded(0.4, 0)  # s on all feet, between two gaits

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon / self.sqp.dt > MAX_INTERVALS or self.horizon < self.sqp.dt:
            raise ConfigError(
                f"horizon is {self.horizon} s in steps of {self.sqp.dt} s; "
                f"use from 1 to {MAX_INTERVALS} steps."
            )
        if self.delay > self.horizon / 2:
            raise ConfigError(f"delay is {self.delay} s; use half the horizon at most.")
        if not isinstance(self.gaits, Mapping):
            raise ConfigError("gaits is not a table; give each gait under its name.")
        states, forces, legs = 12 + self.joints, 3 * self.legs, self.legs
        checked = {
            "state_weights": _weights("state_weights", self.state_weights, states, False),
            "force_weights": _weights("force_weights", self.force_weights, forces, True),
            "foot_velocity_weights": _weights(
                "foot_velocity_weights", self.foot_velocity_weights, forces, True
            ),
            "default_joints": _vector("default_joints", self.default_joints, self.joints),
            "initial_state": _vector("initial_state", self.initial_state, states),
            "gaits": {key: _made(f"gaits.{key}", x, Gait, legs) for key, x in self.gaits.items()},
            "opening": _made("opening", self.opening, ModeSchedule, legs),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def gait_named(self, name: str) -> Gait:
        """Return one of `gaits`. "stand" is another name for "stance"."""
        gait = self.gaits.get(name) or self.gaits.get("stance" if name == "stand" else name)
        if gait is None:
            raise ConfigError(f"There is no gait named {name!r}. {suggest(str(name), self.gaits)}")
        return gait


@dataclass(frozen=True, kw_only=True)
class WbcSettings(Settings):
    """From the plan to joint torques. Gains act on acceleration, so they suit any mass.

    All from `base_kp` on are for `qp`. Each weight multiplies a squared acceleration in m/s². A
    force counts as the acceleration that it would give the whole robot, and a rotation as that of a
    point at the base's height.

    `driver_shares` sets a PD law about the state for which the torques were worked out. Targets
    from the plan itself slide more when the delay is not known.
    """

    method: Literal["qp", "rnea", "jacobian"] = "qp"
    rate: float = bounded(400.0, 10, 20_000)  # Hz
    # N·m, from the hip down, for every leg; the robot's own limits apply too.
    torque_limits: tuple[float, ...] | None = positive(None)
    joint_kp: float = bounded(400.0, 0)  # 1/s², for `rnea`, `jacobian` and joints outside legs
    joint_kd: float = bounded(40.0, 0)  # 1/s
    driver_shares: tuple[float, float] = bounded((0.0, 0.25), 0, 10)  # of the robot's kp and kd
    base_kp: float = bounded(100.0, 0)  # 1/s²
    base_kd: float = bounded(20.0, 0)  # 1/s
    swing_kp: float = bounded(400.0, 0)  # 1/s²
    swing_kd: float = bounded(40.0, 0)  # 1/s
    stance_kd: float = bounded(20.0, 0)  # 1/s, stops a foot that slips or lands late
    # With estimated contacts: the share of a swing after which a foot that touches stays down.
    early_touchdown: float = bounded(0.75, 0, 1)
    late_touchdown: float = bounded(0.03, 0)  # s for which an overdue foot may push on nothing
    reach_speed: float = positive(1.0)  # m/s, at which it then reaches down
    base_weight: float = bounded(3.0, 0)
    swing_weight: float = positive(10.0)
    stance_weight: float = positive(100.0)
    force_weight: float = positive(1.0)
    friction: float = positive(0.55)  # of a pyramid, whose corners stay within a cone of 0.8
    sole_share: float = positive(0.9, 1)  # of a line or a sole, for the centre of pressure
    hand_weight: float = bounded(10.0, 0)


def _vector(name: str, value: Any, size: int) -> Array:
    vector = finite_array(name, value)
    if vector.shape != (size,):
        raise ConfigError(f"{name} has shape {vector.shape}; give {size} numbers.")
    return vector


def _weights(name: str, value: Any, size: int, definite: bool) -> Array:
    """Return checked weights: the diagonal (size,) if there is no more, else the matrix."""
    given = finite_array(name, value)
    if given.shape not in ((), (size,), (size, size)):
        raise ConfigError(
            f"{name} has shape {given.shape}; give 1, {size} or {size}×{size} numbers."
        )
    matrix = (given + given.T) / 2 if given.ndim == 2 else np.eye(size) * given
    smallest = np.linalg.eigvalsh(matrix)[0]
    if smallest < -1e-12 * np.abs(matrix).max() or (definite and smallest <= 0):
        wanted = "positive" if definite else "zero or positive"
        raise ConfigError(f"{name} has an eigenvalue of {smallest:g}; make every weight {wanted}.")
    diagonal = np.diag(matrix)
    return finite_array(name, matrix if (matrix - np.diag(diagonal)).any() else diagonal)


def as_matrix(weights: Array) -> Array:
    """Return weights as a matrix, given a matrix or its diagonal."""
    return weights if weights.ndim == 2 else np.diag(weights)


def _made(name: str, value: Any, kind: type[Gait | ModeSchedule], legs: int) -> Any:
    """Return a gait or a schedule for some legs, given as one or as a table of its fields."""
    keys = [key for key in kind.__dataclass_fields__ if key != "legs"]
    is_table = isinstance(value, Mapping) and set(value) - {"legs"} == set(keys)
    if not (is_table or isinstance(value, kind)):
        raise ConfigError(f"{name} is {value!r}; give a table with {' and '.join(keys)}.")
    try:
        if is_table:
            table = {key: value[key] for key in keys}
            if np.ndim(table["modes"]) == 1:  # numbers count this body's legs
                table["modes"] = [mode_names(legs)[mode_number(x, legs)] for x in table["modes"]]
            value = kind(**table)
        return value.for_legs(legs)
    except ValueError as error:
        raise ConfigError(f"{name}: {error}") from None
