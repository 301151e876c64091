"""Figures that cannot be true, and joints that are no motors. Advice is tested by following it."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from builders import follow_advice
from spoiling import LEGS, balancer, dog, goes, joint, link, walks_or_is_named

from robot_dynamics import InputError, load_policy, load_robot
from robot_dynamics.balancer import Design
from robot_dynamics.cli import main
from robot_dynamics.mpc import derive_settings, usual_gait
from robot_dynamics.robot import pose_fault

DOG, BALANCER = dog(), balancer()
HEIGHT = pytest.approx(0.22, abs=0.015)


@pytest.fixture
def load(tmp_path):
    def load(text, toml=None):
        (tmp_path / "robot.urdf").write_text(text, encoding="utf-8")
        (tmp_path / "robot.toml").write_text(f'file = "robot.urdf"\n{toml}', encoding="utf-8")
        return load_robot(tmp_path / ("robot.urdf" if toml is None else "robot.toml"))

    return load


def scaled(text, names, factor):
    def times(found):
        return f'{found[1]}="{" ".join(f"{float(x) * factor:g}" for x in found[2].split())}"'

    return re.sub(rf'\b({names})="([^"]*)"', times, text)


def crank(leg, ratio=1):
    return (
        link(f"{leg}_crank", 0.003, (0.03, 0.005, 0.005), "-0.015 0 0")
        + link(
            f"{leg}_rod", 0.003, (0.005, 0.005, 0.13), "0 0 -0.065", '<box size=".005 .005 .13"/>'
        )
        + joint(f"{leg}_motor", f"{leg}_thigh", f"{leg}_crank", "0 0 0", ends=(-2.4 / ratio, 0))
        + joint(
            f"{leg}_pin",
            f"{leg}_crank",
            f"{leg}_rod",
            "-0.03 0 0",
            kind="continuous",
            extra=f'<mimic joint="{leg}_motor" multiplier="-1"/>',
        )
    )


def with_linkage(ratio=1):
    mimic = rf'\1<mimic joint="\2_motor" multiplier="{ratio}"/>'
    return re.sub(r'(<joint name="(..)_knee"[^>]*>)', mimic, dog(lambda leg: crank(leg, ratio)))


def test_good_robots_raise_no_doubt(load):
    for robot in (load(DOG), load(BALANCER), load(DOG.replace('"18"', '"1.5"'))):
        assert robot.problems == () and not any(
            "inertia of" in x and "far" in x for x in robot.repairs
        )


PROP = '<collision><origin xyz="0.2 0 -0.04"/>'
PROP += '<geometry><sphere radius="0.004"/></geometry></collision>'
QUERIES = {
    "slow": (DOG.replace('"18"', '"0.7"'), "speeds", "0.7 rad/s, is too slow to walk"),
    "locked": (DOG.replace('friction="0.02"', 'friction="1000"'), "friction", "The friction of"),
    "sticky": (
        DOG.replace('"0.01" friction="0.02"', '"1.5" friction="0.8"'),
        "friction",
        "damping",
    ),
    "weak": (DOG.replace('effort="5"', 'effort="0.5"'), "torques", "too low to walk"),
    "tenfold": (scaled(DOG, "xyz|size|radius", 10), "size", "length = 0.1"),
    "a tenth": (scaled(DOG, "xyz|size|radius", 0.1), "size", "length = 10"),
    "grams": (scaled(DOG, "value|ixx|iyy|izz", 1000), "size", "mass = 0.001"),
    "degrees": (scaled(DOG, "lower|upper", 57.3), "limits", "look like degrees"),
    "props": (BALANCER.replace("</inertial>", "</inertial>" + PROP, 1), "props", "lean of 0.00"),
    "a box for a trunk": (DOG.replace('"0.3 0.12 0.07"', '"1 1 1"'), "props", "below the feet"),
    "limited wheels": (
        BALANCER.replace("continuous", "revolute").replace(
            "<limit ", '<limit lower="-2" upper="2" '
        ),
        None,
        "left, right look like wheels",
    ),
}


@pytest.mark.parametrize("case", QUERIES)
def test_a_figure_is_queried_with_lines_that_settle_it(load, tmp_path, case):
    text, key, words = QUERIES[case]
    [problem] = load(text).problems
    assert words in problem
    mended = follow_advice(problem, tmp_path)
    assert mended.problems == ()
    assert mended.balances or (
        mended.standing_height == HEIGHT and not pose_fault(mended, mended.standing_joints)
    )
    if key:
        assert not any(words in x for x in load(text, f'confirmed = ["{key}"]').problems)


@pytest.mark.long
@pytest.mark.parametrize("case", QUERIES)
def test_a_robot_goes_once_the_advice_is_followed(load, tmp_path, case):
    assert goes(follow_advice(load(QUERIES[case][0]).problems[0], tmp_path))


def test_a_balancer_recovers_from_no_more_than_the_lean_at_which_it_meets_the_floor(load):
    assert Design(load(QUERIES["props"][0])).largest_lean == pytest.approx(0.005, abs=0.001)


def test_a_leg_that_differs_from_the_others_is_still_a_leg(load):
    heavy = load(DOG.replace('<mass value="0.1"/>', '<mass value="0.22"/>', 1))
    assert len(heavy.legs) == 4 and heavy.problems == ()
    wide = load(DOG.replace('"0 0.04 0"', '"0 0.4 0"', 1))
    assert "'fl_thigh' is 0.4 m from its parent, and its partner" in " ".join(wide.problems)


def test_an_rpy_in_degrees_is_queried_with_its_line(load):
    [problem] = load(DOG.replace('<origin xyz="0 0 0"/>', '<origin rpy="0 0 90"/>', 1)).problems
    assert 'rpy="0 0 90" looks like degrees (line 2). In radians it is "0 0 1.5708"' in problem


@pytest.mark.parametrize("text", [DOG, BALANCER], ids=["dog", "balancer"])
def test_huge_inertias_are_mended_and_listed_unless_the_user_gave_them(load, text):
    good, mended = load(text), load(re.sub(r'(ixx|iyy|izz)="[^"]*"', r'\1="1"', text))
    assert any("far too large" in x and "(line 2)" in x for x in mended.repairs)
    assert mended.bodies[0].inertia.matrix == pytest.approx(good.bodies[0].inertia.matrix, rel=1e-3)
    for a, b in zip(good.bodies, mended.bodies, strict=True):
        assert np.trace(b.inertia.matrix) < 3 * np.trace(a.inertia.matrix)
    own = load(text, f"[link.{good.bodies[0].name}]\nmoments = [9, 9, 9]")
    assert own.bodies[0].inertia.matrix[0, 0] == 9 and "far too large" in own.problems[0]


@pytest.mark.parametrize(
    ("lines", "key"),
    [
        ("[imu]\nrpy = [180, 0, 0]", "imu.rpy"),
        ("[imu]\nposition = [30, 0, 0]", "imu.position"),
        ("[joint.FL_calf_joint]\noffset = 90", "offsets"),
        ("[joint.FL_hip_joint]\nlower = -45", "limits"),
    ],
)
def test_suspect_wiring_is_kept_but_stops_an_export_until_confirmed(tmp_path, stored, lines, key):
    (toml := tmp_path / "go2.toml").write_text(f'file = "go2"\n{lines}', encoding="utf-8")
    [problem] = (robot := load_robot(toml)).problems
    assert re.search("look.* like (degrees|millimetres)", problem) and f'["{key}"]' in problem
    with pytest.raises(InputError, match="Nothing is exported"):
        load_policy(stored / "policy_v1.npz", robot).export(tmp_path / "policy.py")
    assert not (tmp_path / "policy.py").exists()
    for content in (f'confirmed = ["{key}"]\n{lines}', problem.split("these values:")[1]):
        toml.write_text(f'file = "go2"\n{content}', encoding="utf-8")
        policy = load_policy(stored / "policy_v1.npz", load_robot(toml))
        policy.export(tmp_path / "policy.py", overwrite=True)


def test_a_policy_that_was_trained_on_suspect_wiring_is_not_exported(stored, tmp_path):
    policy = load_policy(stored / "policy_v1.npz")
    training = {**policy.definition.training, "doubtful_wiring": ["imu.rpy looks like degrees."]}
    policy.definition = replace(policy.definition, training=training)
    with pytest.raises(InputError, match=r"looks like degrees\.\nThen export with --robot"):
        policy.export(tmp_path / "policy.py")


@pytest.mark.parametrize("toml", [None, '[joint."*_pin"]\nfixed = true'])
@pytest.mark.parametrize("ratio", [1, 0.5])
def test_a_four_bar_knee_is_a_plain_knee_with_the_motors_figures(load, toml, ratio):
    good, robot = load(DOG), load(with_linkage(ratio), toml)
    assert robot.joint_names == good.joint_names and robot.mass == pytest.approx(good.mass + 0.024)
    assert robot.standing_height == pytest.approx(good.standing_height, abs=0.001)
    knee = robot.joints[2]
    assert (knee.torque_limit, knee.speed_limit, knee.lower) == (5 / ratio, 18 * ratio, -2.4)
    assert any("for a linkage that moves with 'fl_knee'" in x for x in robot.repairs)


def test_a_grippers_mimic_joints_stay(load):
    fingers = "".join(
        link(name, 0.01, (0.01, 0.01, length), f"0 0 {length / 2}")
        + joint(f"{name}_joint", "trunk", name, "0 0 0.04", ends=(-1, 1), extra=extra)
        for name, length, extra in (
            ("thumb", 0.02, ""),
            ("finger", 0.06, '<mimic joint="thumb_joint"/>'),
        )
    )
    robot = load(DOG.replace("</robot>", fingers + "</robot>"))
    assert len(robot.joints) == 14 and any(
        "'finger_joint' mimics another" in x for x in robot.repairs
    )


def test_a_joint_that_only_models_play_is_welded_unless_the_user_gave_its_range(load):
    loose = re.sub(r'"fixed"(.*?<limit )', r'"revolute"\1lower="-0.01" upper="0.01" ', DOG)
    robot = load(loose)
    assert len(robot.joints) == 12 and robot.standing_height == load(DOG).standing_height
    assert any("fl_ankle" in x and "for play" in x for x in robot.repairs)
    assert len(load(loose, '[joint."*_ankle"]\nupper = 0.02').joints) == 16


def test_a_bar_along_the_knees_axis_is_no_foot(load):
    box = '<{0}><origin xyz="{1}"/><geometry><box size="{2}"/></geometry></{0}>'
    bar = box.format("collision", "0 0.05 0", "0.02 0.24 0.02")
    shank = box.format("visual", "0 0 -0.065", "0.015 0.015 0.13")
    text = "\n".join(x for x in DOG.split("\n") if "_toe" not in x)
    text = re.sub(r'(<link name=".._shank">)', rf"\1{bar}{shank}", text)
    assert load(text).standing_height == pytest.approx(0.21, abs=0.015)
    stated = load(text, '[link."*_shank"]\nfoot = [0, 0, -0.13]\nfoot_radius = 0.015')
    assert stated.standing_height == pytest.approx(load(DOG).standing_height, abs=0.001)


def test_a_dog_with_two_joints_in_each_leg_is_given_a_bound(load):
    robot = load(DOG.replace('_roll" type="revolute"', '_roll" type="fixed"'))
    assert usual_gait(robot, derive_settings(robot)[0]) == "bound"


def test_a_wheel_whose_mass_is_off_its_axle_is_a_wheel(load):
    text = re.sub(
        r'(name="(left|right)"><inertial><origin xyz=)"0 0 0"', r'\1"0 0 0.012"', BALANCER
    )
    assert text != BALANCER and load(text).balances


def test_the_repair_gives_the_wheels_torque_beside_a_joint_that_gets_none(load):
    root = '<link name="footprint"/>' + joint(
        "tilt", "footprint", "body", "0 0 0.045", kind="continuous"
    )
    text = re.sub(
        "<limit[^>]*>|<dynamics[^>]*>", "", BALANCER.replace("</robot>", root + "</robot>")
    )
    assert any(re.search("of left_axle, right_axle .* set 0.58 N m", x) for x in load(text).repairs)


def test_a_failed_runs_verdict_names_the_doubts_about_its_file(tmp_path, capsys):
    (path := tmp_path / "robot.urdf").write_text(QUERIES["props"][0], encoding="utf-8")
    main(["balance", str(path), "--vx", "0.3", "--seconds", "4", "--json"])
    facts = json.loads(capsys.readouterr().out)
    assert not facts["followed"] and "In doubt: Link 'body' meets the floor" in facts["verdict"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_a_spoiled_figure_is_named_or_does_no_harm(tmp_path, seed):
    assert walks_or_is_named(seed, tmp_path)


def test_no_good_robot_gets_a_false_alarm(data):
    files = [x for x in (data / "robots").glob("*/*") if x.suffix in (".urdf", ".xml")]
    assert len(files) > 10
    for robot in map(load_robot, files):
        assert not [x for x in robot.problems if "confirmed" in x], robot.name
        assert not [x for x in robot.repairs if re.search("far too|for play|linkage|Took <", x)]


def test_a_linkage_in_mjcf_is_one_joint_too(load, tmp_path):
    text = load(with_linkage().replace("<mimic", "<no")).to_mjcf()
    ties = "".join(
        f'<joint joint1="{leg}_{name}" joint2="{leg}_motor" polycoef="0 {ratio} 0 0 0"/>'
        for leg in LEGS
        for name, ratio in (("knee", 1), ("pin", -1))
    )
    text = re.sub("(?s)<keyframe.*</keyframe>|<site[^>]*>", "", text)
    text = text.replace("</mujoco>", f"<equality>{ties}</equality></mujoco>")
    (tmp_path / "dog.xml").write_text(text, encoding="utf-8")
    assert load_robot(tmp_path / "dog.xml").joint_names == load(DOG).joint_names
