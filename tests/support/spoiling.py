"""A good small dog and a good balancer as URDF, and copies with one figure spoiled."""

import re

import numpy as np
from lxml import etree

from robot_dynamics import InputError, Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.balancer import Design, Firmware, Rig

LEGS = {"fl": (1, 1), "fr": (1, -1), "hl": (-1, 1), "hr": (-1, -1)}


def link(name, mass, size, at="0 0 0", shape=""):
    """Return a link that has the inertia of a solid box."""
    x, y, z = np.square(size) * mass / 12
    moments = f'ixx="{y + z:.4g}" iyy="{x + z:.4g}" izz="{x + y:.4g}" ixy="0" ixz="0" iyz="0"'
    collision = f'<collision><origin xyz="{at}"/><geometry>{shape}</geometry></collision>'
    return (
        f'<link name="{name}"><inertial><origin xyz="{at}"/><mass value="{mass}"/>'
        f"<inertia {moments}/></inertial>{collision * bool(shape)}</link>\n"
    )


def joint(name, parent, child, xyz, axis="0 1 0", ends=None, kind="revolute", extra=""):
    limits = 'lower="{}" upper="{}" '.format(*ends) if ends else ""
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="0 0 0"/><axis xyz="{axis}"/>'
        f'<limit {limits}effort="5" velocity="18"/><dynamics damping="0.01" friction="0.02"/>'
        f"{extra}</joint>\n"
    )


def dog(more=lambda leg: ""):
    """Return a 3.2 kg dog on 0.26 m legs. `more` gives further links and joints of each leg."""
    parts = [link("trunk", 2.2, (0.3, 0.12, 0.07), shape='<box size="0.3 0.12 0.07"/>')]
    for leg, (x, y) in LEGS.items():
        parts += [
            link(f"{leg}_hip", 0.1, (0.05, 0.05, 0.05)),
            link(f"{leg}_thigh", 0.1, (0.03, 0.03, 0.13), "0 0 -0.05"),
            link(f"{leg}_shank", 0.035, (0.015, 0.015, 0.13), "0 0 -0.06"),
            link(f"{leg}_toe", 0.015, (0.02, 0.02, 0.02), shape='<sphere radius="0.015"/>'),
            joint(
                f"{leg}_roll",
                "trunk",
                f"{leg}_hip",
                f"{0.12 * x} {0.05 * y} 0",
                "1 0 0",
                (-0.7, 0.7),
            ),
            joint(
                f"{leg}_pitch", f"{leg}_hip", f"{leg}_thigh", f"0 {0.04 * y} 0", ends=(-1.4, 2.4)
            ),
            joint(f"{leg}_knee", f"{leg}_thigh", f"{leg}_shank", "0 0 -0.13", ends=(-2.5, 0)),
            joint(f"{leg}_ankle", f"{leg}_shank", f"{leg}_toe", "0 0 -0.13", kind="fixed"),
            more(leg),
        ]
    return f'<robot name="dog">\n{"".join(parts)}</robot>'


def balancer():
    parts = [link("body", 1.2, (0.06, 0.14, 0.18), "0 0 0.09", '<box size="0.06 0.14 0.18"/>')]
    for name, y in (("left", 0.09), ("right", -0.09)):
        parts += [
            link(name, 0.06, (0.08, 0.02, 0.08), shape='<sphere radius="0.045"/>'),
            joint(f"{name}_axle", "body", name, f"0 {y} 0", kind="continuous"),
        ]
    text = "".join(parts).replace('effort="5" velocity="18"', 'effort="0.6" velocity="40"')
    text = text.replace('"0.01" friction="0.02"', '"0.0005" friction="0.002"')
    return f'<robot name="balancer">\n{text}</robot>'


# By figure: its element, its attributes, the factors of wrong units, placeholders, and its words.
FIGURES = {
    "mass": ("link/inertial/mass", "value", (1000, 0.001, 2.2), (1, 0.001), "mass|kg|torque"),
    "inertia": (
        "link/inertial/inertia",
        "ixx iyy izz",
        (1e3, 1e6, 1e-3),
        (1, 1e-3, 1e-6),
        "inertia",
    ),
    "com": ("link/inertial/origin", "xyz", (1000, 100, 39.4), (), "centre of mass"),
    "origin": ("joint/origin", "xyz", (1000, 100, 39.4, 10), (), "from its parent|metres|legs of"),
    "ball": ("link/collision/geometry/sphere", "radius", (1000, 100), (1,), "shape|radii"),
    "box": ("link/collision/geometry/box", "size", (1000, 100, 39.4), (1,), "shape"),
    "effort": ("joint/limit", "effort", (10.2, 1000, 0.001), (0, 0.1, 1, 1000), "torque"),
    "velocity": ("joint/limit", "velocity", (57.3, 9.55, 1 / 6.28), (0, 0.5, 1, 1000), "speed"),
    "range": ("joint/limit", "lower upper", (57.3,), (0,), "limits|radians"),
    "friction": ("joint/dynamics", "friction", (1000, 10.2), (1, 1000), "friction"),
    "damping": ("joint/dynamics", "damping", (1000, 57.3), (0.7, 1, 10), "damping"),
}


def spoiled(seed):
    """Return a URDF with one figure wrong, in one place or in all; what that is; and its words."""
    random = np.random.default_rng(seed)
    root = etree.fromstring(balancer() if seed % 4 == 3 else dog())
    path, attributes, factors, placeholders, words = FIGURES[list(FIGURES)[seed % len(FIGURES)]]
    keys = attributes.split()
    found = [
        x
        for x in root.iterfind(path)
        if x.getparent().get("type") != "fixed" or path == "joint/origin"
        if any(float(word) for key in keys for word in x.get(key, "0").split())
    ]
    chosen = found if random.random() < 0.4 or not found else [found[random.integers(len(found))]]
    pick = random.integers(len(factors) + len(placeholders))
    factor, value = (
        (factors[pick], 0) if pick < len(factors) else (0, placeholders[pick - len(factors)])
    )
    for element in chosen:
        for key in keys:
            numbers = (float(word) * factor + value for word in element.get(key).split())
            element.set(key, " ".join(f"{x:.6g}" for x in numbers))
    lines = [x.sourceline for x in chosen]
    what = f"{root.get('name')} {path} {attributes} times {factor} plus {value} on lines {lines}"
    return etree.tostring(root).decode(), what, words


def goes(robot):
    """Return whether a robot follows an easy command in MuJoCo."""
    if robot.balances:
        rig = Rig(Firmware(Design(robot)), target=Velocity(0.2))
        return run(rig, rig.plant(), seconds=5).metrics["followed"]
    mpc = Mpc(robot, target=Velocity(0.3))
    return run(mpc, MujocoPlant(mpc.robot), seconds=4).metrics["followed"]


def walks_or_is_named(seed, folder):
    """Assert that a spoiled figure is named, or does no harm. Return which."""
    text, what, words = spoiled(seed)
    (path := folder / f"spoiled{seed}.urdf").write_text(text, encoding="utf-8")
    try:
        robot = load_robot(path)
    except InputError as error:
        assert re.search(words, str(error)), (what, str(error))
        return "refused"
    if re.search(words, " ".join(x.split("instead:")[0] for x in robot.problems)):
        return "queried"
    try:
        assert goes(robot), (what, robot.problems)
    except InputError as error:
        raise AssertionError((what, str(error), robot.problems)) from None
    return "goes"
