"""The anatomy of bodies other than quadrupeds."""

import json

import bodies
import builders
import numpy as np
import pytest
from bodies import ANKLE, BLADE, HUMAN_LEG, SOLE, Y, biped, box, on_wheels, skeleton, splayed
from builders import BALL, LIMIT, MESH, follow_advice
from copies import Copy
from robot_files import REFERENCE_BODIES
from scipy.spatial.transform import Rotation

from robot_dynamics import InputError, MujocoPlant, NativePlant, load_robot, load_run, run
from robot_dynamics.cli import main
from robot_dynamics.estimation import Estimated
from robot_dynamics.hardware import Sensors
from robot_dynamics.loading.anatomy.standing import knees_ahead

CORNERS = [f"{x} {y} 0" for x in (0.25, -0.25) for y in (0.12, -0.12)]
ROWS_OF_THREE = [f"{x} {y} 0" for x in (0.3, 0, -0.3) for y in (0.1, -0.1)]
HUMANOID = biped(above=bodies.upper_body())
PLANAR = (("", Y, -0.1), ("0 0 -0.2", Y, -0.1), ("0 0 -0.2", Y, -0.03))
# Each with its kind, its legs' names, its contact, its gait, and the roles along its first leg.
MADE = {
    "humanoid": (HUMANOID, "biped", "L R", "sole", "walk", "hhhkaa"),
    "line feet": (biped(BLADE, HUMAN_LEG + ANKLE[:1]), "biped", "L R", "line", "walk", "hhhka"),
    "toes": (biped(after=bodies.toe), "biped", "L R", "sole", "walk", "hhhkaa"),
    "points": (biped(BALL, HUMAN_LEG), "biped", "L R", "ball", "walk", "hhhk"),
    "planar": (biped(rows=PLANAR), "biped", "L R", "sole", "walk", "hka"),
    "soles drawn tilted": (
        biped(box("0.16 0.07 0.02", "0.03 0 -0.04", "0 0.3 0")),
        *("biped", "L R", "sole", "walk", "hhhkaa"),
    ),
    "tripod": (splayed([60, -60, 180]), "other", "L R C", "ball", "wave", "hhk"),
    "spider": (splayed([45, -45, 135, -135]), "quadruped", "LF RF LH RH", "ball", "trot", "hhk"),
    "six legs, one pointing along x": (
        splayed(range(0, 360, 60)),
        *("multiped", "LF RF LM RM LH RH", "ball", "tripod", "hhk"),
    ),
    "six legs drawn flat": (
        splayed(range(30, 390, 60), is_flat=True),
        *("multiped", "LF RF LM RM LH RH", "ball", "tripod", "hhk"),
    ),
    "six legs of two joints": (
        splayed(range(30, 390, 60), joints=2),
        *("multiped", "LF RF LM RM LH RH", "ball", "tripod", "hk"),
    ),
    "six legs under the trunk": (
        builders.robot(*(builders.limb(f"l{i}_", x) for i, x in enumerate(ROWS_OF_THREE))),
        *("multiped", "LF RF LM RM LH RH", "ball", "tripod", "hhk"),
    ),
    "eight legs": (
        splayed(np.arange(8) * 45 + 22.5),
        *("multiped", "L1 R1 L2 R2 L3 R3 L4 R4", "ball", "alternating", "hhk"),
    ),
    "four wheels": (on_wheels(CORNERS), "wheeled", "LF RF LH RH", "wheel", None, "hkw"),
}


def assert_alike(first, second):
    (places, roles), (other_places, other_roles) = skeleton(first), skeleton(second)
    np.testing.assert_allclose(places, other_places, atol=2e-4)
    assert roles == other_roles and first.gait == second.gait
    assert first.abilities == second.abilities and bool(first.mirror) == bool(second.mirror)


@pytest.mark.parametrize("name", MADE)
def test_made_bodies_are_found_and_stand(load, name):
    urdf, kind, legs, contact, gait, roles = MADE[name]
    robot = load(urdf)
    assert (robot.kind, [leg.name for leg in robot.legs]) == (kind, legs.split())
    assert {leg.contact.kind for leg in robot.legs} == {contact}
    assert (robot.gait and robot.gait.name, robot.problems) == (gait, ())
    assert "".join(robot.joints[joint].role[0] for joint in robot.legs[0].joints) == roles
    bodies.stands(robot, seconds=1.5)
    bodies.mirror_holds(robot)


@pytest.mark.parametrize("name", REFERENCE_BODIES)
def test_real_bodies_are_found_whatever_their_names_order_and_frames(data, tmp_path, name):
    file, legs, contact, gait = REFERENCE_BODIES[name]
    robot = load_robot(data / file)
    assert [leg.contact.kind for leg in robot.legs] == [contact] * legs
    assert (robot.gait and robot.gait.name) == gait
    bodies.stands(robot, seconds=1)
    bodies.mirror_holds(robot)
    assert_alike(load_robot(Copy(data / file).disguised().save(tmp_path / "copy.urdf")), robot)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["g1", "t1", "tron1", "b2w"])
def test_up_and_forward_are_found_in_a_base_that_is_turned_any_way(data, tmp_path, name, seed):
    path = data / REFERENCE_BODIES[name][0]
    rpy = Rotation.random(rng=seed).as_euler("xyz") if seed else (np.pi / 2, 0, np.pi)
    copy = Copy(path, seed).disguised().facing(*rpy).save(tmp_path / "copy.urdf")
    assert_alike(load_robot(copy), load_robot(path))


def test_a_humanoids_roles_gains_and_arms(load):
    robot = load(HUMANOID)
    joints = dict(zip(robot.joint_names, robot.joints, strict=True))
    names = "waist0", "neck1", "larm1", "larma0", "left2", "left3", "left4", "left5"
    roles = [joints[f"{name}_joint"].role for name in names]
    assert roles == ["spine", "other", "arm", "other", "hip", "knee", "ankle", "ankle"]
    assert [robot.joints[j].is_pitching for j in robot.legs[0].joints] == [0, 0, 1, 1, 1, 0]
    assert (robot.leg_length, knees_ahead(robot)) == (pytest.approx(0.4), [True, True])
    knee, ankle, finger = (joints[f"{name}_joint"] for name in ("left3", "left4", "larma0"))
    assert knee.kp == pytest.approx(0.6 * robot.weight * 0.4, rel=0.05)
    assert knee.kp > 2 * ankle.kp > 8 * finger.kp > 0
    assert knee.armature > 2 * ankle.armature > 8 * finger.armature > 0
    poses = dict(
        zip((x.name for x in robot.bodies), robot.body_poses(robot.standing_joints), strict=True)
    )
    hand = poses["larm3"].position - poses["larm1"].position
    np.testing.assert_allclose(hand, 0.3 * np.array([0, np.sin(0.2), -np.cos(0.2)]), atol=1e-3)
    assert (
        robot.joint_names[robot.mirror.partners[robot.joint_names.index("larma0_joint")]]
        == "rarma0_joint"
    )


def test_a_soles_corners_and_lowest_point(load):
    contact = load(biped()).legs[0].contact
    assert sorted(contact.points.round(6).tolist()) == [
        [x, y, -0.05] for x in (-0.05, 0.11) for y in (-0.035, 0.035)
    ]
    toe_down_and_rolled_left = Rotation.from_euler("xy", (-0.1, 0.2)).as_matrix()
    lowest = contact.lowest_point(np.zeros(3), toe_down_and_rolled_left, np.array([0, 0, 1]))
    np.testing.assert_allclose(toe_down_and_rolled_left.T @ lowest, (0.11, 0.035, -0.05))
    assert len(contact.stops) == 6 and "roll" not in load(biped(BLADE)).legs[0].contact.stops


def test_a_leaning_wheel_touches_at_its_rim(load):
    contact = load(on_wheels(CORNERS)).legs[0].contact
    leaning = Rotation.from_euler("yx", (1.0, 0.3)).as_matrix()
    lowest = contact.lowest_point(np.zeros(3), leaning, np.array([0, 0, 1]))
    np.testing.assert_allclose(lowest, 0.07 * np.array([0, np.sin(0.3), -np.cos(0.3)]), atol=1e-6)


@pytest.mark.parametrize(
    ("urdf", "abilities"),
    [
        (HUMANOID, (True, True, True)),
        (biped(BALL, HUMAN_LEG), (False, True, True)),
        (biped(rows=PLANAR), (True, False, False)),
        (on_wheels(CORNERS), (True, False, True)),
        (on_wheels(["0 0.1 -0.1", "0 -0.1 -0.1"]), (True, False, True)),
    ],
    ids=["humanoid", "points", "planar", "four wheels", "two wheels"],
)
def test_abilities(load, urdf, abilities):
    assert tuple(vars(load(urdf).abilities).values()) == abilities


def test_a_balancer_may_have_legs(load):
    robot = load(on_wheels(["0 0.1 -0.1", "0 -0.1 -0.1"]))
    assert (robot.kind, [leg.name for leg in robot.legs], robot.gait) == (
        "balancer",
        ["L", "R"],
        None,
    )


def test_toes_or_one_way_knees_say_which_way_a_biped_faces(load):
    assert (
        load(biped(SOLE.replace('xyz="0.03', 'xyz="-0.03')))
        .guesses[0]
        .startswith("Forward is the file's -x")
    )
    bird = load(biped(knee=LIMIT.format(-2.5, 0)))
    assert "+x" in bird.guesses[0] and knees_ahead(bird) == [False, False]


@pytest.mark.parametrize(
    ("urdf", "reason", "contact"),
    [
        (biped(MESH.format(tag="collision")), "nothing shows where they end", "sole"),
        (biped("", HUMAN_LEG), "nothing shows where they end", "ball"),
        (splayed(range(30, 390, 60)).replace("collision>", "x>"), "nothing shows", "ball"),
        (biped(right_rows=(*HUMAN_LEG, ("0 0 -0.2", Y, 0))), "do not form two limbs", "sole"),
        (
            builders.robot(*(builders.limb(f"l{x}_", f"{x} 0 0") for x in range(3))),
            "not set round",
            "ball",
        ),
    ],
    ids=["soles in a missing mesh", "bare shanks", "bare tibias", "unlike legs", "legs in a row"],
)
def test_legs_that_cannot_be_found_get_the_reason_and_lines_that_work(
    load, tmp_path, capsys, urdf, reason, contact
):
    robot = load(urdf)
    assert not robot.legs and reason in robot.why_no_legs
    assert main(["inspect", str(tmp_path / "made.urdf")]) == 0
    assert robot.why_no_legs in capsys.readouterr().out
    fixed = follow_advice(robot.why_no_legs, tmp_path)
    assert {leg.contact.kind for leg in fixed.legs} == {contact} and not fixed.problems
    assert fixed.standing_height > 0.1


def test_wheels_of_unknown_size_get_a_guess_and_the_lines_to_add(data, tmp_path):
    path = Copy(data / REFERENCE_BODIES["b2w"][0]).save(tmp_path / "b2w.urdf")
    [problem] = (robot := load_robot(path)).problems
    assert robot.legs[0].contact.radius == pytest.approx(0.113, rel=0.25)
    assert_alike(fixed := follow_advice(problem, tmp_path), robot)
    assert not fixed.problems


def test_no_standing_height_is_negative(load):
    raised = builders.robot(builders.limb("a", "0 0 1"))
    assert load(raised).standing_height == 0


def test_the_toml_overrides_each_part(load):
    robot = load(
        HUMANOID,
        """
        [anatomy]
        contact = "line"
        knees = "backward"
        standing_height = 0.5
        symmetric = false
        phases = [0, 0]
        duty = 0.4
        goes_sideways = false
        [joint.neck0_joint]
        role = "spine"
        is_pitching = true
        kp = 7
        """,
    )
    neck = robot.joints[robot.joint_names.index("neck0_joint")]
    assert (neck.role, neck.is_pitching, neck.kp) == ("spine", True, 7)
    assert [leg.contact.kind for leg in robot.legs] == ["line"] * 2 and not any(knees_ahead(robot))
    assert robot.standing_height == pytest.approx(0.5, abs=1e-3) and robot.mirror is None
    assert vars(robot.gait) == {"name": "custom", "phases": (0, 0), "duties": (0.4, 0.4)}
    assert tuple(vars(robot.abilities).values()) == (True, False, True)

    assert load(HUMANOID, "[anatomy]\nfeet = []").kind == "other"
    assert load(HUMANOID, '[anatomy]\ncontact = "ball"').legs[0].contact.kind == "ball"
    assert (
        load(HUMANOID, '[anatomy]\nfeet = ["right5", "left5"]').legs[0].foot_name == "right5_foot"
    )
    sole = '[link."*t5"]\nsole = [[0.1, 0, -0.06], [-0.04, 0.03, -0.06], [-0.04, -0.03, -0.06]]'
    assert load(HUMANOID, sole).legs[0].contact.points.shape == (3, 3)
    hopper = load(builders.ARM, '[anatomy]\nfeet = ["a2"]')
    assert (hopper.legs[0].name, hopper.abilities.stands_still) == ("C", False)


def test_a_mirror_can_be_stated_where_the_geometry_is_lopsided(load):
    lopsided = HUMANOID.replace("0 0.15 0", "0 0.25 0", 1)
    assert load(lopsided).mirror is None
    assert load(lopsided, "[anatomy]\nsymmetric = true").mirror
    stated = "".join(f'[joint.larm{i}_joint]\nmirror = "rarm{i}_joint"\n' for i in (2, 3))
    assert load(lopsided, stated).mirror


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[anatomy]\nphases = [0]", r":3: .*one for each leg: L, R"),
        ("[anatomy]\nphases = 0.5", "give a list"),
        ("[anatomy]\nphases = [0, 180]", "at most 1"),
        ('[anatomy]\nfeet = "left5"', "give a list"),
        ('[anatomy]\nfeet = ["left5", "rigth5"]', "Did you mean 'right5'"),
        (
            '[anatomy]\nforward = "+x"\nfeet = ["right5", "left5"]',
            r'write feet = \["left5", "right5"\]',
        ),
        ('[joint.left0_joint]\nmirror = "rigt0_joint"', "Did you mean 'right0_joint'"),
        ('[joint.left0_joint]\nrole = "elbow"', "Use one of: hip"),
        ("[link.left5]\nsole = [[0, 0, 0]]", "from 2 to 16 different points"),
        ("[link.left5]\nsole = [0, 0, 0]", "give a list of 3"),
        (
            '[anatomy]\ncontact = "sole"\n[link."*t5"]\nsole = [[0, 0, -0.1], [0.1, 0, -0.1]]',
            "its corners",
        ),
    ],
)
def test_a_mistake_in_the_anatomy_is_named(load, toml, message):
    with pytest.raises(InputError, match=message):
        load(HUMANOID, toml)


def test_the_builtin_g1_equals_its_urdf(data):
    builtin, read = load_robot("g1"), load_robot(data / REFERENCE_BODIES["g1"][0])
    assert builtin.joint_names == read.joint_names
    np.testing.assert_allclose(skeleton(builtin)[0], skeleton(read)[0], atol=2e-4)
    for name in ("lower", "upper", "torque_limit", "speed_limit", "axis"):
        np.testing.assert_allclose(builtin.joint_values(name), read.joint_values(name), atol=3e-4)
    for ours, theirs in zip(builtin.bodies, read.bodies, strict=True):
        assert ours.inertia.mass == pytest.approx(theirs.inertia.mass, rel=1e-5)
        np.testing.assert_allclose(ours.inertia.com, theirs.inertia.com, atol=1e-5)
        np.testing.assert_allclose(ours.inertia.matrix, theirs.inertia.matrix, atol=1e-4)


@pytest.mark.parametrize("name", ["g1", "hexapod"])
def test_inspect_shows_and_draws_it_and_its_toml_loads_the_same(name, tmp_path, capsys):
    assert main(["inspect", name, "--json", "--out", str(tmp_path)]) == 0
    facts, robot = json.loads(capsys.readouterr().out), load_robot(name)
    assert (facts["kind"], len(facts["legs"])) == {"g1": ("biped", 2), "hexapod": ("multiped", 6)}[
        name
    ]
    assert len(facts["roles"]) == len(facts["mirror"]["partners"]) == len(facts["joints"])
    assert (tmp_path / "standing.png").stat().st_size > 20_000
    assert_alike(load_robot(tmp_path / "robot.toml"), robot)
    # With its commented example of an anatomy put in force, too.
    text = (tmp_path / "robot.toml").read_text()
    example = text[text.index("# [anatomy]") :].split("\n\n")[0]
    (tmp_path / "robot.toml").write_text(text.replace(example, example.replace("# ", "")))
    stated = load_robot(tmp_path / "robot.toml")
    np.testing.assert_allclose(skeleton(stated)[0], skeleton(robot)[0], atol=0.003)


@pytest.mark.parametrize(
    "urdf", [HUMANOID, splayed(range(0, 360, 60)), on_wheels(CORNERS)], ids="268"
)
def test_a_run_is_reported_and_read_back_with_its_anatomy(load, tmp_path, urdf):
    robot = load(urdf)
    run(bodies.Holding(robot), MujocoPlant(robot), seconds=0.05).save(tmp_path / "run")
    assert_alike(load_run(tmp_path / "run").robot, robot)


@pytest.mark.slow
def test_both_engines_and_the_estimator_feel_six_feet():
    robot, heights = load_robot("hexapod"), []
    for kind in (MujocoPlant, NativePlant):
        controller = Estimated(bodies.Holding(robot), robot)
        rows = run(controller, kind(robot, sensors=Sensors()), seconds=0.5).trajectory
        assert rows["foot_forces"][-1, :, 2].sum() == pytest.approx(robot.weight, rel=0.01)
        assert rows["estimated_contacts"][-1].tolist() == [1] * 6
        heights += rows["qpos"][-1, 2], rows["estimated_pose"][-1, 2]
    assert np.ptp(heights) < 0.002
