"""A robot with no feet: a balancer turned to roll along +x, or another body as its file has it."""

from dataclasses import replace
from typing import get_args

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.axes import frame_guesses
from robot_dynamics.loading.anatomy.feet import find_legs
from robot_dynamics.loading.anatomy.hints import Axis, Hints, axis_vector
from robot_dynamics.loading.anatomy.limbs import find_limbs, in_order
from robot_dynamics.loading.anatomy.rolling import is_upright, rolling_frame, with_treads
from robot_dynamics.loading.anatomy.standing import neutral_joints
from robot_dynamics.loading.anatomy.wheels import find_wheels, limited_wheels, wheel_problems
from robot_dynamics.loading.description import Description
from robot_dynamics.loading.fusing import fuse
from robot_dynamics.robot import Pose, Robot


def without_feet(description: Description, hints: Hints) -> tuple[Robot, Pose]:
    """Return the robot, and its base's frame in the file's base link."""

    def with_up(name: Axis) -> tuple[Robot, Pose]:
        up = axis_vector(name)
        forward = axis_vector(hints.forward or ("+y" if up[0] else "+x"))
        frame = Pose(rotation=np.stack([forward, np.cross(up, forward), up], axis=1))
        return as_it_is(description.seen_from(frame), hints), frame

    usual: Axis = "+y" if hints.forward in ("+z", "-z") else "+z"
    if (placed := description.up) is not None and not hints.forward:
        usual = max(get_args(Axis), key=lambda name: axis_vector(name) @ placed)
    robot, frame = with_up(hints.up or usual)
    may_be_y_up = not (hints.up or hints.forward in ("+y", "-y") or is_upright(robot))
    if may_be_y_up and is_upright((turned := with_up("+y"))[0]):  # as CAD programs draw
        robot, frame = turned
    if not robot.balances:
        return robot, frame
    frame = rolling_frame(robot, frame, hints)
    robot = as_it_is(description.seen_from(frame), hints)
    return with_treads(replace(robot, guesses=frame_guesses(frame, hints, "wheels"))), frame


def as_it_is(description: Description, hints: Hints) -> Robot:
    """Return the robot in the description's own frame and pose, with any legs over two wheels."""
    skeleton = fuse(description)
    wheels = find_wheels(skeleton)
    limbs = [limb for limb in find_limbs(skeleton) if limb.has_wheel and limb.chain[-1] in wheels]
    has_legs = len(limbs) == len(wheels) == 2 and hints.feet != ()
    legs = find_legs(description, skeleton, in_order(limbs), hints) if has_legs else ()
    problems = wheel_problems(description, skeleton, wheels, hints)
    problems += [] if wheels else limited_wheels(description, skeleton, hints)
    robot = skeleton.robot(description)
    robot = replace(robot, legs=tuple(legs), wheels=wheels, problems=tuple(problems))
    if given := description.standing_joints:
        return robot.standing_at([given[name] for name in robot.joint_names])
    return robot.standing_at(at_rest(robot, description, neutral_joints(robot)))


def at_rest(robot: Robot, description: Description, pose: Array) -> Array:
    """Return a pose in which each joint outside the legs is where the file starts it."""
    pose, in_legs = pose.copy(), {joint for leg in robot.feet for joint in leg.joints}
    for index, joint in enumerate(robot.joints):
        if joint.name in description.rest_joints and index not in in_legs:
            pose[index] = np.clip(description.rest_joints[joint.name], joint.lower, joint.upper)
    return pose
