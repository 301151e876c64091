"""One step of the world, as a program: the table of contents of the engine.

Motors give torques, and the articulated dynamics give the motion without contact. Points that are
near the ground, or will be after the step, become contacts. Sweeps of sequential impulses, started
from the last step's, solve each contact's normal and friction together, so three or four are usual.
Semi-implicit Euler integrates, but a fast spin's gyroscopic term takes the midpoint rule, so that a
tumbling body keeps its energy and momentum.
"""

import casadi as ca
import numpy as np
from numpy.typing import DTypeLike

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Layout, Program, Traced
from robot_dynamics.dynamics import FloatingTree, constant
from robot_dynamics.hardware import Actuators, contact_fade
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.physics.collision.candidates import Candidates, limbs
from robot_dynamics.physics.collision.ground import Ground, HeightField, Plane, is_steep
from robot_dynamics.physics.collision.pairing import (
    Bodies,
    obstacle_hash,
    obstacle_pairs,
    self_pairs,
)
from robot_dynamics.physics.collision.shapes import GroundKind, Outline
from robot_dynamics.physics.collision.steps import Steps
from robot_dynamics.physics.contact.dents import Dents
from robot_dynamics.physics.contact.ground import GroundContacts, SoilContacts
from robot_dynamics.physics.contact.joints import JointRows
from robot_dynamics.physics.contact.pairs import PairContacts
from robot_dynamics.physics.contact.rows import Contacts
from robot_dynamics.physics.formulas import advance_body, gravity_factor
from robot_dynamics.physics.motion import Motion, drive
from robot_dynamics.physics.settings import PhysicsSettings
from robot_dynamics.physics.world import World
from robot_dynamics.robot import Robot, colliding_shapes
from robot_dynamics.terrain import Terrain

# Beyond these speeds a step is inaccurate, and its explicit terms would diverge.
_MAX_TURN = 0.5  # rad in a step, of the base and of a joint
_MAX_WHEEL_TURN = 10.0  # rad in a step
_MAX_SPEED = 1000.0  # m/s
_MIN_NORMAL_Z = 0.5  # the cosine of the steepest face of an obstacle that a foot sensor detects


class Engine:
    """Programs on one layout: `step` advances by "substeps", and `observe` finds the feet.

    `step` is `substep` in a loop and then `report`, so other programs can be built from those.
    """

    def __init__(
        self,
        robot: Robot,
        settings: PhysicsSettings,
        actuators: Actuators,
        terrain: Terrain | None,
        dtype: DTypeLike,
        has_inertia_scale: bool = False,
        obstacles: Obstacles | None = None,
        device: str = "cpu",
    ) -> None:
        self.layout = Layout(dtype, device=device)
        self.world = World(self.layout, robot, settings)
        if has_inertia_scale:
            self.world.inertia_scale = self.layout.field("spread", len(robot.bodies))
        self._outlines = {
            index: Outline(body, _kind_of(terrain))
            for index, body in enumerate(robot.bodies)
            if body.shapes
        }
        self.ground = self._ground_for(terrain)
        self.dents = Dents(self.layout, robot, settings.soil) if settings.soil else None
        self._obstacles = (
            obstacle_hash(self.layout, robot, obstacles) if obstacles and self._outlines else None
        )
        self.substep, self.report, self.step, self.observe = map(Program, [self.layout] * 4)
        self._report(self._substep(actuators))
        with self.step.loop(count=self.world.substeps):
            self.step.include(self.substep)
        self.step.include(self.report)
        at = self._posed()
        feet = [
            at.in_world(at.tree.point(leg.contact.body, leg.contact.center)) for leg in robot.legs
        ]
        self.observe.stage(
            foot_contact=self._foot_contact(self.observe), soles=ca.vertcat(ca.SX(0, 1), *feet)
        )

    def _ground_for(self, terrain: Terrain | None) -> Ground:
        if terrain is None:
            return Plane()
        outlines = self._outlines.values()
        balls = [p.size[0] for outline in outlines for p in outline.parts if p.kind == "sphere"]
        balls += [leg.contact.radius for leg in self.world.robot.legs]
        reach = max((outline.bounds.radius for outline in outlines), default=0.0)
        kind = HeightField if terrain.boxes is None else Steps
        return kind(self.layout, terrain, max(balls, default=0.0), reach)

    def _substep(self, actuators: Actuators) -> list[Contacts]:
        program, world, ground, robot = self.substep, self.world, self.ground, self.world.robot
        gravity = world.constants.gravity
        if world.settings.contact_gravity and robot.feet:
            gravity *= gravity_factor(ca.sum1(self._foot_contact(program)), len(robot.legs))
        motion = Motion(program, world, drive(program, world, actuators), gravity)

        contacts: list[Contacts] = []
        for limb in limbs(robot):
            near = Candidates(program, world, motion, ground, limb, self._outlines)
            contacts.append(SoilContacts(near, self.dents) if self.dents else GroundContacts(near))
        contacts += self._pair_contacts(motion)
        joints = JointRows(program, world, motion)
        self.warm_fields = [joints.warm_field, *(rows.warm_field for rows in contacts)]
        is_unsettled, before = program.keep(1, motion.change)
        with program.loop(count=world.constants.sweeps), program.when(is_unsettled):
            joints.sweep(is_unsettled)
            for rows in contacts:
                rows.sweep(is_unsettled)
            energy = ca.sumsqr(motion.change - before) / 2
            program.assign(
                (is_unsettled, energy > world.constants.settled), (before, motion.change)
            )
        for rows in contacts:
            rows.keep_impulses()
        program.assign(*self._integrated(motion))
        return contacts

    def _pair_contacts(self, motion: Motion) -> list[Contacts]:
        world = self.world
        own = colliding_shapes(world.robot) if world.settings.self_collision else []
        if not (own or self._obstacles):
            return []
        bodies = Bodies(self.substep, world, motion)
        searches = [self_pairs(bodies, own)] if own else []
        if self._obstacles:
            searches.append(obstacle_pairs(bodies, self._obstacles))
        return [PairContacts(bodies, searches)]

    def erase_dents(self, program: Program, where: Expr) -> None:
        """Append the erasing of any dents, in the lanes where a symbol is 1."""
        if self.dents:
            self.dents.erase(program, where)

    def _integrated(self, motion: Motion) -> list[tuple[Expr, Expr]]:
        """Return the assignments that end a step."""
        world, robot, dt = self.world, self.world.robot, self.world.constants.dt
        change = motion.velocity_change()
        velocity_change = ca.vertcat(motion.world_R_base @ change[:3], change[3:6])
        turns = np.where(
            [i + 1 in robot.wheels for i in range(len(robot.joints))], _MAX_WHEEL_TURN, _MAX_TURN
        )
        limits = ca.vertcat(ca.repmat(_MAX_SPEED, 3), constant([*[_MAX_TURN] * 3, *turns]) / dt)
        if world.settings.clamp_speed:
            limits[6:] = ca.fmin(limits[6:], constant(robot.joint_values("speed_limit")))
        unlimited = world.qvel + ca.vertcat(velocity_change, change[6:, 0])
        joint_velocities = ca.fmin(ca.fmax(unlimited, -limits), limits)[6:, 0]
        velocity_change = ca.fmin(
            ca.fmax(velocity_change, -limits[:6] - world.qvel[:6]), limits[:6] - world.qvel[:6]
        )

        displacement, quat, velocity, spin = advance_body(
            world.qpos[3:7],
            world.qvel[:3],
            world.qvel[3:6],
            velocity_change,
            motion.inertia,
            motion.com,
            dt,
        )
        cell, remainder = world.moved(displacement)
        return [
            (world.cell, cell),
            (world.qpos, ca.vertcat(remainder, quat, world.qpos[7:, 0] + dt * joint_velocities)),
            (world.qvel, ca.vertcat(velocity, spin, joint_velocities)),
            (self.layout.field("base_acceleration", 6), velocity_change / dt),
            (
                motion.drive.torques,
                motion.drive.torques - motion.drive.inertia * change[6:, 0] / dt,
            ),
        ]

    def _report(self, contacts: list[Contacts]) -> None:
        world = self.world
        state = ca.vertcat(world.cell, world.qpos, world.qvel)
        forces, _ = self.report.stage(
            contact_forces=ca.SX.zeros(3 * len(world.robot.bodies)), checksum=ca.sum1(state)
        )
        for rows in contacts:
            rows.add_forces(self.report, ca.reshape(forces, 3, -1))

    def _posed(self) -> FloatingTree:
        world = self.world
        return FloatingTree(
            world.robot, world.position, quat_to_rotmat(world.qpos[3:7]), world.qpos[7:, 0]
        )

    def _foot_contact(self, program: Program) -> Expr:
        at, gaps = self._posed(), [ca.SX(0, 1)]
        for leg in self.world.robot.legs:
            center = at.in_world(at.tree.lowest_ball(leg.contact, at.world_R_base[2, :].T))
            gap = self.ground.probe(program, center, leg.contact.radius).clearance
            if self._obstacles:
                center, gap = program.keep(center, gap)
                with self._obstacles.each(program, center) as (prism, _, is_real):
                    distance, normal = prism.distance(center)
                    is_below = ca.logic_and(is_real, normal[2] > _MIN_NORMAL_Z)
                    nearer = ca.fmin(gap, distance - leg.contact.radius)
                    program.assign((gap, ca.if_else(is_below, nearer, gap)))
            gaps.append(gap)
        return contact_fade(ca.vertcat(*gaps), self.world.constants.contact_fade)


def _kind_of(terrain: Terrain | None) -> GroundKind:
    if terrain is None:
        return "flat"
    return "boxes" if terrain.boxes is not None else "steep" if is_steep(terrain) else "smooth"


def trace_simulator(
    robot: Robot,
    settings: PhysicsSettings,
    actuators: Actuators,
    terrain: Terrain | None,
    dtype: DTypeLike,
    obstacles: Obstacles | None,
    device: str = "cpu",
) -> Traced:
    """Return an engine's `step` and `observe`, and what a simulator must know of them."""
    engine = Engine(robot, settings, actuators, terrain, dtype, obstacles=obstacles, device=device)
    facts = {"warm_fields": engine.warm_fields, "dent_size": engine.dents and engine.dents.side}
    return Traced([engine.step, engine.observe], facts)
