"""Real files with their meshes, from the package example-robot-data."""

from importlib.metadata import PackageNotFoundError

import mujoco
import pytest
from oracles import Pinocchio, assert_close, random_states
from robot_files import EXAMPLE_FILES, example_robots

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.errors import ModelError
from robot_dynamics.evaluation import judge_walk
from robot_dynamics.mpc import derive_settings

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder():
    try:
        return example_robots()
    except PackageNotFoundError:
        pytest.skip("the extra `robots` is not installed")


@pytest.mark.parametrize("name", ["solo12", "b1 with an arm"])
@pytest.mark.long
def test_quadrupeds_trot_with_no_settings(folder, name):
    robot, command = load_robot(folder / EXAMPLE_FILES[name]), Velocity(0.5, 0, 0.6)
    assert not any("not found" in repair for repair in robot.repairs)
    walk = run(Mpc(robot, target=command), MujocoPlant(robot), seconds=3.5)
    assert judge_walk(walk, command).failures == []


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("g1_description/urdf/g1_29dof_with_hand_rev_1_0.urdf", None),
        ("panda_description/urdf/panda.urdf", "do not form two limbs"),
        ("centauro_description/urdf/centauro.urdf", "its wheels roll"),
        ("solo_description/robots/solo.urdf", None),
    ],
)
def test_other_robots_have_dynamics_and_settings_or_a_reason_why_not(folder, file, reason):
    robot = load_robot(folder / file)
    assert mujoco.MjModel.from_xml_string(robot.to_mjcf()).nv == robot.nv
    state = [values[0] for values in random_states(robot, 1)]
    expected = Pinocchio(folder / file, robot).evaluate(*state)["inverse"]
    assert_close(Dynamics(robot).inverse(*state), expected, 1e-8)
    if not reason:
        assert derive_settings(robot)[0].legs == len(robot.legs)
        return
    with pytest.raises(ModelError, match=reason):
        Mpc(robot)
