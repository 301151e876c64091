"""A clocked gait: when each leg swings, and the joint motion that lifts and carries its foot."""

import copy
import itertools
import math
from functools import cached_property

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.robot import UP, Robot, contact_centers, place_foot

_PROBE = 0.05  # of a leg's length: how far a foot is moved to find how its joints follow
# A falling biped's foot goes this share of the way to the capture point, and this many times as
# far as the trunk's tilt took it back.
_CAPTURE, _UPRIGHT = 0.5, 1.3
_LONGEST_CATCH = 0.3  # of the standing height
_RISES = -0.12, -0.04, 0.0, 0.08, 0.2, 0.35, 0.55  # of a leg's length
_ARM_SWING = 0.8  # rad at the shoulder, for each radian of the opposite leg


def foot_offsets(robot: Robot, moves: Array) -> Array:
    """Return (joints, legs, moves): joint offsets that move each foot by each of `moves` (n, 3)."""
    standing, poses = robot.standing_joints, robot.body_poses(robot.standing_joints)
    offsets = np.zeros((len(standing), len(robot.legs), len(moves)))
    for index, (leg, center) in enumerate(
        zip(robot.legs, contact_centers(robot, poses), strict=True)
    ):
        joints, mount = list(leg.joints), poses[robot.bodies[leg.bodies[0]].parent]
        bounds = robot.joint_values("lower")[joints], robot.joint_values("upper")[joints]
        for number, move in enumerate(moves):
            moved = place_foot(robot, leg, mount, center + move, standing[joints], bounds)[0]
            offsets[joints, index, number] = moved - standing[joints]
    return offsets


class Stepping:
    """The gait of a robot whose cycle takes `steps` of `period`, with feet lifted by `height`."""

    def __init__(self, robot: Robot, steps: int, period: float, height: float) -> None:
        self.steps, self._seconds, self._robot = steps, steps * period, robot
        self._gait = robot.stepping_gait
        self._duties = constant(self._gait.duties)
        # Joint offsets a s + b s² raise a foot by a share s of the height.
        raised = foot_offsets(robot, np.outer((0.5, 1.0), height * UP))
        self._lifts = (raised @ [[4, -4], [-1, 2]]).round(4)

    def hurried(self, cadence: Expr, duty: float, share: Expr) -> "Stepping":
        """Return the gait with a quicker clock, and a `share` of the way to another duty."""
        other = copy.copy(self)
        other._seconds = self._seconds / cadence
        other._duties = self._duties + share * (duty - self._duties)
        return other

    @property
    def mirror_lag(self) -> int:
        """The steps by which the first leg's partner follows it."""
        phases = self._gait.phases
        return round((phases[self._robot.legs[0].partner or 0] - phases[0]) % 1 * self.steps)

    def swing(self, clock: Expr) -> Expr:
        """Return (legs,): a sine that peaks at 1, and is positive while a leg swings."""
        phase = clock * (2 * math.pi / self.steps)
        lags = np.exp(2j * np.pi * np.array(self._gait.phases)).round(12)
        waves = constant(lags.real) * ca.sin(phase) - constant(lags.imag) * ca.cos(phase)
        lift_off = ca.sin(math.pi * (self._duties - 0.5))
        return (waves - lift_off) * (1 / (1 - lift_off))

    def lift(self, shares: Expr) -> Expr:
        """Return the joint offsets that raise each foot by a share (legs,) of the height."""
        return constant(self._lifts[..., 0]) @ shares + constant(self._lifts[..., 1]) @ shares**2

    @cached_property
    def _bends(self) -> tuple[Array, Array]:
        """Heights (n,), m, and the joints' offsets (joints, legs, n) that raise a foot so far."""
        heights = (self._robot.leg_length * np.array(_RISES)).round(4)
        return heights, foot_offsets(self._robot, np.outer(heights, UP)).round(3)

    def raised(self, heights: Expr) -> Expr:
        """Return the joint offsets that raise each foot by a height (legs,), m, however great."""
        knots, offsets = self._bends
        total = constant(offsets[..., 0].sum(axis=1))
        for k, (low, high) in enumerate(itertools.pairwise(knots)):
            shares = ca.fmin(ca.fmax((heights - low) * (1 / (high - low)), 0), 1)
            total += constant(offsets[..., k + 1] - offsets[..., k]) @ shares
        return total

    def travels(self, clock: Expr, command: Expr) -> Expr:
        """Return (legs,) how far forward each foot has yet to go in this step, m."""
        return self._seconds * command[0] * (1 - self._progress(clock)[1])

    def _progress(self, clock: Expr) -> tuple[Expr, Expr]:
        """Return (legs,) the share of a cycle since lift-off, and of its step that a foot has made.

        A foot leaves the ground and meets it at rest, so that it does not scuff.
        """
        lift_offs = constant(self._gait.phases) + (2 * self._duties - 1) / 4
        since = (clock + 1e-3) / self.steps - lift_offs  # never on the edge
        since -= ca.floor(since)
        swung = ca.fmin(since / (1 - self._duties), 1)
        return since, swung**2 * (3 - 2 * swung)

    @cached_property
    def _per_metre(self) -> Array:
        """(joints, legs, 2): the joints' offsets for a metre of a foot, forwards and leftwards."""
        reach = _PROBE * self._robot.leg_length
        moved = foot_offsets(self._robot, reach * np.vstack([np.eye(3)[:2], -np.eye(3)[:2]]))
        return ((moved[..., :2] - moved[..., 2:]) / (2 * reach)).round(3)

    def moved(self, ahead: Expr, aside: Expr) -> Expr:
        """Return the joint offsets that move the feet (legs,) forwards and leftwards, m."""
        return constant(self._per_metre[..., 0]) @ ahead + constant(self._per_metre[..., 1]) @ aside

    def stride(self, clock: Expr, command: Expr) -> Expr:
        """Return joint offsets that carry the feet as a velocity (3,) needs, and swing the arms.

        A wheel rolls forward, and only steps sideways.
        """
        robot, (since, stepped) = self._robot, self._progress(clock)
        x, y, _ = contact_centers(robot, robot.body_poses(robot.standing_joints)).round(4).T
        travel = self._seconds * (stepped - since - self._duties / 2)
        ahead = travel * (command[0] - command[2] * constant(y)) * bool(robot.feet)
        aside = travel * (command[1] + command[2] * constant(x))
        return self.moved(ahead, aside) + constant(self._shoulders()) @ ahead

    def catch(self, clock: Expr, excess: Expr, up: Expr) -> Expr:
        """Return joint offsets that put a swinging foot where it stops a fall, as Raibert did.

        `excess` (2,) is the speed beyond the command, m/s. `up` is the vertical in the base's axes.
        """
        robot, (since, stepped) = self._robot, self._progress(clock)
        height, duties = robot.standing_height, self._duties
        shift = _CAPTURE * math.sqrt(height / robot.gravity) * excess
        shift -= _UPRIGHT * robot.leg_length * up[:2]
        shift = ca.fmin(ca.fmax(shift, -_LONGEST_CATCH * height), _LONGEST_CATCH * height)
        shares = stepped * ca.fmin((1 - since) / duties, 1)  # it fades while the foot stands
        return self.moved(shares * shift[0], shares * shift[1])

    def _shoulders(self) -> Array:
        """Return (joints, legs): each shoulder's turn for a metre of the leg on its side."""
        robot, poses = self._robot, self._robot.body_poses(self._robot.standing_joints)
        turns = np.zeros((len(robot.joints), len(robot.legs)))
        for index, joint in enumerate(robot.joints if len(robot.legs) == 2 else ()):
            inner = [robot.joints[j] for j in robot.supporting_joints(index + 1)[1:]]
            inner = [other for other in inner if other.role == "arm"]
            if (
                joint.role == "arm"
                and len(inner) < 2
                and joint.is_pitching > any(x.is_pitching for x in inner)
            ):
                way = np.sign(poses[index + 1].rotation[1] @ joint.axis)  # 1 turns the hand back
                turns[index, int(poses[index + 1].position[1] < 0)] = (
                    way * _ARM_SWING / robot.leg_length
                )
        return turns.round(3)
