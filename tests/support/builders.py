"""Small URDFs, written for the tests."""

import textwrap

from robot_dynamics import load_robot

INERTIAL = (
    '<inertial><origin xyz="0 0 {z}"/><mass value="{mass}"/>'
    '<inertia ixx="{i}" iyy="{i}" izz="{i}"/></inertial>'
)
BALL = '<collision><origin xyz="0 0 -0.2"/><geometry><sphere radius="0.02"/></geometry></collision>'
MESH = '<{tag}><origin xyz="0 0 -0.1"/><geometry><mesh filename="shank.stl"/></geometry></{tag}>'
WHEEL = (
    '<collision><origin rpy="1.5707963 0 0"/>'
    '<geometry><cylinder radius="0.07" length="0.03"/></geometry></collision>'
)
LIMIT = '<limit lower="{}" upper="{}" effort="20" velocity="20"/>'


def link(name, mass=0.3, z=-0.1, extra=""):
    return f'<link name="{name}">{INERTIAL.format(z=z, mass=mass, i=mass / 300)}{extra}</link>\n'


def joint(parent, child, xyz, axis="0 1 0", limit="", kind="continuous"):
    return (
        f'<joint name="{child}_joint" type="{"revolute" if limit else kind}">{limit}'
        f'<parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/></joint>\n'
    )


def limb(name, mount, shank=BALL, knee="", after=None):
    return (
        joint("trunk", f"{name}0", mount, "1 0 0")
        + joint(f"{name}0", f"{name}1", "0 0 0")
        + joint(f"{name}1", f"{name}2", "0 0 -0.2", limit=knee)
        + link(f"{name}0", z=0)
        + link(f"{name}1")
        + link(f"{name}2", extra=shank)
        + (after(f"{name}2") if after else "")
    )


def robot(*parts):
    return f'<robot name="made">{link("trunk", 6, 0)}{"".join(parts)}</robot>'


def quadruped(**leg):
    corners = {"a": "0.2 0.1 0", "b": "0.2 -0.1 0", "c": "-0.2 0.1 0", "d": "-0.2 -0.1 0"}
    return robot(*(limb(name, mount, **leg) for name, mount in corners.items()))


def wheel_below(parent, shape=WHEEL):
    return joint(parent, f"{parent}w", "0 0 -0.2") + link(f"{parent}w", z=0, extra=shape)


WHEELED = quadruped(shank="", after=wheel_below)
HUMANOID = robot(*(limb(f"l{y}{z}", f"0 {y} {z}") for y in (0.1, -0.1) for z in (0.4, 0)))
ARM = robot(limb("a", "0 0 0.1"))


def follow_advice(message, folder):
    """Load the TOML that a message ends with."""
    (folder / "advice.toml").write_text(textwrap.dedent(message.split("instead:\n")[1]))
    return load_robot(folder / "advice.toml")
