"""One robot in one world, behind the simplest interface."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import finite_array
from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputError
from robot_dynamics.hardware import JointCommand
from robot_dynamics.loading import load_robot
from robot_dynamics.physics.quaternion import Quaternion
from robot_dynamics.physics.rigid_body import RigidBody, substeps_in
from robot_dynamics.physics.settings import PhysicsSettings
from robot_dynamics.physics.simulator import Simulator
from robot_dynamics.robot import Robot


class PhysicsEngine:
    """A `Simulator` with one world, by default of the built-in `dog`.

    `body` is the base, as a `RigidBody`. Its state and mass may be changed, and forces added to
    it, between steps. Its `inertia` is the robot's, which the engine scales with a new mass.
    `settings=PhysicsSettings.assisted()` gives the forgiving world.
    """

    def __init__(
        self,
        gravity: float | None = None,
        *,
        robot: Robot | None = None,
        settings: PhysicsSettings | None = None,
    ) -> None:
        self.robot, self._settings = robot or load_robot("dog"), settings or PhysicsSettings()
        if gravity is not None:
            self._settings = replace(self._settings, gravity=gravity)
        self._command = JointCommand()
        self.simulator = Simulator(self.robot, threads=1, settings=self._settings)
        base = self.robot.bodies[0].inertia
        self.body = RigidBody(base.mass, inertia=base.matrix)
        self._read_body()

    def apply_motor_torques(self, torques: ArrayLike) -> None:
        """Set the motors' torques, N·m in `qpos` order, until they are set again."""
        values = finite_array("torques", torques)
        if values.shape != (len(self.robot.joints),):
            raise InputError(f"torques has shape {values.shape}; give {len(self.robot.joints)}.")
        self._command = JointCommand(torque=values)

    def step(self, dt: float = 0.02) -> None:
        """Advance by `dt` seconds, in substeps of 5 ms or less."""
        count, body = substeps_in(dt), self.body
        if not np.array_equal(body.inertia, (base := self.robot.bodies[0]).inertia.matrix):
            raise InputError(
                "body.inertia was changed, but it is compiled into the engine. Give `moments` "
                f"under [link.{base.name}] in a robot TOML, and pass that robot as `robot`."
            )
        if abs(dt / count - self.simulator.dt) > 1e-12:
            worlds = replace(self.simulator.save(), _origin={})  # its state suits any dt
            self.simulator = Simulator(self.robot, 1, dt / count, 1, settings=self._settings)
            self.simulator.restore(worlds)
        simulator = self.simulator
        if not np.array_equal(self._body_state(), self._last_read):
            arm = body.orientation.rotate_vector(simulator.com[0])
            simulator.qpos[0, :7] = *(body.pos - arm), *np.asarray(body.orientation)
            simulator.qvel[0, :3] = body.linear_vel - np.cross(body.angular_vel, arm)
            simulator.qvel[0, 3:6] = body.orientation.inverse().rotate_vector(body.angular_vel)
        simulator.masses[0, 0] = body.mass
        simulator.push_force, simulator.push_torque = body.force, body.torque
        simulator.step(self._command, count)
        self._read_body()

    def reset(self) -> None:
        """Stand the robot up again, with its motors off."""
        self._command = JointCommand()
        self.simulator.reset()
        self._read_body()

    def _body_state(self) -> Array:
        body = self.body
        return np.r_[body.pos, np.asarray(body.orientation), body.linear_vel, body.angular_vel]

    def _read_body(self) -> None:
        body, qpos, qvel = self.body, self.simulator.qpos[0], self.simulator.qvel[0]
        body.orientation = Quaternion(*qpos[3:7])
        arm, body.angular_vel = body.orientation.rotate_vector([self.simulator.com[0], qvel[3:6]])
        body.pos, body.linear_vel = qpos[:3] + arm, qvel[:3] + np.cross(body.angular_vel, arm)
        body.force, body.torque, self._last_read = np.zeros(3), np.zeros(3), self._body_state()

    @property
    def joint_angles(self) -> Array:
        """The joints' positions, rad."""
        return self.simulator.qpos[0, 7:].copy()

    @property
    def joint_velocities(self) -> Array:
        """The joints' velocities, rad/s."""
        return self.simulator.qvel[0, 6:].copy()

    @property
    def foot_contact_states(self) -> Array:
        """For the feet LF, RF, LH and RH: 1 on the ground, fading to 0 at 0.05 m above it."""
        return self.simulator.foot_contact[0]
