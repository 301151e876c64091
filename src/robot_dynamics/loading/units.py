"""Converting a file that is not in metres and kilograms."""

from dataclasses import dataclass, replace

from robot_dynamics._base.settings import Settings, positive
from robot_dynamics.loading.description import Description, Link
from robot_dynamics.robot import Inertia, Pose, Shape


@dataclass(frozen=True, kw_only=True)
class Units(Settings):
    """The table [units] of a robot TOML: the file's units, in SI."""

    length: float = positive(1.0)  # m
    mass: float = positive(1.0)  # kg
    inertia: float | None = positive(None)  # kg·m²; by default, mass times length squared


def in_si(description: Description, units: Units) -> Description:
    """Return the description in SI units. Torque and speed limits are taken to be in them."""
    if units == Units():
        return description
    length = units.length

    def pose(given: Pose) -> Pose:
        return Pose(given.position * length, given.rotation)

    def shapes(given: tuple[Shape, ...]) -> tuple[Shape, ...]:
        return tuple(
            Shape(s.kind, tuple(x * length for x in s.size), pose(s.pose), s.vertices * length)
            for s in given
        )

    def link(given: Link) -> Link:
        inertia, joint = given.inertia, given.joint
        if joint and joint.kind == "slide":
            joint = replace(joint, lower=joint.lower * length, upper=joint.upper * length)
        matrix = inertia.matrix * (units.inertia or units.mass * length**2)
        return replace(
            given,
            pose_in_base=pose(given.pose_in_base),
            joint=joint,
            inertia=Inertia(inertia.mass * units.mass, inertia.com * length, matrix),
            shapes=shapes(given.shapes),
            visuals=lambda: shapes(given.visuals()),
            looks=tuple(replace(x, pose=pose(x.pose), scale=x.scale * length) for x in given.looks),
        )

    return replace(description, links=[link(given) for given in description.links])
