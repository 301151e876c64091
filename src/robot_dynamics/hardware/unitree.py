"""Which of a Unitree robot's motors drives each joint, by the names in Unitree's descriptions."""

from collections.abc import Sequence

from robot_dynamics.errors import ModelError

_LEG = "hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll"
_ARM = "shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow"
_WRIST = "wrist_roll", "wrist_pitch", "wrist_yaw"
_SIDES = "left", "right"
_DOG = [f"{leg}_{x}" for leg in ("FR", "FL", "RR", "RL") for x in ("hip", "thigh", "calf")]
_HUMANOID = [
    *(f"{side}_{x}" for side in _SIDES for x in _LEG),
    *("waist_yaw", "waist_roll", "waist_pitch"),
    *(f"{side}_{x}" for side in _SIDES for x in (*_ARM, *_WRIST)),
]
_OPTIONAL = "waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw"  # a G1 may be built without


def unitree_motors(name: str, joint_names: Sequence[str]) -> tuple[bool, list[int]]:
    """Return whether a robot is a humanoid, and each joint's motor; or refuse it."""
    joints = [joint.removesuffix("_joint") for joint in joint_names]
    motors = max(_DOG, _HUMANOID, key=lambda names: len({*names} & {*joints}))
    strange = [x for x, joint in zip(joint_names, joints, strict=True) if joint not in motors]
    lacking = [f"{x}_joint" for x in motors if x not in joints and not x.endswith(_OPTIONAL)]
    if strange or lacking:
        fault = f"has the joint {strange[0]}" if strange else f"lacks the joint {lacking[0]}"
        raise ModelError(
            f"Unitree's protocol is for the joints of a Go2, a B2 or a G1, and {name} {fault}. "
            "Use go2, g1 or Unitree's own URDF."
        )
    return motors is _HUMANOID, [motors.index(joint) for joint in joints]
