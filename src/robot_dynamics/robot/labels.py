"""Short names of joints, for plots and verdicts."""

import re
from os.path import commonprefix

from robot_dynamics.robot.model import Robot


def joint_labels(robot: Robot) -> list[str]:
    """Return short names of the joints. That of a leg's joint starts with the leg's."""
    labels = [re.sub(r"(?i)[_ ]?joint", "", name).strip("_") or name for name in robot.joint_names]
    for leg in robot.legs:
        own = [labels[joint] for joint in leg.joints]
        side = commonprefix(own).rpartition("_")[0]  # noqa: RUF071
        for joint, label in zip(leg.joints, own, strict=True):
            labels[joint] = f"{leg.name} {label.removeprefix(side).strip('_')}"
    return [label if len(label) < 24 else f"{label[:10]}…{label[-12:]}" for label in labels]
