"""How a body gets about: the order in which its legs step, and the commands that it can follow."""

from dataclasses import fields, replace

import numpy as np

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.robot import Abilities, GaitPattern, Robot, foot_jacobian

_DUTY_ON_SOLES = 0.55  # both are down for a moment, while the weight changes sides
_LEAST_LEVER = 0.1  # of a leg's length per radian


def find_gait(robot: Robot, hints: Hints) -> GaitPattern | None:
    """Return a gait in which neighbours take turns. A robot with no feet has none."""
    count = len(robot.legs)
    if hints.phases is not None and len(hints.phases) != count:
        names = ", ".join(leg.name for leg in robot.legs) or "there are none"
        raise ModelError(
            f"anatomy.phases has {len(hints.phases)} numbers; give one for each leg: {names}."
        )
    if not (robot.feet or hints.phases):
        return None
    gait = GaitPattern.usual(count)
    is_on_soles = count == 2 and robot.legs[0].contact.is_flat
    duty = hints.duty or (_DUTY_ON_SOLES if is_on_soles else gait.duties[0])
    name = gait.name if hints.phases in (None, gait.phases) else "custom"
    return GaitPattern(name, hints.phases or gait.phases, (duty,) * count)


def find_abilities(robot: Robot, hints: Hints) -> Abilities:
    """Return what the contacts and the legs' joints allow, or what the user says they do."""
    poses, count = robot.body_poses(robot.standing_joints), len(robot.legs)
    jacobians = [(np.abs(foot_jacobian(robot, leg, poses)), leg.length) for leg in robot.legs]
    sideways = count > 0 and all(x[1].max() > _LEAST_LEVER * length for x, length in jacobians)
    twists = count > 0 and all(x[5].max() > 0.5 for x, _ in jacobians)
    found = Abilities(
        stands_still=bool(robot.wheels) or sum(len(leg.contact.points) for leg in robot.legs) > 2,
        goes_sideways=sideways and len(robot.wheels) != 2,
        # Wheels, and four legs or more, turn by driving one side against the other.
        turns_on_the_spot=bool(robot.wheels) or count > 3 or sideways or twists,
    )
    stated = {item.name: getattr(hints, item.name) for item in fields(found)}
    return replace(found, **{name: value for name, value in stated.items() if value is not None})
