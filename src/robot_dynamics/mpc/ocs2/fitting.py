"""Checking the pose and height in OCS2's files against the robot, and correcting them."""

from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.mpc.ocs2.info import Entry
from robot_dynamics.mpc.problem.model import HEIGHT, JOINTS, CentroidalModel
from robot_dynamics.mpc.problem.settings import MpcSettings, as_matrix
from robot_dynamics.robot import Robot, pose_fault

_START_TOLERANCE = 0.05  # of the standing height
_HEIGHT_TOLERANCE = 0.15


def fit_to_robot(robot: Robot, mpc: MpcSettings, task: Entry, reference: Entry) -> MpcSettings:
    """Return settings with which the robot can stand, and warn of each change."""
    model = CentroidalModel(robot)

    def fault(joints: Array) -> str | None:
        return pose_fault(robot, model.standing_at(joints).standing_joints)

    if problem := fault(mpc.default_joints):
        # Most files list legs as ANYmal's names sort, whatever their own robot's names are.
        listed = [joint for leg in (0, 2, 1, 3) for joint in robot.legs[leg].joints]
        reordered = _reordered(mpc, [listed.index(joint) for joint in model.joints])
        if fault(reordered.default_joints):
            mpc, action = (
                replace(mpc, default_joints=model.default_joints),
                "its standing pose is used",
            )
        else:
            mpc, action = reordered, "legs are read in the order LF, LH, RF, RH, not by joint name"
        reference["defaultJointState"].warn(f"{problem} on {robot.name}, so {action}.")

    state = mpc.initial_state.copy()
    if problem := fault(state[JOINTS]):
        state[JOINTS] = mpc.default_joints
        task["initialState"].warn(f"{problem} on {robot.name}, so it starts in the default pose.")
    height = model.standing_at(state[JOINTS]).standing_height
    if abs(state[HEIGHT] - height) > _START_TOLERANCE * height:
        task["initialState"].warn(
            f"has a height of {state[HEIGHT]:g} m, and {robot.name} stands {height:.3f} m high in "
            "that pose, so it starts on the ground instead."
        )
        state[HEIGHT] = height

    height = model.standing_at(mpc.default_joints).standing_height
    if abs(mpc.base_height - height) > _HEIGHT_TOLERANCE * height:
        reference["comHeight"].warn(
            f"is {mpc.base_height:g} m, and {robot.name} stands {height:.3f} m high in the default "
            "pose, so that height is used instead."
        )
        mpc = replace(mpc, base_height=height)
    return replace(mpc, initial_state=state)


def _reordered(mpc: MpcSettings, joints: list[int]) -> MpcSettings:
    states = [*range(12), *(12 + joint for joint in joints)]
    return replace(
        mpc,
        default_joints=mpc.default_joints[joints],
        initial_state=mpc.initial_state[states],
        state_weights=as_matrix(mpc.state_weights)[np.ix_(states, states)],
    )
