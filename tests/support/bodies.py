"""URDFs of bodies other than quadrupeds, and what must hold of any body that stands."""

import math

import builders
import mujoco
import numpy as np
from builders import BALL, LIMIT, joint, link

from robot_dynamics import JointCommand, MujocoPlant, load_robot, run

X, Y, Z = "1 0 0", "0 1 0", "0 0 1"


def box(size, at, rpy="0 0 0"):
    geometry = f'<geometry><box size="{size}"/></geometry>'
    return f'<collision><origin xyz="{at}" rpy="{rpy}"/>{geometry}</collision>'


SOLE = box("0.16 0.07 0.02", "0.03 0 -0.04")
BLADE = box("0.16 0.008 0.02", "0.03 0 -0.04")
# Each joint's offset from the last, its axis, and the height of its link's centre of mass.
HUMAN_LEG = (("", Z, 0), ("0 0 -0.03", X, 0), ("0 0 0", Y, -0.1), ("0 0 -0.2", Y, -0.1))
ANKLE = (("0 0 -0.2", Y, 0), ("0 0 0", X, -0.03))


def chain(name, parent, mount, rows, end="", limits=None):
    parts = []
    for index, (offset, axis, z) in enumerate(rows):
        child, limit = f"{name}{index}", (limits or {}).get(index, "")
        parts.append(joint(parent, child, offset or mount, axis, limit))
        parts.append(link(child, z=z, extra=end * (index == len(rows) - 1)))
        parent = child
    return "".join(parts)


def biped(foot=SOLE, rows=HUMAN_LEG + ANKLE, right_rows=None, knee="", after=None, above=""):
    legs = [
        chain(name, "trunk", f"0 {y} -0.1", each, foot, {3: knee})
        + (after(f"{name}{len(each) - 1}") if after else "")
        for name, y, each in (("left", 0.08, rows), ("right", -0.08, right_rows or rows))
    ]
    return builders.robot(*legs, above)


def upper_body():
    """Return a waist, a neck, and two arms that are held out sideways, each with two fingers."""
    parts = [chain("waist", "trunk", "0 0 0.05", [("", Z, 0.1)])]
    parts.append(chain("neck", "waist0", "0 0 0.3", [("", Z, 0), ("0 0 0.02", Y, 0.05)]))
    for name, s in (("larm", 1), ("rarm", -1)):
        rows = [("", Y, 0), (f"0 {0.03 * s} 0", X, 0), (f"0 {0.15 * s} 0", Z, 0)]
        parts.append(
            chain(name, "waist0", f"0 {0.12 * s} 0.25", [*rows, (f"0 {0.15 * s} 0", X, 0)])
        )
        for finger, x in (("a", 0.01), ("b", -0.01)):
            parts.append(chain(name + finger, f"{name}3", f"{x} {0.03 * s} 0", [("", Z, 0)]))
    return "".join(parts)


def toe(parent):
    rows, shape = [("", Y, 0)], box("0.04 0.07 0.02", "0.02 0 0")
    return chain(f"{parent}toe", parent, "0.11 0 -0.04", rows, shape, {0: LIMIT.format(-0.5, 0.5)})


def splayed(degrees, joints=3, is_flat=False):
    """Return a round trunk with a leg at each angle. Flat legs point straight out at zero."""
    legs = []
    for index, angle in enumerate(map(math.radians, degrees)):

        def out(length, down=0.0, angle=angle):
            return f"{length * math.cos(angle)} {length * math.sin(angle)} {-down}"

        axis, limit = f"{-math.sin(angle)} {math.cos(angle)} 0", LIMIT.format(-2, 2)
        rows = [("", Z, 0), (out(0.05), axis, 0), (out(0.12), axis, 0)][:joints]
        tip = out(0.2) if is_flat else out(0.1 * (joints == 2), 0.2)
        end = BALL.replace("0 0 -0.2", tip)
        legs.append(
            chain(f"leg{index}_", "trunk", out(0.15), rows, end, dict.fromkeys(range(3), limit))
        )
    return builders.robot(*legs)


def on_wheels(mounts, rows=(("", Y, -0.1), ("0 0 -0.2", Y, -0.1))):
    limits = dict.fromkeys(range(len(rows)), LIMIT.format(-2.5, 2.5))
    legs = (
        chain(f"leg{i}_", "trunk", mount, rows, "", limits)
        + builders.wheel_below(f"leg{i}_{len(rows) - 1}")
        for i, mount in enumerate(mounts)
    )
    return builders.robot(*legs)


def skeleton(robot):
    """Return what no naming, order or frame can change: the standing joints' places, and roles."""
    poses = robot.body_poses(robot.standing_joints)
    legs = [[poses[body].position for body in leg.bodies] for leg in robot.legs]
    soles = [poses[leg.contact.body].apply(leg.contact.center) for leg in robot.legs]
    others = np.array([pose.position for pose in poses[1:]])
    roles = sorted((joint.role, joint.is_pitching, joint.kp) for joint in robot.joints)
    places = np.vstack([*legs, soles, np.sort(others, axis=0)])
    return np.add(places, (0, 0, robot.standing_height)), roles


class Holding:
    period = 0.0025

    def __init__(self, robot):
        self.command = JointCommand.standing(robot)

    def reset(self): ...

    def step(self, _):
        return self.command


def stands(robot, seconds=5):
    """Assert that it stands in MuJoCo under PD alone, or that its feet are under its weight."""
    assert robot.standing_height > 0 and robot.mirror
    if len(robot.legs) > 2:
        rows = run(Holding(robot), MujocoPlant(robot), seconds=seconds)
        sag = 1 - rows.metrics["final_position"][2] / robot.standing_height
        text = f"{seconds} s under PD: tilt {rows.metrics['max_tilt']:.3f} rad, sag {sag:.1%}"
        assert not rows.fell and rows.metrics["max_tilt"] < 0.1 and abs(sag) < 0.12, text
        return text
    model = mujoco.MjModel.from_xml_string(robot.to_mjcf())
    data = mujoco.MjData(model)
    data.qpos = robot.standing_qpos
    data.qpos[2] -= 0.003 * robot.leg_length
    mujoco.mj_forward(model, data)
    # By MuJoCo's own contacts: only feet touch, flat ones at both ends, round the centre of mass.
    bodies, points = model.geom_bodyid[data.contact.geom].max(axis=1) - 1, data.contact.pos
    com, feet = data.subtree_com[1], [leg.contact for leg in robot.legs]
    assert {*bodies} >= {foot.body for foot in feet}
    assert all(
        robot.bodies[body].parent in (x.body for x in feet)
        for body in {*bodies} - {x.body for x in feet}
    )
    centers = [data.xpos[x.body + 1] + data.xmat[x.body + 1].reshape(3, 3) @ x.center for x in feet]
    offset = np.linalg.norm((np.mean(centers, axis=0) - com)[:2])
    tilts = [math.acos(min(data.xmat[x.body + 1][6:] @ x.axis, 1)) for x in feet if x.is_flat]
    for geom in np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH):
        first, count = (
            x[model.geom_dataid[geom]] for x in (model.mesh_vertadr, model.mesh_vertnum)
        )
        hull = model.mesh_vert[first : first + count] @ data.geom_xmat[geom].reshape(3, 3).T
        hull += data.geom_xpos[geom]
        points = np.vstack([points, hull[hull[:, 2] < 0]])  # MuJoCo lists only a few of these
    if tilts:
        assert points[:, 0].min() < com[0] - 0.02 * robot.leg_length
        assert points[:, 0].max() > com[0] + 0.02 * robot.leg_length
    text = f"feet {1000 * offset:.1f} mm from under the centre of mass"
    text += f", soles within {max(tilts):.0e} rad of level" if tilts else ""
    assert offset < 0.01 * robot.leg_length and max(tilts, default=0) < 0.002, text
    return text


def mirror_holds(robot):
    """Assert that, in MuJoCo, a random pose's image puts each foot at its partner's image."""
    model = mujoco.MjModel.from_xml_string(robot.to_mjcf())
    data, rng, feet = mujoco.MjData(model), np.random.default_rng(0), []
    pose = robot.standing_joints + rng.uniform(-0.4, 0.4, len(robot.joints))
    for joints in (pose, robot.mirror(pose)):
        data.qpos = np.r_[0, 0, 0, 1, 0, 0, 0, joints]
        mujoco.mj_forward(model, data)
        feet.append(
            [
                *(data.site(leg.foot_name).xpos.copy() for leg in robot.legs),
                data.subtree_com[1].copy(),
            ]
        )
    partners = [*(leg.partner for leg in robot.legs), -1]
    apart = np.abs(np.array(feet[1])[partners] * (1, -1, 1) - feet[0]).max()
    assert apart < 0.03 * robot.leg_length, apart


def with_an_arm():
    """Return a quadruped with an arm of four joints on its back, and a wrist that only rolls."""
    rows = [("", Z, 0), ("0 0 0.03", Y, 0.05), ("-0.1 0 0.17", Y, 0), ("0.2 0 0", Y, 0)]
    arm = chain("arm", "trunk", "0.1 0 0.05", [*rows, ("0.08 0 0", X, 0)])
    return builders.quadruped().replace("</robot>", f"{arm}</robot>")


# Bodies that the MPC must walk, beside real ones.
WALKERS = {
    "soles": biped,
    "lines, five joints": lambda: biped(BLADE, HUMAN_LEG + ANKLE[:1]),
    "soles that no ankle rolls": lambda: biped(SOLE, HUMAN_LEG + ANKLE[:1]),
    "lines, six joints": lambda: biped(BLADE),
    "soles, toes and arms": lambda: biped(after=toe, above=upper_body()),
    "eight legs": lambda: splayed([25, 70, 110, 155, -25, -70, -110, -155]),
}


def loaded(urdf, folder):
    (folder / "made.urdf").write_text(urdf, encoding="utf-8")
    return load_robot(folder / "made.urdf")
