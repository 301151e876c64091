"""A standing pose for a robot whose file gives none."""

import itertools

import numpy as np

from robot_dynamics.orientation import Array
from robot_dynamics.robot import Leg, Robot
from robot_dynamics.robot.geometry import Pose

_EXTENSION = 0.75  # of the leg's full length: bent enough to swing and to absorb a landing
_LIMIT_MARGIN = 0.05  # rad


def standing_joints(robot: Robot) -> Array:
    """Return joint positions inside the limits that put each foot under its hip, all level.

    Joints outside the legs stay as near zero as their limits allow.
    """
    lower, upper = robot.joint_values("lower"), robot.joint_values("upper")
    positions = np.clip(0.0, lower, upper)
    if not robot.legs:
        return positions
    margin = np.minimum(_LIMIT_MARGIN, (upper - lower) / 4)
    poses = robot.body_poses(positions)
    # The joint that swings the leg fore and aft comes just before the knee.
    hips = [poses[leg.bodies[-2]].position for leg in robot.legs]
    floor = max(
        hip[2] - _EXTENSION * _length(robot, leg) - leg.sole_radius
        for hip, leg in zip(hips, robot.legs, strict=True)
    )
    for leg, hip in zip(robot.legs, hips, strict=True):
        sideways = poses[leg.bodies[-1]].apply(leg.sole_center)[1]
        target = np.array([hip[0], sideways, floor + leg.sole_radius])
        mount = poses[robot.bodies[leg.bodies[0]].parent]
        joints = list(leg.joints)
        bounds = (lower + margin)[joints], (upper - margin)[joints]
        positions[joints] = _reach(robot, leg, mount, target, bounds)
    return positions


def _length(robot: Robot, leg: Leg) -> float:
    """Return thigh plus shank, leaving out their offsets along the knee's axis."""
    knee = robot.bodies[leg.bodies[-1]]
    assert knee.joint is not None
    segments = np.array([knee.offset, leg.sole_center])
    if knee.joint.kind == "hinge":
        segments = np.cross(segments, knee.joint.axis)
    return float(np.linalg.norm(segments, axis=1).sum())


def _sole_and_jacobian(
    robot: Robot, leg: Leg, mount: Pose, positions: Array
) -> tuple[Array, Array, Array]:
    """Return the sole's centre in the base, its Jacobian (3, joints), and the knee's position."""
    pose, origins, axes = mount, [], []
    for index, position in zip(leg.bodies, positions, strict=True):
        pose = pose @ robot.bodies[index].pose_in_parent(position)
        origins.append(pose.position)
        axes.append(pose.rotation @ robot.joints[index - 1].axis)
    sole = pose.apply(leg.sole_center)
    hinged = [[robot.joints[joint].kind == "hinge"] for joint in leg.joints]
    return sole, np.where(hinged, np.cross(axes, sole - np.array(origins)), axes).T, pose.position


def _reach(
    robot: Robot, leg: Leg, mount: Pose, target: Array, bounds: tuple[Array, Array]
) -> Array:
    """Solve a leg's inverse kinematics from each way of bending it, and keep the most natural."""
    length = _length(robot, leg)
    candidates = []
    for thigh, knee in itertools.product((0.7, -0.7), (1.4, -1.4)):
        positions = np.zeros(len(leg.bodies))
        positions[-2:] = thigh, knee
        positions = np.clip(positions, *bounds)
        for _ in range(30):
            sole, jacobian, knee_position = _sole_and_jacobian(robot, leg, mount, positions)
            damped = jacobian.T @ jacobian + (0.02 * length) ** 2 * np.eye(len(positions))
            step = np.linalg.solve(damped, jacobian.T @ (target - sole))
            previous, positions = positions, np.clip(positions + np.clip(step, -0.5, 0.5), *bounds)
            if np.abs(positions - previous).max() < 1e-9:
                break
        miss = float(np.linalg.norm(target - sole)) / length
        # Reach the target; then bend least from the file's zero; then point the knee backwards.
        rank = round(miss, 2), round(float(np.abs(positions).sum()), 1), knee_position[0]
        candidates.append((rank, positions))
    return min(candidates, key=lambda candidate: candidate[0])[1]
