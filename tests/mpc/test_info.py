import shutil

import numpy as np
import pytest
from hypothesis import given, strategies as st

from robot_dynamics import InputWarning, Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics._base.settings import to_table
from robot_dynamics.errors import ConfigError
from robot_dynamics.mpc import derive_settings, read_ocs2
from robot_dynamics.mpc.ocs2.info import read_info


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    path = tmp_path_factory.mktemp("info") / "x.info"

    def parsed(text):
        path.write_bytes(text.encode())
        return read_info(path)

    return parsed


@pytest.fixture
def edited(data, anymal_urdf, tmp_path):
    def read(name, old, new):
        for path in (data / "ocs2/anymal_c").glob("*.info"):
            shutil.copyfile(path, tmp_path / path.name)
        text = (tmp_path / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new, 1))
        return read_ocs2(tmp_path, anymal_urdf)[0]

    return read


def test_syntax(parse):
    root = parse(
        '\ufeffa 1 b 2.5; c 3\r\nblock x\r\n{ "k y" "p;q\\t" \\\r\n "r" d{ 1} }\r\nlone\r\n7'
    )
    assert [child.key for child in root.children] == ["a", "b", "block", "lone", "7"]
    assert (root["a"].integer(), root["b"].number(), root["block"].value) == (1, 2.5, "x")
    assert [(c.key, c.value) for c in root["block"].children] == [("k y", "p;q\tr"), ("d{", "1}")]


def test_matrices_and_lists(parse):
    root = parse("m { scaling 2\n default 1\n (1,0) 5 }\nl { [1] 4\n [0] 3 }")
    np.testing.assert_array_equal(root["m"].matrix(2, 2), [[2, 2], [10, 2]])
    assert root["l"].numbers() == [3, 4]


@pytest.mark.parametrize(
    ("text", "read", "value", "warning"),
    [
        ("// old a 1\na 2", lambda e: e.number(), 1, "x.info:1: a is read, because //"),
        ("a 1\na 2", lambda e: e.number(), 1, "x.info:2: a is ignored"),
        (
            "a { (0,0) 1\n(1,0) 1,5 }",
            lambda e: e.matrix(2, 1).sum(),
            1,
            "x.info:2: .* not a number",
        ),
        ("a { (0,0) 1\n(1, 0) 5\n}", lambda e: e.matrix(2, 1).sum(), 1, "x.info:2: .* no spaces"),
        ("a { (0,0) 1\n(2,0) 5 }", lambda e: e.matrix(2, 1).sum(), 1, r"x.info:2: \(2,0\)"),
        ("a { [0] 1\n[2] 5 }", lambda e: e.numbers(), [1], r"x.info:2: .* has no \[1\]"),
        ("a { [0] 1\n[1] 2f }", lambda e: e.numbers(), [1], "x.info:2: .* ends before it"),
    ],
)
def test_what_ocs2_misreads_is_read_alike_with_a_warning(parse, text, read, value, warning):
    with pytest.warns(InputWarning) as caught:
        assert read(parse(text)["a"]) == value
    with pytest.raises(InputWarning, match=warning):
        raise caught[0].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n{\nb 1}", "x.info:1: a opens a block that is never closed"),
        ("a{\n}", "x.info:2: this } closes no block"),
        ("\n{ }", "x.info:2: this { follows no key"),
        ('a "b', "x.info:1: a string is not closed"),
        ("a C:\\ocs2", r"x.info:1: \\o is no escape"),
        ("\n# note", "x.info:2: only #include"),
        ('#include "absent.info"', "x.info:1: cannot include"),
        ('#include "x.info"', "includes nest over 100"),
        ("a { " * 200, "blocks nest over 100"),
    ],
)
def test_syntax_errors_name_the_line(parse, text, message):
    with pytest.raises(ConfigError, match=message):
        parse(text)


def test_an_include_is_spliced_into_its_block(parse, tmp_path):
    (tmp_path / "part.info").write_text("b 2")
    assert (
        parse(f'a {{\n#include "{(tmp_path / "part.info").as_posix()}"\n}}')["a"]["b"].value == "2"
    )


@given(st.text('ab1 \n\t{}";\\#/é', max_size=30))
def test_any_text_parses_or_is_refused_with_its_place(parse, text):
    try:
        where = parse(text).where
    except ConfigError as error:
        where = str(error)
    assert "x.info" in where


def test_the_builtin_carries_ocs2s_figures(anymal, ocs2_settings):
    (mpc, wbc), (shipped, shipped_wbc) = derive_settings(anymal), ocs2_settings
    ours, theirs = to_table(mpc), to_table(shipped)
    for name, gait in ours.pop("gaits").items():
        assert gait["modes"] == theirs["gaits"][name]["modes"]
        assert gait["durations"] == pytest.approx(theirs["gaits"][name]["durations"])
    not_ocs2s = {"leash", "moment_weight", "slip_weight", "arm_velocity_weight", "steps"}
    for name in ours.keys() - {"initial_state", *not_ocs2s}:
        assert ours[name] == theirs[name], name
    assert wbc.rate == shipped_wbc.rate == 400


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("gait.info", "LF_RH", "RH_LF", r"gait.info:\d+: 'RH_LF' is not a mode"),
        ("gait.info", "0.35", "0.75", r"gait.info:\d+: trot cannot be used"),
        ("gait.info", "] pawup", "] gallop", r"gait.info:\d+: .*'gallop', which has no block"),
        ("reference.info", "comHeight", "height", "reference.info: the file has no comHeight"),
        ("task.info", "0.015", "0,015", r"task.info:\d+: dt is '0,015'"),
        ("task.info", "0.015", "-1", r"task.info:\d+: dt cannot be used"),
        ("task.info", "500.0", "-500.0", r"task.info:\d+: Q cannot be used"),
        ("task.info", "RK2", "RK3", r"task.info:\d+: integratorType is 'RK3'"),
    ],
)
def test_bad_settings_name_the_file_and_line(edited, file, old, new, message):
    with pytest.raises(ConfigError, match=message):
        edited(file, old, new)


def test_a_misspelt_key_warns_and_takes_ocs2s_default(edited):
    with pytest.warns(InputWarning, match="Did you mean frictionCoefficient"):
        settings = edited("task.info", "frictionCoefficient", "frictionCoeficient")
    assert settings.friction.coefficient == 1


def test_the_solver_blocks_older_name_is_read(edited):
    assert edited("task.info", "\nsqp", "\nmultiple_shooting").sqp.dt == 0.015


LEGGED_CONTROL = """
torqueLimitsTask { (0,0) 20
  (1,0) 25
  (2,0) 30 }
frictionConeTask { frictionCoefficient 0.3 }
swingLegTask { kp 350 kd 37 }
weight { swingLeg 100 baseAccel 1 contactForce 0.01 }
selfCollision { collisionLinkPairs { [0] "LF_calf, RF_calf" } }
"""


def write_for_a1(data, folder):
    """Turn OCS2's files into legged_control's for an A1, with legs listed LF, LH, RF, RH."""
    joints = [value for roll in (-0.2, -0.2, 0.2, 0.2) for value in (roll, 0.72, -1.44)]

    def vector(name, values):
        return f"{name} {{\n" + "".join(f"({i},0) {v}\n" for i, v in enumerate(values)) + "}\n"

    task, reference, gait = (
        (data / f"ocs2/anymal_c/{name}.info").read_text() for name in ("task", "reference", "gait")
    )
    task = task.replace("useAnalytical", "; ").replace("initialState", "unused")
    task += LEGGED_CONTROL + vector("initialState", [0] * 8 + [0.3, 0, 0, 0, *joints])
    reference = reference.replace("0.575", "0.3").replace("defaultJointState", "unused")
    reference += vector("defaultJointState", joints)
    for name, text in (("task", task), ("reference", reference), ("gait", gait)):
        (folder / f"{name}.info").write_text(text)


@pytest.mark.slow
def test_legged_controls_files_walk_an_a1_whose_names_sort_otherwise(data, tmp_path):
    write_for_a1(data, tmp_path)
    robot = load_robot(data / "robots/a1_urdf/a1.urdf")
    with pytest.warns(InputWarning) as caught:
        mpc, wbc = read_ocs2(tmp_path, robot)
    warned = " ".join(str(warning.message) for warning in caught)
    assert all(text in warned for text in ("LF, LH, RF, RH", "on the ground", "selfCollision"))
    assert "--terms foot_clearance" in warned
    assert (wbc.swing_kp, wbc.swing_kd, wbc.friction, mpc.base_height) == (350, 37, 0.3, 0.3)
    assert mpc.default_joints[::3].tolist() == [-0.2, 0.2, -0.2, 0.2]  # FL, FR, RL, RR

    controller = Mpc(robot, mpc, wbc, target=Velocity(0.3))
    result = run(controller, MujocoPlant(controller.robot), seconds=3)
    assert result.metrics["mean_vx"] == pytest.approx(0.3, abs=0.05)
    assert (np.abs(result.trajectory["ctrl"]) <= [20, 25, 30] * 4).all()


@pytest.mark.slow
def test_another_robots_pose_and_height_give_way_with_a_warning(data):
    robot = load_robot("go2")
    with pytest.warns(InputWarning) as caught:
        mpc, wbc = read_ocs2(data / "ocs2/anymal_c", robot)
    warned = " ".join(str(warning.message) for warning in caught)
    assert all(text in warned for text in ("outside its limits", "comHeight is 0.575 m"))
    controller = Mpc(robot, mpc, wbc, target=Velocity(0.3))
    result = run(controller, MujocoPlant(controller.robot), seconds=3)
    np.testing.assert_allclose(result.trajectory["qpos"][0], robot.standing_qpos)
    assert result.metrics["mean_vx"] == pytest.approx(0.3, abs=0.05)
