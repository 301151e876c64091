"""From a file's links to a Robot: fuse them, find what it stands on, and stand it up."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy.axes import up_over_many, up_over_named, up_over_two
from robot_dynamics.loading.anatomy.hints import Axis, Hints, axis_name, axis_vector
from robot_dynamics.loading.anatomy.limbs import (
    Limb,
    NoLegsError,
    find_limbs,
    leg_sets,
    named_limbs,
    twins,
)
from robot_dynamics.loading.description import Description, quoted
from robot_dynamics.loading.footless import without_feet
from robot_dynamics.loading.fusing import Skeleton, fuse
from robot_dynamics.loading.legged import on_legs
from robot_dynamics.robot import Pose, Robot, pose_fault


def assemble(description: Description, hints: Hints) -> tuple[Robot, Pose]:
    """Return the Robot that a description means, and its base's frame in the file's base link."""
    skeleton, reasons = fuse(description), []
    for limbs, find_up in _guesses(skeleton, hints):
        try:
            return on_legs(description, skeleton, limbs, find_up(), hints)
        except NoLegsError as reason:
            reasons.append(reason)
            if reason.is_fixable:
                break
    robot, frame = without_feet(description, hints)
    if reasons and reasons[-1].is_fixable:
        problem = str(reasons[-1])
        return replace(robot, why_no_legs=problem, problems=(*robot.problems, problem)), frame
    if robot.legs:
        return robot, frame
    why = _why_no_legs(robot, hints, reasons)
    if not robot.wheels and hints.feet is None:
        why += f" {_naming_feet(description, skeleton, hints)}"
    return replace(robot, why_no_legs=why), frame


def _guesses(skeleton: Skeleton, hints: Hints) -> Iterator[tuple[list[Limb], Callable[[], Array]]]:
    """Yield limbs that may be the legs, the likeliest first, each with what finds up over them."""
    if hints.feet is not None:
        limbs = named_limbs(skeleton, hints.feet)
        if limbs and [limb.has_wheel for limb in limbs] != [True, True]:  # those make a balancer
            yield limbs, partial(up_over_named, skeleton, limbs, hints)
        return
    limbs = find_limbs(skeleton)
    sets, pairs = leg_sets(limbs), twins(limbs)
    for legs in sets:
        yield legs, partial(up_over_many, legs, hints, trusts_the_file=False)
    for legs in (pair for pair in pairs if not pair[0].has_wheel):
        yield legs, partial(up_over_two, skeleton, legs, hints, has_arms=len(pairs) > 1)
    for legs in (legs for legs in sets if len({len(limb.chain) for limb in legs}) == 1):
        yield legs, partial(up_over_many, legs, hints, trusts_the_file=True)


def _why_no_legs(robot: Robot, hints: Hints, reasons: list[NoLegsError]) -> str:
    if hints.feet == ():
        return "Its robot TOML says that it has no feet."
    if robot.wheels:
        return f"It stands on {len(robot.wheels)} wheels, which roll where a foot must hold."
    if reasons:
        return str(reasons[-1])
    return f"Its {len(robot.joints)} joints do not form two limbs that are alike, on one trunk."


def _naming_feet(description: Description, skeleton: Skeleton, hints: Hints) -> str:
    """Return how to name the feet, with lines for the lowest limbs if the robot stands on those."""
    limbs, ups = find_limbs(skeleton), tuple[Axis, ...](("+z", "+y"))
    for up in (hints.up,) if hints.up else ups:
        depths = np.array([-(limb.tip - limbs[0].origins[0]) @ axis_vector(up) for limb in limbs])
        lowest = [x for x, d in zip(limbs, depths, strict=True) if d > depths.max() - x.length / 2]
        if len(lowest) < 2:
            continue
        with suppress(ModelError, NoLegsError):
            named = replace(hints, up=up)
            robot, frame = on_legs(description, skeleton, lowest, axis_vector(up), named)
            if not pose_fault(robot, robot.standing_joints):
                feet = [skeleton.groups[leg.bodies[-1]][0].name for leg in robot.legs]
                forward = axis_name(frame.rotation[:, 0])
                named = named.updated(
                    {"feet": feet, "forward": forward if len(forward) == 2 else None}
                )
                return f"Its lowest limbs may be legs. {description.advice(*named.lines())}"
    example = quoted(["LEFT_FOOT_LINK", "RIGHT_FOOT_LINK"])
    return f"If it has legs, name their last links in a robot TOML: [anatomy] feet = {example}"
