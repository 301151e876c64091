"""Which pairs of shapes are near each other: of the robot's own, or one and an obstacle.

A search first pairs whole bodies, by their bounding boxes. Each lane then works through its own
near pairs, and their shapes. Everything is in the base's frame.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TypeAlias

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Layout, Program, Records
from robot_dynamics.dynamics import constant, cross_motion, point_velocity
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.physics.collision.candidates import FAR, pop_first
from robot_dynamics.physics.collision.prisms import WIDTH, Prism, prism_rows
from robot_dynamics.physics.collision.spatial_hash import SpatialHash, wrapped
from robot_dynamics.physics.motion import Motion
from robot_dynamics.physics.world import World
from robot_dynamics.robot import Body, Pose, Robot, Shape, ShapeIndex, primitive

MARGIN = 0.01  # m: shapes that will be nearer than this after the step are in contact
_TRAVEL = 0.25  # m: the most that any part of the robot is expected to move in a step


@dataclass(frozen=True, eq=False)
class Pair:
    """Two shapes that may be near. The body of an obstacle is the one after the robot's last."""

    is_real: Expr
    identity: Expr  # a whole number, the same at the next step
    bodies: Expr  # (2,)
    first: Prism
    second: Prism
    closing: Expr  # (6, 2) the first shape's move, relative to the second


Search: TypeAlias = AbstractContextManager[Pair]


def _bounding_box(body: Body) -> Shape:
    ways = np.vstack([np.eye(3), -np.eye(3)])
    ends = np.vstack([primitive(shape).support(ways) for shape in body.shapes])
    return Shape("box", tuple(np.ptp(ends, axis=0) / 2), Pose((ends.max(0) + ends.min(0)) / 2))


def obstacle_hash(layout: Layout, robot: Robot, obstacles: Obstacles) -> SpatialHash:
    """Return the hash that finds every obstacle that the robot can touch, from its base."""
    distances, reach = [0.0], 0.0
    for body, joint in zip(robot.bodies[1:], robot.joints, strict=True):
        stroke = min(max(-joint.lower, joint.upper), 10) if joint.kind == "slide" else 0
        distances.append(distances[body.parent] + float(np.linalg.norm(body.offset)) + stroke)
    for body, distance in zip(robot.bodies, distances, strict=True):
        if body.shapes:
            box = _bounding_box(body)
            corner = np.abs(box.pose.position) + box.size
            reach = max(reach, distance + float(np.linalg.norm(corner)))
    return SpatialHash(layout, obstacles.shapes, reach + _TRAVEL)


class Bodies:
    """Appends the stage that finds where each body is, and its move.

    A move (6, 2) is the twist times dt and the acceleration times dt², if nothing touched.
    """

    def __init__(self, program: Program, world: World, motion: Motion) -> None:
        self.program, self.world, self.motion, robot = program, world, motion, world.robot
        steps = world.constants.dt * (motion.velocity + motion.velocity_change())
        moves = [ca.horzcat(steps[:6], ca.vertcat(ca.cross(steps[:3], steps[3:6]), 0, 0, 0))]
        for joint, body in enumerate(robot.bodies[1:]):
            own, parent = motion.axes[:, joint] * steps[6 + joint], moves[body.parent]
            moves.append(parent + ca.horzcat(own, cross_motion(parent[:, 0], own)))
        self._records = program.layout.records("bodies", 24, len(moves))
        poses = zip(motion.rotations, ca.horzsplit(motion.origins), moves, strict=True)
        program.assign((self._records.symbols, ca.horzcat(*(ca.veccat(*x) for x in poses))))

        self.moves = ca.horzsplit(self._records.symbols[12:18, :])  # their twists alone
        self.boxes = {
            index: Prism.of(constant(prism_rows([_bounding_box(body)])[0])).placed(
                motion.rotations[index], motion.origins[:, index]
            )
            for index, body in enumerate(robot.bodies)
            if body.shapes
        }

    def pick(self, body: Expr) -> tuple[Expr, Expr, Expr]:
        """Append the reading of each lane's own body, and return its rotation, origin and move."""
        record = self.program.gather(self._records, body)
        return ca.reshape(record[:9], 3, 3), record[9:12], ca.reshape(record[12:], 6, 2)


def travel(prism: Prism, move: Expr) -> Expr:
    """Return the farthest that a motion (6,) takes any point of a prism, m."""
    size = ca.norm_2(prism.half) + prism.rim + prism.radius
    return ca.norm_2(point_velocity(move, prism.center)) + size * ca.norm_2(move[3:])


@contextmanager
def _each_near(program: Program, ranks: list[Expr], rows: Records) -> Iterator[tuple[Expr, Expr]]:
    """Repeat the steps inside for the row of each negative rank. Yield a flag and that row."""
    ranked = program.layout.records(f"ranks{len(program.layout.fields)}", 1, len(ranks))
    program.assign((ranked.symbols, ca.horzcat(*ranks)))
    [count] = program.keep(ca.sum2(ranked.symbols < 0))
    with program.loop(count=count):
        index, rank = pop_first(program, ranked)
        yield rank < 0, program.gather(rows, index)


@contextmanager
def self_pairs(bodies: Bodies, shapes: Sequence[tuple[ShapeIndex, ShapeIndex]]) -> Iterator[Pair]:
    """Repeat the steps inside for each given pair of the robot's shapes that is near."""
    program, robot, boxes = bodies.program, bodies.world.robot, bodies.boxes
    indices = sorted({index for pair in shapes for index in pair})
    rows = prism_rows(robot.bodies[body].shapes[number] for body, number in indices)
    prisms, groups = dict(zip(indices, rows, strict=True)), defaultdict(list)
    for inner, outer in shapes:
        groups[outer[0], inner[0]].append(np.r_[prisms[outer], prisms[inner]])
    sizes = [len(group) for group in groups.values()]
    spans = program.layout.table(np.c_[list(groups), np.cumsum(sizes) - sizes, sizes])
    table = program.layout.table(np.vstack(list(groups.values())))

    ways = {body: travel(box, bodies.moves[body] - bodies.moves[0]) for body, box in boxes.items()}
    ranks = [boxes[a].rough_gap(boxes[b]) - ways[a] - ways[b] - MARGIN for a, b in groups]
    with _each_near(program, ranks, spans) as (is_near, span):
        (*pose, move), (*other_pose, other_move) = bodies.pick(span[0]), bodies.pick(span[1])
        with program.counting(span[2], ca.if_else(is_near, span[3], 0)) as (row, is_real):
            first, second = map(Prism.of, ca.vertsplit(program.gather(table, row), WIDTH))
            placed = first.placed(*pose), second.placed(*other_pose)
            closing = move - other_move
            closing[:, 1] -= cross_motion(other_move[:, 0], closing[:, 0])
            yield Pair(is_real, -1 - row, span[:2], *placed, closing)


@contextmanager
def obstacle_pairs(bodies: Bodies, obstacles: SpatialHash) -> Iterator[Pair]:
    """Repeat the steps inside for each shape of the robot and each obstacle that is near it."""
    program, world, boxes = bodies.program, bodies.world, bodies.boxes
    shapes = [world.robot.bodies[body].shapes for body in boxes]
    sizes = list(map(len, shapes))
    spans = program.layout.table(np.c_[list(boxes), np.cumsum(sizes) - sizes, sizes])
    table = program.layout.table(prism_rows(shape for each in shapes for shape in each))

    base_R_world = bodies.motion.world_R_base.T
    centers = program.keep(*(box.center for box in boxes.values()))
    reaches = program.keep(*(travel(boxes[b], bodies.moves[b]) + MARGIN for b in boxes))
    with obstacles.each(program, world.position) as (found, index, is_found):
        offset = (found.center - world.cell) - world.qpos[:3]
        seen = replace(found, center=offset).placed(base_R_world, 0)
        obstacle = Prism.of(*program.keep(seen.record))
        ranks = [
            ca.if_else(is_found, replace(box, center=center).rough_gap(obstacle) - reach, FAR)
            for box, center, reach in zip(boxes.values(), centers, reaches, strict=True)
        ]
        with _each_near(program, ranks, spans) as (is_near, span):
            *pose, move = bodies.pick(span[0])
            with program.counting(span[1], ca.if_else(is_near, span[2], 0)) as (row, is_real):
                first = Prism.of(program.gather(table, row)).placed(*pose)
                identity = wrapped(index, 4096) * table.count + row
                both = ca.vertcat(span[0], len(world.robot.bodies))
                yield Pair(is_real, identity, both, first, obstacle, move)
