"""A standing pose: level, inside the joints' limits, with the feet around the centre of mass."""

import itertools
from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.robot import Inertia, Leg, Pose, Robot

# Of a leg's full length. The first is bent enough to swing and to absorb a landing; the others are
# for legs whose limits do not allow it.
_EXTENSIONS = (0.78, 0.7, 0.85, 0.6, 0.92, 0.5)
_LIMIT_MARGIN = 0.05  # rad
_REACHED = 0.01  # of a leg's length
_CLEARLY_LESS = 0.3  # rad of bending, summed over a leg


@dataclass(frozen=True, eq=False)
class _Stance:
    """One leg's joint positions, how far its foot is from the target, and its knee's side."""

    positions: Array
    miss: float
    knee_ahead: bool


def standing_joints(robot: Robot, hints: Hints) -> Array:
    """Return the pose. Joints outside the legs stay as near zero as their limits allow."""
    neutral = np.clip(0.0, robot.joint_values("lower"), robot.joint_values("upper"))
    if not robot.legs:
        return neutral
    poses = robot.body_poses(neutral)
    hips = np.array([_above_foot(robot, leg, poses) for leg in robot.legs])
    radii = np.array([leg.sole_radius for leg in robot.legs])
    lengths = np.array([leg.length for leg in robot.legs])
    floors = [(hips[:, 2] - share * lengths - radii).max() for share in _EXTENSIONS]

    def stand(floor: float, shift: float) -> tuple[float, Array]:
        positions, misses = neutral.copy(), []
        for leg, hip in zip(robot.legs, hips, strict=True):
            target = np.array([hip[0] + shift, hip[1], floor + leg.sole_radius])
            stance = _stance(robot, leg, poses[robot.bodies[leg.bodies[0]].parent], target, hints)
            positions[list(leg.joints)] = stance.positions
            misses.append(stance.miss)
        return max(*misses, _REACHED), positions

    tried = []
    for floor in [-hints.standing_height] if hints.standing_height else floors:
        tried.append((*stand(floor, 0.0), floor))
        if tried[-1][0] <= _REACHED:
            break
    miss, positions, floor = min(tried, key=lambda attempt: attempt[0])
    bodies = zip(robot.bodies, robot.body_poses(positions), strict=True)
    com = Inertia.combined([body.inertia.placed(pose) for body, pose in bodies]).com
    reach = 0.15 * lengths.min()
    centred = stand(floor, float(np.clip(com[0] - hips[:, 0].mean(), -reach, reach)))
    return centred[1] if centred[0] <= miss else positions


def knees_ahead(robot: Robot) -> list[bool]:
    """Return, for each standing leg, whether its knee points forward."""
    poses = robot.body_poses(robot.standing_joints)
    ends = (([poses[body] for body in leg.bodies[-2:]], leg) for leg in robot.legs)
    return [
        _is_ahead(hip.position, knee.position, knee.apply(leg.sole_center))
        for (hip, knee), leg in ends
    ]


def _is_ahead(hip: Array, knee: Array, sole: Array) -> bool:
    return bool(np.cross(sole - hip, knee - hip)[1] < 0)


def _above_foot(robot: Robot, leg: Leg, poses: list[Pose]) -> Array:
    """Return the thigh's joint, moved along the knee's axis into the plane of the foot."""
    hip, knee = poses[leg.bodies[-2]].position, poses[leg.bodies[-1]]
    joint = robot.joints[leg.joints[-1]]
    axis = knee.rotation @ joint.axis
    along = axis * ((knee.apply(leg.sole_center) - hip) @ axis) * (joint.kind == "hinge")
    return hip + along * (1, 1, 0)


def _forward(robot: Robot, leg: Leg, mount: Pose, positions: Array) -> tuple[Array, Array, Array]:
    """Return the sole's centre in the base, its Jacobian (3, joints), and the joints' origins."""
    pose, origins, axes = mount, [], []
    for index, position in zip(leg.bodies, positions, strict=True):
        pose = pose @ robot.bodies[index].pose_in_parent(position)
        origins.append(pose.position)
        axes.append(pose.rotation @ robot.joints[index - 1].axis)
    sole, joints = pose.apply(leg.sole_center), np.array(origins)
    hinged = [[robot.joints[joint].kind == "hinge"] for joint in leg.joints]
    return sole, np.where(hinged, np.cross(axes, sole - joints), axes).T, joints


def _stance(robot: Robot, leg: Leg, mount: Pose, target: Array, hints: Hints) -> _Stance:
    """Solve a leg's inverse kinematics from each way of bending it, and keep the most natural."""
    lower, upper = (robot.joint_values(end)[list(leg.joints)] for end in ("lower", "upper"))
    margin = np.minimum(_LIMIT_MARGIN, (upper - lower) / 4)
    bounds = lower + margin, upper - margin
    stances = []
    for thigh, knee in itertools.product((0.7, -0.7), (1.4, -1.4)):
        start = np.r_[np.zeros(len(lower) - 2), thigh, knee]
        stances.append(_reach(robot, leg, mount, target, start, bounds))
    if min(stance.miss for stance in stances) > _REACHED:
        middle = (np.maximum(lower, -np.pi) + np.minimum(upper, np.pi)) / 2
        stances.append(_reach(robot, leg, mount, target, middle, bounds))

    is_front = leg.name[1] == "F"
    wanted = {"backward": False, "forward": True, "inward": not is_front, "outward": is_front}

    def rank(stance: _Stance) -> tuple[float, bool, float]:
        # Reach the target; obey the user; then bend least from the file's zero, backward if alike.
        disobeys = hints.knees is not None and stance.knee_ahead != wanted[hints.knees]
        bend = float(np.abs(stance.positions).sum()) + _CLEARLY_LESS * stance.knee_ahead
        return max(stance.miss, _REACHED), disobeys, bend

    return min(stances, key=rank)


def _reach(
    robot: Robot, leg: Leg, mount: Pose, target: Array, start: Array, bounds: tuple[Array, Array]
) -> _Stance:
    positions = np.clip(start, *bounds)
    for _ in range(25):
        sole, jacobian, joints = _forward(robot, leg, mount, positions)
        damped = jacobian.T @ jacobian + (0.01 * leg.length) ** 2 * np.eye(len(positions))
        step = np.linalg.solve(damped, jacobian.T @ (target - sole))
        step /= max(1.0, 2 * float(np.abs(step).max()))
        previous, positions = positions, np.clip(positions + step, *bounds)
        if np.abs(positions - previous).max() < 1e-7:
            break
    miss = float(np.linalg.norm(target - sole)) / leg.length
    # Rounding keeps the pose, and so the compiled code, the same on every machine.
    return _Stance(positions.round(5) + 0.0, miss, _is_ahead(joints[-2], joints[-1], sole))
