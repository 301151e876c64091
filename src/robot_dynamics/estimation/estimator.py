"""The estimator: one compiled step of all its filters, and their initialisation."""

import math

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics.compiler import Batch, Layout, Parameters, Program, Traced, compiled
from robot_dynamics.dynamics import Tree, constant
from robot_dynamics.errors import MeasurementError, ModelError, check_types
from robot_dynamics.estimation import filters
from robot_dynamics.estimation.filters import BIAS, FEET, POSITION, VELOCITY
from robot_dynamics.estimation.settings import EstimatorSettings
from robot_dynamics.hardware import Measurement, Readings, base_rotation
from robot_dynamics.orientation import (
    quat_multiply,
    quat_to_rotmat,
    quat_to_yaw,
    rotmat_to_quat,
    zyx_to_quat,
)
from robot_dynamics.robot import Robot, contact_centers

_INITIAL_VARIANCES = (0, 0.01, 0.01)  # of position, velocity and bias; the feet's are zero
_MAX_GAP = 0.1  # s: the longest time over which the accelerometer is integrated
_SENSED = "orientation", "gyro", "accelerometer", "joint_positions", "joint_velocities"


def trace_estimator(robot: Robot, given: EstimatorSettings) -> Traced:
    """Return the program of one update."""
    layout = Layout(lanes=1)
    settings = Parameters(layout).settings("settings", given)
    program, joints, imu = Program(layout), len(robot.joints), robot.imu
    legs, rows = len(robot.legs), FEET + len(robot.legs)
    orientation, gyro, accelerometer, positions, speeds = map(
        layout.field, _SENSED, (4, 3, 3, joints, joints)
    )
    dt, has_sensors, has_torques = ca.vertsplit(layout.field("clock", 3))
    sensed, torques = layout.field("foot_contact", legs), layout.field("torques", joints)
    heading, quat = layout.field("heading", 4), layout.field("quat", 4)
    rates_before, loads = layout.field("rates", 3 + joints), layout.field("loads", legs)
    mean, covariance = layout.field("mean", (rows, 3)), layout.field("covariance", (rows, rows))

    base_R_imu, arm = constant(imu.rotation), constant(imu.position)
    spin, force = base_R_imu @ gyro, base_R_imu @ accelerometer
    unmounted = quat_multiply(orientation, constant(rotmat_to_quat(imu.rotation.T)))
    measured = quat_multiply(heading, unmounted)
    turned = filters.fused_orientation(quat, spin, measured, dt, settings.orientation_lag)
    world_R_base, tree = quat_to_rotmat(turned), Tree(robot, positions)

    rates = ca.vertcat(spin, speeds)
    velocity, change = ca.vertcat(ca.SX.zeros(3), rates), (rates - rates_before) / dt
    at_base = force - ca.cross(change[:3], arm) - ca.cross(spin, ca.cross(spin, arm))
    forces = filters.foot_forces(tree, velocity, ca.vertcat(at_base, change), torques)
    upward = (world_R_base[2, :] @ ca.horzcat(*forces)).T / robot.weight
    loads = filters.low_pass(loads, has_torques * upward, dt, settings.load_lag)
    is_pressed = ca.if_else(has_torques, loads > settings.contact_load, 1)
    contacts = ca.if_else(has_sensors, sensed >= settings.contact_threshold, is_pressed)
    load_trust = ca.fmin(ca.fmax(loads / (2 * settings.contact_load), 0), 1) ** 2

    offsets, rolls, velocities = filters.leg_odometry(tree, velocity, world_R_base)
    acceleration = world_R_base @ force - ca.vertcat(0, 0, robot.gravity)
    bearing = contacts * ca.if_else(has_torques, load_trust, 1)
    expected = mean[VELOCITY, :].T + dt * acceleration
    trust = filters.innovation_gate(bearing, velocities, expected, settings.slip_speed)
    # The bias is fixed in the robot, so it turns with it.
    mean = ca.SX(mean)
    mean[BIAS, :] = mean[BIAS, :] @ quat_to_rotmat(quat) @ world_R_base.T
    both = filters.predict(mean, covariance, acceleration, rolls, trust, dt, settings)
    mean, covariance = filters.correct(*both, offsets, velocities, trust, dt, settings)
    band = settings.level_band * robot.standing_height
    mean, levels = filters.levelled(mean, layout.field("levels", legs), bearing, dt, band)
    program.stage(
        levels=levels,
        quat=turned,
        rates=rates,
        loads=loads,
        mean=mean,
        covariance=covariance,
        contacts=contacts,
        qpos=ca.vertcat(mean[POSITION, :].T - world_R_base @ arm, turned, positions),
        qvel=ca.vertcat(mean[VELOCITY, :].T - world_R_base @ ca.cross(spin, arm), rates),
    )
    return Traced([program])


class Estimator:
    """Turns a legged robot's `Readings` into its state.

    The world frame starts under the robot, with x along its heading and the lowest sole at z = 0.
    Position is not observable, so it drifts. The constructor compiles the filters.
    """

    def __init__(self, robot: Robot, settings: EstimatorSettings | None = None) -> None:
        check_types(robot=(robot, Robot), settings=(settings, EstimatorSettings | None))
        if len(robot.feet) < 2:
            raise ModelError(
                f"The estimator is for bipeds, quadrupeds and other robots on feet, not "
                f"{robot.name}. {robot.describe_legs()}"
            )
        self.robot, self.settings = robot, settings or EstimatorSettings()
        layout, [self._kernel], _ = compiled(trace_estimator, robot, self.settings)
        self._batch = Batch(layout, 1)
        fields = (name for name, field in layout.fields.items() if field.space == "state")
        self._fields = {name: self._batch.first(name) for name in fields}
        self.reset()

    def reset(self) -> None:
        """Forget the past. The next readings should be of a robot at rest."""
        self._time = math.inf

    def update(
        self, time: float, readings: Readings, torques: ArrayLike | None = None
    ) -> Measurement:
        """Return the state at a time, with the feet's `contacts`.

        `torques` are what the joints gave since the last readings, N·m. They show which feet carry
        load. With neither them nor foot sensors, all feet count as down.
        """
        readings.check(self.robot, time)
        return self.update_unchecked(time, readings, torques)

    def update_unchecked(
        self, time: float, readings: Readings, torques: ArrayLike | None
    ) -> Measurement:
        """Like `update`, for readings that have passed their `check`."""
        fields, settings = self._fields, self.settings
        if torques is not None and not np.isfinite(torques).all():
            raise MeasurementError(f"At {time:.4f} s the torques are {torques}; give finite ones.")
        if time != self._time:
            for name in _SENSED:
                fields[name][:] = getattr(readings, name)
            if time < self._time:
                self._start(readings)
            if has_sensors := settings.foot_sensors and len(readings.foot_contact) > 0:
                fields["foot_contact"][:] = readings.foot_contact
            fields["torques"][:] = 0 if torques is None else torques
            dt = min(max(time - self._time, 1e-6), _MAX_GAP)
            fields["clock"][:] = dt, has_sensors, torques is not None
            self._kernel(self._batch)
            self._time = time
        return Measurement(time, fields["qpos"], fields["qvel"], readings, fields["contacts"] > 0)

    def _start(self, readings: Readings) -> None:
        robot, fields = self.robot, self._fields
        quat, spin = base_rotation(robot.imu.rotation, readings.orientation, readings.gyro)
        fields["heading"][:] = zyx_to_quat(np.array([-quat_to_yaw(quat), 0, 0]))
        fields["quat"][:] = quat_multiply(fields["heading"], quat)
        fields["rates"][:] = np.r_[spin, readings.joint_velocities]
        fields["loads"][:] = 1 / len(robot.legs)
        soles = contact_centers(robot, robot.body_poses(readings.joint_positions))
        points = np.array([robot.imu.position, *soles]) @ quat_to_rotmat(fields["quat"]).T
        points[:, 2] -= (points[1:, 2] - [leg.contact.radius for leg in robot.legs]).min()
        fields["mean"][:] = np.vstack([points[0], np.zeros((2, 3)), points[1:]]).T.ravel()
        fields["levels"][:] = points[1:, 2]
        fields["covariance"][:] = np.diag(np.pad(_INITIAL_VARIANCES, (0, len(soles)))).ravel()
