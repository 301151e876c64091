"""The robot's motion without contact: motors, forces, and the factors of the mass matrix.

With M = Lᵀ D L, the solver works on u = √D L Δv, the change of velocity in coordinates where the
mass matrix is the identity. A constraint's row J becomes J L⁻¹ / √D, as sparse as J itself. Its
effective mass is then the inverse of its squared length, and an impulse adds a multiple of it to u.
"""

from typing import NamedTuple

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program
from robot_dynamics.dynamics import Factor, Tree, constant, force_at
from robot_dynamics.hardware import Actuators, Motors, MusclePairs, torque_bounds
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.physics.world import World


class Drive(NamedTuple):
    """What the motors do in a step. A joint gets `torques` less `inertia` × acceleration."""

    torques: Expr  # N·m
    inertia: Expr  # kg·m²: the implicit part of the PD law


def motor_drive(world: World, actuators: Actuators) -> Drive:
    """Return what the world's command gives.

    The PD law is explicit as far as the rotor's inertia alone keeps that stable, and implicit
    beyond. A motor at its limit follows the same law with its gains scaled down to that limit.
    """
    motors, dt = Motors(world.robot, curve=actuators.curve), world.constants.dt
    command: Expr = motors.obeyed(world.command, world.qpos[7:, 0])
    velocities = world.qvel[6:, 0]
    curve = "flat" if world.settings.clamp_speed and motors.curve == "fade" else motors.curve
    shares, limits = (
        velocities * constant(motors.inverse_speed_limits),
        constant(motors.torque_limits),
    )
    lower, upper = torque_bounds(shares, limits, curve)
    demand = command.demand(world.qpos[7:, 0], velocities)
    torques = ca.fmin(ca.fmax(demand, lower), upper)
    gains = world.strength * ca.fmin((ca.fabs(torques) + 1e-12) / (ca.fabs(demand) + 1e-12), 1)
    needed = gains * dt * (command.kd + command.kp * (dt / 2))
    return Drive(world.strength * torques, ca.fmax(needed - world.armature, 0))


def drive(program: Program, world: World, actuators: Actuators) -> Drive:
    """Append the stage in which motors or muscles follow the command, and return what they do."""
    if actuators.muscles is None:
        torques, inertia = motor_drive(world, actuators)
        world.layout.field("drive_inertia", inertia.numel(), "local")
        return Drive(*program.stage(torques=torques, drive_inertia=inertia))
    positions, velocities = world.qpos[7:, 0], world.qvel[6:, 0]
    before = world.layout.field("activations", (len(world.robot.joints), 2))
    demand = world.command.demand(positions, velocities)
    after, torques = MusclePairs(world.robot, actuators.muscles).step(
        ca.horzsplit(before), demand, positions, velocities, world.constants.dt
    )
    [torques, _] = program.stage(torques=world.strength * torques, activations=ca.horzcat(*after))
    return Drive(torques, ca.SX(len(world.robot.joints), 1))


class Motion:
    """Appends the stage that starts a step, and holds the symbols of its results.

    Poses, twists and axes are in the base's frame.
    """

    def __init__(self, program: Program, world: World, drive: Drive, gravity: Expr) -> None:
        self.drive = drive
        robot, dt, qvel = world.robot, world.constants.dt, world.qvel
        tree = Tree(robot, world.qpos[7:, 0], world.masses, world.com, world.inertia_scale)
        rotation, whole = quat_to_rotmat(world.qpos[3:7]), tree.composites[0]

        # Forces are computed in an inertial frame that moves with the base.
        comoving = ca.vertcat(ca.SX.zeros(3), qvel[3:])
        upward = ca.vertcat(gravity * rotation[2, :].T, ca.SX.zeros(robot.nv - 3))
        push = force_at(rotation.T @ world.push_force, world.com)
        push[3:] += rotation.T @ world.push_torque
        damping = ca.vertcat(ca.SX.zeros(6), world.damping)
        force = (
            ca.vertcat(push, drive.torques)
            - damping * qvel
            - tree.inverse_dynamics(comoving, upward)
        )
        # Damping is implicit, as in MuJoCo.
        rotors = world.armature - constant(robot.joint_values("armature"))  # beyond the tree's
        implicit = dt * damping + ca.vertcat(ca.SX(6, 1), drive.inertia + rotors)
        factor = Factor.of(ca.sparsify(tree.mass_matrix() + ca.diag(implicit)))
        scales = ca.sqrt(factor.reciprocals)
        change = scales * factor.inwards(dt * force)

        # Results are computed in turn. This order finishes a limb while it is in the registers.
        leaves_first = ca.horzcat(change, factor.lower, scales)[::-1, :].T
        _, *kept = program.settle(
            leaves_first,
            rotation,
            ca.vertcat(rotation.T @ qvel[:3], qvel[3:]),
            ca.horzcat(*tree.rotations),
            ca.horzcat(*tree.origins),
            ca.horzcat(ca.SX(6, 0), *tree.axes),
            ca.horzcat(*tree.twists(comoving)),
            factor.lower,
            scales,
            change,
            whole.com,
            whole.about_com,
        )
        self.world_R_base, self.velocity, rotations, self.origins, self.axes = kept[:5]
        self.comoving_twists, lower, self._scales, self.change, self.com, self.inertia = kept[5:]
        self.rotations, self._factor = ca.horzsplit(rotations, 3), Factor(lower, None)

    def whitened(self, rows: Expr) -> Expr:
        """Return constraints' rows, given as columns (nv, n), in the solver's coordinates."""
        return ca.diag(self._scales) @ self._factor.inwards(rows)

    def velocity_change(self) -> Expr:
        """Return the change of the tree's velocity that `change` stands for."""
        return self._factor.outwards(self._scales * self.change)


def dot(row: Expr, vector: Expr, start: Expr) -> Expr:
    """Return start + row · vector, adding the base's six entries last.

    Every constraint changes those entries, so they are the critical path of each sweep.
    """
    terms = [row[i] * vector[i] for i in range(row.numel())]
    return sum(terms[:2], sum(terms[6:], start)) + sum(terms[2:4]) + sum(terms[4:6])
