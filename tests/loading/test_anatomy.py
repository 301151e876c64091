import re

import builders
import numpy as np
import pytest
import trimesh
from builders import BALL, LIMIT, MESH, follow_advice, joint, link, quadruped
from copies import Copy
from oracles import Pinocchio, assert_close, random_states

from robot_dynamics import load_robot
from robot_dynamics.cli import main
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy.standing import knees_ahead
from robot_dynamics.robot.posture import pose_fault


def posture(robot):
    """Return the standing legs' joints and soles in the world, which no naming can change."""
    poses = robot.body_poses(robot.standing_joints)
    points = [
        [
            *(poses[body].position for body in leg.bodies),
            poses[leg.bodies[-1]].apply(leg.sole_center),
        ]
        for leg in robot.legs
    ]
    return np.add(points, (0, 0, robot.standing_height))


@pytest.mark.parametrize("file", ["robots/a1_urdf/a1.urdf", "ocs2/anymal_c/anymal.urdf"])
@pytest.mark.parametrize("seed", range(3))
def test_names_order_frames_and_axes_change_nothing(data, tmp_path, file, seed):
    copy = load_robot(Copy(data / file, seed).disguised().save(tmp_path / "copy.urdf"))
    np.testing.assert_allclose(posture(copy), posture(load_robot(data / file)), atol=1e-5)


@pytest.mark.parametrize(
    ("rpy", "axes"),
    [
        ((0, 0, np.pi), "-x, and up is its +z"),
        ((0, 0, -np.pi / 2), "+y, and up is its +z"),
        ((np.pi / 2, 0, np.pi / 2), "+z, and up is its +y"),
        ((np.pi, 0, 0), "+x, and up is its -z"),
        ((0, 0, np.pi / 4), "(0.71, -0.71, 0.00)"),
    ],
)
def test_forward_and_up_come_from_the_legs(data, tmp_path, rpy, axes):
    original = data / "robots/a1_urdf/a1.urdf"
    copy = load_robot(Copy(original).facing(*rpy).save(tmp_path / "copy.urdf"))
    np.testing.assert_allclose(posture(copy), posture(load_robot(original)), atol=1e-5)
    assert copy.legs[0].foot_name == "FL_foot"
    assert axes in copy.guesses[0]


def test_a_tie_keeps_the_files_forward_and_bends_the_knees_back(load):
    robot = load(quadruped())
    assert [robot.joints[leg.joints[0]].name[0] for leg in robot.legs] == list("abcd")
    assert knees_ahead(robot) == [False] * 4
    assert pose_fault(robot, robot.standing_joints) is None


def test_the_toml_overrides_forward_knees_and_height(load):
    forced = quadruped(knee=LIMIT.format(0.3, 2.5))
    assert load(forced).legs[0].foot_name == "d2_foot"
    robot = load(forced, '[anatomy]\nforward = "+x"')
    assert (robot.legs[0].foot_name, knees_ahead(robot)) == ("a2_foot", [True] * 4)
    robot = load(quadruped(), '[anatomy]\nknees = "inward"\nstanding_height = 0.25')
    assert knees_ahead(robot) == [False, False, True, True]
    assert robot.standing_height == pytest.approx(0.25, abs=1e-4)
    robot = load(quadruped(), '[anatomy]\nfeet = ["d2", "c2", "b2", "a2"]')
    assert [leg.foot_name[0] for leg in robot.legs] == list("dcba")


def test_a_pose_is_found_inside_tight_limits(load):
    robot = load(quadruped(knee=LIMIT.format(-2.6, -1.7)))
    assert pose_fault(robot, robot.standing_joints) is None
    assert (robot.standing_joints[2::3] < -1.7).all()


def test_an_origin_on_the_floor_moves_into_the_trunk(load):
    footprint = '<link name="footprint"/>' + joint("footprint", "trunk", "0 0 0.4", kind="fixed")
    robot = load(quadruped().replace("</robot>", f"{footprint}</robot>"))
    np.testing.assert_allclose(posture(robot), posture(load(quadruped())), atol=1e-9)


def toe(parent):
    return (
        joint(parent, f"{parent}ankle", "0 0 -0.15", kind="fixed")
        + joint(f"{parent}ankle", f"{parent}toe", "0 0 -0.05", kind="fixed")
        + f'<link name="{parent}ankle"/>'
        + link(f"{parent}toe", 1e-12, 0, BALL.replace("-0.2", "0"))
    )


@pytest.mark.parametrize(
    "leg",
    [
        {"shank": BALL.replace("-0.2", "0").replace("0.02", "0.04") + BALL},
        {"shank": "", "after": toe},
        {
            "shank": builders.WHEEL.replace("<origin", '<origin xyz="0 0 -0.2"').replace(
                "0.07", "0.02"
            )
        },
        {"shank": MESH.format(tag="collision")},
        {"shank": MESH.format(tag="visual")},
    ],
    ids=["a ball at the knee too", "a toe", "a cylinder", "a mesh", "a visual mesh"],
)
def test_feet_are_found_in_any_form(load, tmp_path, leg):
    trimesh.creation.capsule(0.2, 0.02).export(tmp_path / "shank.stl")
    robot = load(quadruped(**leg))
    soles = posture(robot)[:, -1]
    np.testing.assert_allclose(soles[:, 2], [leg.sole_radius for leg in robot.legs], atol=1e-3)
    np.testing.assert_allclose(robot.legs[0].sole_center, (0, 0, -0.2), atol=0.03)
    assert robot.standing_height == pytest.approx(0.33, abs=0.02)


def test_a_mesh_in_millimetres_is_scaled(load, tmp_path):
    trimesh.creation.capsule(200, 20).export(tmp_path / "shank.stl")
    robot = load(quadruped(shank=MESH.format(tag="collision")))
    assert robot.standing_height == pytest.approx(0.33, abs=0.01)
    assert any("millimetres" in repair for repair in robot.repairs)


def test_a_foot_in_a_missing_mesh_gets_the_lines_to_add(load, tmp_path, capsys):
    [problem] = load(quadruped(shank=MESH.format(tag="collision"))).problems
    assert main(["walk", str(tmp_path / "made.urdf")]) == 2
    assert problem in capsys.readouterr().err
    mended = follow_advice(problem, tmp_path)
    np.testing.assert_allclose(posture(mended), posture(load(quadruped())), atol=1e-9)


def test_masses_in_grams_get_the_lines_to_add(load, tmp_path):
    mass = load(quadruped()).mass
    [problem] = load_robot(
        Copy(tmp_path / "made.urdf").scaled(1000, 1).save(tmp_path / "made.urdf")
    ).problems
    assert follow_advice(problem, tmp_path).mass == pytest.approx(mass)


def test_a_straight_knee_is_pointed_out(load):
    [problem] = load(quadruped(), '[joint."*"]\nstanding = 0').problems
    assert "a knee is straight" in problem


@pytest.mark.parametrize("per_metre", [1000, 100, 1 / 0.0254])
def test_lengths_in_other_units_get_the_lines_to_add(load, tmp_path, per_metre):
    original = load(quadruped())
    Copy(tmp_path / "made.urdf").scaled(1, per_metre).save(tmp_path / "made.urdf")
    with pytest.raises(ModelError, match="not in metres") as caught:
        load_robot(tmp_path / "made.urdf")
    mended = follow_advice(str(caught.value), tmp_path)
    np.testing.assert_allclose(posture(mended), posture(original), atol=1e-5)
    assert_close(mended.bodies[2].inertia.matrix, original.bodies[2].inertia.matrix, 1e-9)


def test_wheels_in_a_missing_mesh_and_backlash_get_the_lines_to_add(load, tmp_path):
    sides = [
        joint("trunk", f"play{n}", f"0 {y} -0.1", limit=LIMIT.format(-0.02, 0.02))
        + link(f"play{n}", 0.01, 0)
        + joint(f"play{n}", f"wheel{n}", "0 0 0")
        + link(f"wheel{n}", z=0, extra=MESH.format(tag="collision"))
        for n, y in enumerate((0.1, -0.1))
    ]
    robot = load(builders.robot(*sides))
    assert robot.kind == "balancer"
    assert follow_advice(robot.problems[0], tmp_path).standing_height == pytest.approx(0.15)
    assert follow_advice(robot.problems[1], tmp_path).joint_names == [
        "wheel0_joint",
        "wheel1_joint",
    ]


@pytest.mark.parametrize(
    "limit", ['effort="0" velocity="0" lower="0" upper="0"', 'effort="1000" velocity="1000"']
)
def test_placeholder_limits_and_absent_armature_scale_with_the_robot(load, limit):
    robot = load(quadruped(knee=f"<limit {limit}/>"))
    torque = robot.weight * 0.4
    for item in robot.joints:
        assert 0.25 * torque < item.torque_limit < 0.7 * torque
        assert 15 < item.speed_limit < 40
        assert 0.002 < item.armature < 0.02
    assert sum("placeholder" in repair for repair in robot.repairs) == 3


def test_motors_too_weak_to_trot_are_pointed_out_and_kept(load, tmp_path):
    robot = load(quadruped(knee=LIMIT.format(-2.5, 0).replace('"20"', '"1"', 1)))
    assert robot.joints[2].torque_limit == 1
    assert not follow_advice(robot.problems[0], tmp_path).problems


@pytest.mark.parametrize(
    ("urdf", "kind", "reason"),
    [
        (builders.HUMANOID, "biped", None),
        (builders.ARM, "other", "3 joints do not form two limbs"),
        (builders.WHEELED, "wheeled", "its wheels roll"),
    ],
    ids=["humanoid", "arm", "wheeled quadruped"],
)
def test_other_robots_have_dynamics_and_walk_says_why_not(
    load, tmp_path, capsys, urdf, kind, reason
):
    robot, path = load(urdf), str(tmp_path / "made.urdf")
    assert robot.kind == kind
    assert main(["inspect", path, "--out", str(tmp_path / "out")]) == 0
    if reason:
        assert main(["walk", path]) == 2
        assert re.search(f"cannot walk by MPC: .*{reason}", capsys.readouterr().err)
    (tmp_path / "full.urdf").write_text(
        urdf.replace("<inertia ", '<inertia ixy="0" ixz="0" iyz="0" ')
    )
    state = [values[0] for values in random_states(robot, 1)]
    expected = Pinocchio(tmp_path / "full.urdf", robot).evaluate(*state)["inverse"]
    assert_close(Dynamics(robot).inverse(*state), expected, 1e-8)


def test_a_wheeled_quadruped_with_its_wheels_fixed_has_feet(load):
    robot = load(builders.WHEELED, '[joint."*w_joint"]\nfixed = true')
    assert (robot.kind, len(robot.joints)) == ("quadruped", 12)


def test_the_builtin_go2_equals_its_urdf(data):
    builtin, read = load_robot("go2"), load_robot(data / "robots/go2_urdf/go2_description.urdf")
    np.testing.assert_allclose(posture(builtin), posture(read), atol=1e-5)
    for ours, theirs in zip(builtin.bodies, read.bodies, strict=True):
        assert ours.inertia.mass == pytest.approx(theirs.inertia.mass)
        assert_close(ours.inertia.matrix, theirs.inertia.matrix, 1e-9)


def test_the_dogs_figures():
    dog = load_robot("dog")
    assert (dog.mass, dog.gravity, dog.legs[0].length) == pytest.approx((5, 9.8, 0.2))
    np.testing.assert_allclose(
        np.diag(dog.bodies[0].inertia.matrix), 3.8 / 12 * np.array([0.13, 0.29, 0.34])
    )
    assert Dynamics(dog).forward(dog.standing_qpos, np.zeros(18), np.zeros(12))[2] == pytest.approx(
        -9.8
    )
