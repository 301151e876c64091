"""A balancer's state from its IMU, its encoders if it has any, and what it told its motors.

Speeds are predicted by the model and corrected by the sensors. A motor whose back-EMF is strong
turns at the speed that it is told, so feeding back a raw speed would let any error of the battery
or of the datasheet compound at every step. `load` is whatever else acts on the motors, as a
command.

Tilt is the gyro's integral, levelled by comparing the speed that the accelerometer adds up to with
that of the wheels. So the robot's own acceleration is not taken for a lean.
"""

import math

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.balancer.discrete import evolution, input_history_length
from robot_dynamics.balancer.model import drive_velocity, mass_matrix
from robot_dynamics.balancer.regulator import Regulator
from robot_dynamics.balancer.stateful import Named, clip

_LOAD_SHARE = 0.25  # of the speed's bandwidth, at which the load is learned
_INNOVATION_LIMIT = 0.1  # of the speed that gravity gives in the body's time constant
_YAW_BIAS_RATE = 0.3  # 1/s
_MAX_BIAS = 0.2  # rad/s
_MAX_MISMATCH = 0.5  # m/s: a greater one is a wheel that slips


def estimator_memory(design: Regulator) -> dict[str, int]:
    """Return the size of each thing that `estimate` remembers, with the commands that it needs."""
    names = "has_started", "pitch", "pitch_rate", "speed", "yaw_rate", "imu_speed"
    commands = 2 * input_history_length(design.settings.period, _delay(design))
    return dict.fromkeys(names, 1) | {"gyro_bias": 2, "load": 2, "commands": commands}


def _delay(design: Regulator) -> float:
    return design.settings.delay + design.motor.lag


def sparse(matrix: Array) -> Expr:
    """Return a constant matrix without the entries that are only rounding."""
    return ca.sparsify(ca.SX(ca.DM(matrix)), 1e-12)


def advanced(
    design: Regulator, state: Expr, memory: Named, start: float, end: float | None
) -> Expr:
    """Return the model's state (8,) at `end`, given it at `start`, in s from now.

    With no `end`, it is when a command that is sent now begins to act.
    """
    period, delay = design.settings.period, _delay(design)
    free, forced = evolution(
        *design.continuous, period, delay, start, delay if end is None else end
    )
    acting = memory["commands"] + ca.repmat(memory["load"], len(forced))
    return sparse(free) @ state + sparse(np.hstack(list(forced))) @ acting


def estimate(
    design: Regulator, memory: Named, inputs: Named, is_running: Expr
) -> tuple[Named, Named]:
    """Return the distance `travelled` and angle `turned` this period, and the memory's changes.

    With "pitch" among the inputs, that is taken as the truth.
    """
    period, has_started = design.settings.period, memory["has_started"]
    base_R_imu = sparse(design.robot.imu.rotation)
    spin, force = base_R_imu @ inputs["gyro"], base_R_imu @ inputs["accelerometer"]
    pitch_rate = spin[1] - memory["gyro_bias"][0]
    pitched = has_started * period * (pitch_rate + memory["pitch_rate"]) / 2
    pitch = ca.if_else(has_started, memory["pitch"] + pitched, ca.atan2(-force[0], force[2]))
    pitch = inputs.get("pitch", pitch)
    turning = spin[2] * ca.cos(pitch) - spin[0] * ca.sin(pitch) - memory["gyro_bias"][1]

    wheels = inputs["wheel_travel"] * design.has_encoders + pitched
    rolled, steered = drive_velocity(design.parameters, wheels[0], wheels[1])
    lean = memory["pitch"] - design.axle.balance_lean - inputs["trim"]
    speeds, load, travelled = _speeds(design, memory, lean, pitch_rate, turning, rolled / period)
    # In someone's hands, or on the floor, the model means nothing.
    speeds = ca.if_else(is_running, speeds, ca.vertcat(rolled / period, turning))
    changes = {"has_started": ca.SX(1), "pitch_rate": pitch_rate, "load": load * is_running}
    changes |= {"speed": speeds[0], "yaw_rate": speeds[1]}

    bias = ca.SX(memory["gyro_bias"])
    if "pitch" not in inputs:
        tilt_error, drift, changes["imu_speed"] = _tilt_correction(
            design, memory, pitch, force, changes
        )
        pitch, bias[0] = pitch - tilt_error, bias[0] + drift
        if design.has_encoders:  # tyres scrub in a turn, so only going straight tells the bias
            is_straight = ca.fabs(memory["turn_reference"]) < 0.01
            bias[1] += _YAW_BIAS_RATE * (period * turning - steered) * is_straight * is_running
    changes["pitch"] = pitch - 2 * math.pi * ca.floor(pitch / (2 * math.pi) + 0.5)
    changes["gyro_bias"] = clip(bias, _MAX_BIAS)
    return {"travelled": travelled, "turned": period * turning}, changes


def _speeds(
    design: Regulator, memory: Named, lean: Expr, pitch_rate: Expr, turning: Expr, rolling: Expr
) -> tuple[Expr, Expr, Expr]:
    """Return the speed and the yaw rate, the two loads, and the distance in the last period."""
    p, period, r = design.parameters, design.settings.period, design.parameters.wheel_radius
    before = ca.vertcat(0, lean, 0, memory["speed"], memory["pitch_rate"], memory["yaw_rate"], 0, 0)
    expected = advanced(design, before, memory, -period, 0.0)

    # Each channel's inertia as its motors feel it, and its speed per rad/s of the motors.
    along, coupling, _, yaw = mass_matrix(p, 0.0)
    levers = np.array([r, 2 * r / p.track])
    inertias = np.array([along, yaw]) * levers**2 / 2
    decay = np.maximum(design.drag * period / inertias, 1e-9)
    lasting = -np.expm1(-decay) / decay  # the share of an impulse that the drag has not undone
    # A pitch rate that the model did not expect took momentum from the wheels. That holds whatever
    # the body's inertia is, which is the least known of all the parameters.
    innovation = (pitch_rate - expected[4]) * (r - (r + coupling / along) * lasting[0])
    speeds = ca.vertcat(expected[3] + innovation, expected[5])
    mean_speed = expected[0] / period + innovation / 2
    slip = (rolling - mean_speed) * design.has_encoders
    errors = ca.vertcat(clip(slip, _max_innovation(design)), turning - speeds[1])

    fast, slow = np.exp(-design.settings.speed_bandwidth * period * np.array([1, _LOAD_SHARE]))
    response = levers * design.torque_per_command * period * lasting / inertias
    load_gain = (1 - fast * np.exp(-decay)) * (1 - slow) / response
    load = clip(memory["load"] + ca.DM(load_gain) * errors, design.command_limit)
    return speeds + (1 - fast * slow) * errors, load, period * (mean_speed + slip)


def _max_innovation(design: Regulator) -> float:
    """Return the largest plausible innovation of the encoders, m/s. More means wheel spin."""
    p, counts = design.parameters, getattr(design.motor, "encoder_counts", None)
    count = p.wheel_radius * 2 * math.pi / counts if counts else 0.0
    return _INNOVATION_LIMIT * p.gravity / design.pace + count * design.settings.rate


def _tilt_correction(
    design: Regulator, memory: Named, pitch: Expr, force: Expr, now: Named
) -> tuple[Expr, Expr, Expr]:
    """Return what to take from the pitch and add to the gyro's bias, and the IMU's new speed."""
    settings, (x, y, z) = design.settings, design.robot.imu.position - design.axle.center
    sin, cos, period = ca.sin(pitch), ca.cos(pitch), settings.period
    by_wheels = now["speed"] + (z * cos - x * sin) * now["pitch_rate"] - y * now["yaw_rate"]
    forward = cos * force[0] + sin * force[2] + (x * cos + z * sin) * now["yaw_rate"] ** 2
    by_imu = ca.if_else(memory["has_started"], memory["imu_speed"] + period * forward, by_wheels)
    _, first, second, third = period * np.poly(-settings.tilt_bandwidth * np.array([3, 1, 0.25]))
    mismatch = by_imu - by_wheels
    angle = clip(mismatch, _MAX_MISMATCH) / design.parameters.gravity
    return second * angle, third * angle, by_imu - min(first, 1) * mismatch
