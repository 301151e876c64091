"""OCS2's centroidal model: its state and input, and how one drives the other."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Literal

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import FloatingTree, SpatialInertia, Tree, constant, inverse_3x3
from robot_dynamics.errors import ModelError
from robot_dynamics.mpc.problem.feet import Foot
from robot_dynamics.mpc.problem.formulas import momentum_rate, numbers_or_symbols
from robot_dynamics.orientation import (
    angular_velocity_from_zyx_rates,
    quat_to_zyx,
    zyx_rates_from_angular_velocity,
    zyx_to_quat,
    zyx_to_rotmat,
)
from robot_dynamics.robot import Arm, Robot

LINEAR, ANGULAR, POSITION, ZYX = (slice(start, start + 3) for start in (0, 3, 6, 9))
BASE = 12  # the states that come before the joints
JOINTS = slice(BASE, None)
HEIGHT, YAW = 8, 9
MAX_JOINTS = 36  # the machine code grows with the cube of their number


def planned_feet(robot: Robot) -> list[Foot]:
    """Return a robot's feet, in the order of its legs, or raise if the MPC cannot walk on them."""
    poses = robot.body_poses(robot.standing_joints)
    feet = [Foot.of(robot, leg, poses) for leg in robot.feet]
    if why := _why_refused(robot, feet):
        can_learn = len(robot.legs) > 1 or robot.balances
        raise ModelError(
            f"{robot.name} cannot walk by MPC: {why}"
            + " `robodyn balance ROBOT` drives a robot on two wheels." * robot.balances
            + " It can be trained to walk: robodyn train ROBOT" * can_learn
        )
    return feet


def _why_refused(robot: Robot, feet: list[Foot]) -> str | None:
    if len(feet) < len(robot.legs) or robot.wheels:
        return "the MPC plans steps with feet that stay put, and its wheels roll."
    if len(feet) < 2:
        return f"the MPC needs two legs or more. {robot.describe_legs()}"
    for foot in feet:
        along, across, lifts = foot.driven[:3]
        if not (lifts and along):
            return (
                f"the joints of leg {foot.leg.name} cannot both lift its foot and swing it. If the "
                "leg stands straight, give its knee a `standing` bend in a robot TOML."
            )
        if len(feet) == 2 and not across:
            return "on two legs it must step sideways to balance, and no joint moves its feet so."
    if (count := sum(len(leg.joints) for leg in robot.legs)) > MAX_JOINTS:
        return f"its legs have {count} joints, and the MPC takes {MAX_JOINTS} at most."
    return None


class CentroidalModel:
    """A legged robot's momentum and kinematics. Methods take one state, as numbers or as symbols.

    The state is the centre of mass's velocity, the angular momentum about it divided by the mass
    (both in world axes), the base's position, its (yaw, pitch, roll), and the planned `joints`:
    the legs', then those of an `arm`, if one is given. Other joints stay as they stand.

    The input is the ground's force on each foot, in the order of `Robot.legs`; the moments on
    those that are lines or soles, in their own axes; and the planned joints' velocities. A
    quadruped has 24 states and 24 inputs, and so has a biped with six joints in each leg.

    The "full" model has the true inertia at each pose. The single rigid body, "srbd", keeps that
    of the legs' `default_joints` (by default the standing pose).
    """

    def __init__(
        self,
        robot: Robot,
        kind: Literal["srbd", "full"] = "srbd",
        default_joints: ArrayLike | None = None,
        arm: Arm | None = None,
    ) -> None:
        self.robot, self.kind, self.arm, self.feet = robot, kind, arm, planned_feet(robot)
        # As in OCS2, legs are sorted by the name of their first joint, and run from the hip down.
        legs = sorted(robot.legs, key=lambda leg: robot.joints[leg.joints[0]].name)
        self.leg_joints = [joint for leg in legs for joint in leg.joints]
        self.joints = [*self.leg_joints, *(arm.joints if arm else ())]  # indices in Robot.joints
        self.default_joints: Array = robot.standing_joints[self.joints]
        if default_joints is not None:
            self.default_joints[: len(self.leg_joints)] = default_joints
        ends = np.cumsum([3 * len(legs), *(len(foot.turns) for foot in self.feet)]).tolist()
        self.state_size, self.input_size = BASE + len(self.joints), ends[-1] + len(self.joints)
        # Parts of the input. `wrenches` is the forces and the moments.
        self.forces, self.moments = slice(0, ends[0]), slice(ends[0], ends[-1])
        self.wrenches, self.rates = slice(0, ends[-1]), slice(ends[-1], self.input_size)
        # By foot: where its force and then its moments are among the wrenches.
        self.foot_rows = [
            [*range(3 * i, 3 * i + 3), *range(*span)] for i, span in enumerate(pairwise(ends))
        ]

    def by_row(self, values: Iterable[Expr]) -> Expr:
        """Return symbols in the order of the wrenches, given each foot's: one, or one per row."""
        column = ca.SX.zeros(self.wrenches.stop)
        for rows, value in zip(self.foot_rows, values, strict=True):
            column[rows] = value
        return column

    @property
    def joint_names(self) -> list[str]:
        """The names of the state's joints, in order."""
        return [self.robot.joints[joint].name for joint in self.joints]

    @cached_property
    def _nominal_inertia(self) -> SpatialInertia:
        return Tree(self.robot, self._all_positions(constant(self.default_joints))).composites[0]

    @property
    def nominal_com(self) -> Array:
        """The centre of mass (3,) in the base at the default joints, m."""
        return ca.evalf(self._nominal_inertia.com).full().ravel()

    @property
    def nominal_inertia(self) -> Array:
        """The inertia (3, 3) about that centre, in the base's axes, kg·m²."""
        return ca.evalf(self._nominal_inertia.about_com).full()

    @property
    def falling_time(self) -> float:
        """The time constant of the standing robot as an inverted pendulum, s."""
        return math.sqrt((self.robot.standing_height + self.nominal_com[2]) / self.robot.gravity)

    def standing_at(self, joints: ArrayLike) -> Robot:
        """Return the robot standing with its legs' joints at positions, in the state's order."""
        positions = self.robot.standing_joints.copy()
        positions[self.leg_joints] = joints
        return self.robot.standing_at(positions)

    def _all_positions(self, planned: Expr) -> Expr:
        positions = constant(self.robot.standing_joints)
        positions[self.joints] = planned
        return positions

    def distribute(self, planned_rates: Expr) -> Expr:
        """Return the rates of all joints in `qvel` order, given those of the state's joints."""
        rates = ca.SX.zeros(len(self.robot.joints))
        rates[self.joints] = planned_rates
        return rates

    spread = distribute  # its name in release 0.1

    def posed(self, state: Expr) -> FloatingTree:
        """Return the whole robot at a symbolic state."""
        joints = self._all_positions(state[JOINTS])
        return FloatingTree(self.robot, state[POSITION], zyx_to_rotmat(state[ZYX]), joints)

    def _inertia_and_momentum(
        self, tree: Tree, joint_rates: Expr
    ) -> tuple[SpatialInertia, Expr, Expr]:
        """Return the inertia, and the linear and centroidal momentum of the legs' own motion."""
        if self.kind == "srbd":
            return self._nominal_inertia, ca.SX.zeros(3), ca.SX.zeros(3)
        whole, momentum = tree.composites[0], tree.joint_momenta @ joint_rates
        return whole, momentum[:3], momentum[3:] - ca.cross(whole.com, momentum[:3])

    def _motion(self, at: FloatingTree, state: Expr, inputs: Expr) -> tuple[Expr, Expr]:
        """Return `qvel`, and the centre of mass in the base."""
        rates, mass = self.distribute(inputs[self.rates]), self.robot.mass
        whole, linear, angular = self._inertia_and_momentum(at.tree, rates)
        spin = inverse_3x3(whole.about_com) @ (
            mass * (at.world_R_base.T @ state[ANGULAR]) - angular
        )
        relative = ca.cross(spin, whole.com) + linear * (1 / mass)
        return ca.vertcat(state[LINEAR] - at.world_R_base @ relative, spin, rates), whole.com

    @numbers_or_symbols
    def flow(self, state: Expr, inputs: Expr) -> Expr:
        """Return the state's rate of change."""
        at, mass = self.posed(state), self.robot.mass
        qvel, com = self._motion(at, state, inputs)
        arms = ca.vertcat(
            *(
                at.world_R_base @ (foot.position(at) + foot.edge_shift(at) - com)
                for foot in self.feet
            )
        )
        rate = momentum_rate(mass, ca.SX.zeros(3), arms, inputs[self.forces], self.robot.gravity)
        if self.moments.stop > self.moments.start:
            axes = ca.horzcat(*(foot.turn_axes(at) for foot in self.feet))
            rate[ANGULAR] += at.world_R_base @ (axes @ inputs[self.moments])
        return ca.vertcat(
            rate * (1 / mass),
            qvel[:3],
            zyx_rates_from_angular_velocity(state[ZYX], at.world_R_base @ qvel[3:6]),
            inputs[self.rates],
        )

    @numbers_or_symbols
    def foot_positions(self, state: Expr) -> Expr:
        """Return the feet's positions (legs, 3) in the world, m."""
        at = self.posed(state)
        return ca.horzcat(*(at.in_world(foot.position(at)) for foot in self.feet)).T

    def moving(self, state: Expr, flow: Expr) -> tuple[FloatingTree, Expr]:
        """Return the whole robot at a symbolic state, and its `qvel`, given the state's `flow`."""
        at = self.posed(state)
        spin = at.world_R_base.T @ angular_velocity_from_zyx_rates(state[ZYX], flow[ZYX])
        return at, ca.vertcat(flow[POSITION], spin, self.distribute(flow[JOINTS]))

    @numbers_or_symbols
    def foot_velocities(self, state: Expr, flow: Expr) -> Expr:
        """Return the feet's velocities (legs, 3) in the world, given the state's `flow`, m/s."""
        at, qvel = self.moving(state, flow)
        jacobians = (at.tree.jacobian(x.leg.contact.body, x.position(at)) for x in self.feet)
        velocities = (qvel[:3] + at.world_R_base @ (x[:, 3:] @ qvel[3:]) for x in jacobians)
        return ca.horzcat(*velocities).T

    def wrench_jacobian(self, at: FloatingTree) -> Expr:
        """Return the map from `qvel` to the motion along each of the input's wrenches."""
        bodies = [(foot.leg.contact.body, foot) for foot in self.feet]
        return ca.vertcat(
            *(at.jacobian(body, foot.position(at)) for body, foot in bodies),
            *(foot.turn_axes(at).T @ at.tree.spin_jacobian(body) for body, foot in bodies),
        )

    @numbers_or_symbols
    def joint_jacobian(self, state: Expr) -> Expr:
        """Return the map from the input's joint velocities to the feet's (3 legs,), world axes."""
        columns = [6 + joint for joint in self.joints]
        return self.wrench_jacobian(self.posed(state))[self.forces, columns]

    @numbers_or_symbols
    def qpos(self, state: Expr) -> Expr:
        """Return the `qpos` of a state."""
        joints = self._all_positions(state[JOINTS])
        return ca.vertcat(state[POSITION], zyx_to_quat(state[ZYX]), joints)

    @numbers_or_symbols
    def qvel(self, state: Expr, inputs: Expr) -> Expr:
        """Return the `qvel` of a state and an input."""
        return self._motion(self.posed(state), state, inputs)[0]

    @numbers_or_symbols
    def state(self, qpos: Expr, qvel: Expr) -> Expr:
        """Return the state of a measured robot. Its yaw is in [-pi, pi]."""
        at, mass = FloatingTree.at(self.robot, qpos), self.robot.mass
        whole, linear, angular = self._inertia_and_momentum(at.tree, qvel[6:])
        relative = ca.cross(qvel[3:6], whole.com) + linear / mass
        return ca.vertcat(
            qvel[:3] + at.world_R_base @ relative,
            at.world_R_base @ (whole.about_com @ qvel[3:6] + angular) / mass,
            qpos[:3],
            quat_to_zyx(qpos[3:7]),
            qpos[[7 + joint for joint in self.joints]],
        )
