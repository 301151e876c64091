"""MuJoCo as a plant."""

from typing import Any

import mujoco
import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError, ModelError
from robot_dynamics.hardware import CONTACT_FADE, contact_fade
from robot_dynamics.obstacles import distance, near
from robot_dynamics.robot import UP, Robot
from robot_dynamics.runs.stepped import SteppedPlant

_WARNING = mujoco.mjtWarning
_BAD_NUMBERS = slice(int(_WARNING.mjWARN_BADQPOS), int(_WARNING.mjWARN_BADCTRL) + 1)


class MujocoPlant(SteppedPlant):
    """A `Plant` in MuJoCo. `model` and `data` are MuJoCo's own, for those who want to look inside.

    Its options are `timestep`, `pushes`, `terrain`, `actuators`, `sensors`, `seed`, `start`,
    `payload`, `friction`, `obstacles` and `self_collision`.
    """

    engine = "mujoco"

    def __init__(self, robot: Robot, **options: Any) -> None:
        super().__init__(robot, **options)
        try:
            self.model = mujoco.MjModel.from_xml_string(self.to_mjcf())
        except ValueError as error:
            raise ModelError(f"MuJoCo cannot simulate {robot.name}: {error}") from error
        self.data, self._posed = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self.reset()

    def _restart(self) -> None:
        mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        if self.start is not None:
            self.data.qpos = self.start

    def _state(self) -> tuple[Array, Array]:
        return self.data.qpos, self.data.qvel

    def _advance(self, torques: Array, push: tuple[float, float, float]) -> None:
        self.data.ctrl = torques
        if self.pushes:
            self.data.xfrc_applied[1, :3] = push
        if self.robot.drives.gear_loss:
            self._step_through_gears(torques)
        else:
            mujoco.mj_step(self.model, self.data)
        # MuJoCo only warns, and goes on from the model's first pose: a robot that seems upright.
        if any(self.data.warning.number[_BAD_NUMBERS].tolist()):
            raise ConfigError(
                f"MuJoCo diverged at {self._steps * self.timestep:.4f} s, with torques up to "
                f"{np.abs(torques).max(initial=0):.3g} N·m. Lower the controller's gains, or give "
                f"the joints of {self.robot.name} a torque_limit and more armature."
            )

    def _step_through_gears(self, torques: Array) -> None:
        """Step with the gears' friction, and take that off `torques`, so that a replay agrees."""
        bounds, data = self.model.dof_frictionloss[6:], self.data
        own = bounds.copy()
        bounds += self.robot.drives.gear_loss * np.abs(torques)
        mujoco.mj_step(self.model, data)
        bounds[:] = own
        rows = data.efc_type == mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF
        joints, forces = data.efc_id[rows] - 6, data.efc_force[rows]
        torques[joints] += forces - forces.clip(-own[joints], own[joints])
        limits = self._motors.torque_limits
        torques[:] = torques.clip(-limits, limits)

    def _foot_contact(self) -> Array:
        # `data` holds the poses from before the step, which the forces need. So use a copy.
        posed = self._posed
        posed.qpos = self.data.qpos
        mujoco.mj_kinematics(self.model, posed)
        contacts, rotations = [leg.contact for leg in self.robot.legs], posed.xmat.reshape(-1, 3, 3)
        balls = [x.lowest_ball(posed.xpos[x.body + 1], rotations[x.body + 1], UP) for x in contacts]
        soles, radii = np.reshape(balls, (-1, 3)), np.array([x.radius for x in contacts])
        gaps = soles[:, 2] - (self.terrain.height(*soles[:, :2].T) if self.terrain else 0)
        for shape in near(self.obstacles, soles[:, :2], radii.max(initial=0) + CONTACT_FADE):
            gaps = np.minimum(gaps, distance(shape, soles))
        return contact_fade(gaps - radii)

    def signals(self) -> dict[str, Any]:
        """Return the ground's force on each lower leg or wheel over the last step, N."""
        if not self._contact_bodies:
            return super().signals()
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return super().signals() | {
            name: self.data.cfrc_ext[1:, 3:][bodies]
            for name, bodies in self._contact_bodies.items()
        }
