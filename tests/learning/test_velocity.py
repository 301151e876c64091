from dataclasses import replace
from types import SimpleNamespace

import casadi as ca
import mujoco
import numpy as np
import pytest
from bodies import BLADE, HUMAN_LEG, biped, loaded as from_urdf, on_wheels, splayed, upper_body
from builders import BALL
from copies import Copy
from exported import untrained

from robot_dynamics import Goal, InputError, InputWarning, MujocoPlant, load_robot, run
from robot_dynamics.estimation import Estimated
from robot_dynamics.evaluation import commands_left_out, walking_commands
from robot_dynamics.hardware import Sensors
from robot_dynamics.learning import BalanceTask, TaskEnv, TracedPolicy, VelocityTask, task_mirrors
from robot_dynamics.learning.tasks.odometry import leg_velocity
from robot_dynamics.learning.tasks.stepping import Stepping
from robot_dynamics.robot import contact_centers


@pytest.mark.parametrize("length", [0.25, 0.5, 2])
def test_the_gait_and_the_commands_keep_their_froude_numbers(data, tmp_path, length):
    """At a scale of lengths s, a similar gait has times and speeds of √s, whatever the mass."""
    path = data / "robots/solo12_urdf/solo12.urdf"
    copy = Copy(path).scaled(length**3).save(tmp_path / "copy.urdf")
    own, scaled = (VelocityTask(load_robot(file)).settings for file in (path, copy))

    # The tolerances are those of rounding, to 0.01 s, 1 mm and 0.01 m/s.
    assert scaled.gait_period == pytest.approx(own.gait_period * length**0.5, abs=0.013)
    assert scaled.swing_height == pytest.approx(own.swing_height * length, abs=0.0015)
    speed = min(own.commands[0] * length**0.5, 1)  # large robots are asked for 1 m/s
    assert own.commands[0] < 1
    np.testing.assert_allclose(scaled.commands, (speed, speed / 2, 1), atol=0.01)


BODIES = {  # each one's URDF, and how many actions it gets
    "soles, with arms": (biped(above=upper_body()), 12),
    "lines": (biped(BLADE), 12),
    "points": (biped(BALL, HUMAN_LEG[1:]), 6),
    "six legs": (splayed([30, 90, 150, -30, -90, -150]), 18),
    "four wheels": (on_wheels([f"{x} {y} 0" for x in (0.2, -0.2) for y in (0.15, -0.15)]), 12),
    "two wheels": (on_wheels(["0 0.15 -0.05", "0 -0.15 -0.05"]), 6),
}


def loaded(folder, name):
    (folder / "robot.urdf").write_text(BODIES[name][0])
    return load_robot(folder / "robot.urdf")


@pytest.mark.parametrize("name", BODIES)
def test_every_body_gets_a_mirrored_actor_for_its_legs(tmp_path, name):
    task = VelocityTask(loaded(tmp_path, name))
    _, actions = task_mirrors(task, TracedPolicy(task))
    assert len(actions.signs) == BODIES[name][1]


@pytest.mark.parametrize("name", ["soles, with arms", "points", "six legs"])
def test_the_fed_forward_stride_leaves_a_standing_foot_where_it_is(tmp_path, name):
    robot, command = loaded(tmp_path, name), np.array([0.1, 0.05, 0])
    stepping, places = Stepping(robot, 20, 0.02, 0.03), []
    for clock in range(5, 25):  # from mid-swing to mid-swing
        offsets = ca.evalf(stepping.stride(ca.SX(clock), ca.SX(command))).full().ravel()
        feet = contact_centers(robot, robot.body_poses(robot.standing_joints + offsets))
        if float(ca.evalf(stepping.swing(ca.SX(clock)))[0]) < -0.01:
            places.append(feet[0, :2] + command[:2] * 0.02 * clock)
    assert len(places) >= 9 and np.ptp(places, axis=0).max() < 0.001  # the body went 20 mm


@pytest.mark.parametrize("name", ["soles, with arms", "four wheels"])
def test_odometry_gives_the_speed_at_which_mujoco_keeps_a_foot_still(tmp_path, name):
    robot, rng = loaded(tmp_path, name), np.random.default_rng(0)
    model = mujoco.MjModel.from_xml_string(robot.to_mjcf())
    data, jacobian, contact = mujoco.MjData(model), np.zeros((3, model.nv)), robot.legs[0].contact
    data.qpos, data.qvel[3:] = robot.standing_qpos, rng.normal(size=model.nv - 3)
    mujoco.mj_forward(model, data)
    body = contact.body + 1
    point = data.xpos[body] + data.xmat[body].reshape(3, 3) @ contact.center
    mujoco.mj_jac(model, data, jacobian, None, point - (0, 0, contact.radius * contact.rolls), body)
    seen = SimpleNamespace(
        up=ca.SX([0, 0, 1]),
        gyro=ca.SX(data.qvel[3:6]),
        joint_positions=ca.SX(data.qpos[7:]),
        joint_velocities=ca.SX(data.qvel[6:]),
    )
    told = ca.evalf(leg_velocity(robot, seen, ca.SX(np.eye(len(robot.legs))[0]))).full().ravel()
    np.testing.assert_allclose(told, -(jacobian @ data.qvel)[:2], atol=0.02)


def test_an_arm_swings_against_the_leg_on_its_side():
    robot = load_robot("g1")
    offsets = ca.evalf(Stepping(robot, 20, 0.02, 0.03).stride(ca.SX(10), ca.SX([0.5, 0, 0])))
    poses = (
        robot.body_poses(robot.standing_joints),
        robot.body_poses(robot.standing_joints + offsets.full().ravel()),
    )
    moved = [after.position[0] - before.position[0] for before, after in zip(*poses, strict=True)]
    arms = [i + 1 for i, joint in enumerate(robot.joints) if joint.role == "arm"]
    left_hand = max(i for i in arms if poses[0][i].position[1] > 0)
    assert moved[robot.legs[0].contact.body] > 0.04 and moved[left_hand] < -0.01


def test_a_command_that_the_body_cannot_follow_is_left_out_with_the_reason(tmp_path, go2):
    robot = loaded(tmp_path, "two wheels")
    assert len(walking_commands(robot)) == 6 and not any(x.vy for x in walking_commands(robot))
    assert ["two wheels cannot go sideways" in x for x in commands_left_out(robot)] == [True] * 2
    slow = go2.with_joints(replace(joint, speed_limit=3) for joint in go2.joints)
    assert "the speed that its motors have" in commands_left_out(slow)[0]
    assert commands_left_out(go2) == []


def test_a_task_that_reads_the_feet_of_a_robot_with_none_is_told():
    class Skating(BalanceTask):
        def rewards(self, now):
            return super().rewards(now) | {"skating": -ca.sum1(now.slip)}

    with pytest.warns(InputWarning, match="reads feet, but balancer has none"):
        TaskEnv("balancer", Skating)


def test_a_bipeds_policy_has_an_estimator_to_find_a_goal_by(tmp_path):
    robot = loaded(tmp_path, "points")
    sensing = Estimated(untrained(VelocityTask(robot)), robot)
    sensing.target = Goal(1, 0)
    run(sensing, MujocoPlant(robot, sensors=Sensors.typical()), seconds=0.1)
    assert sensing.estimate.qpos[2] == pytest.approx(robot.standing_height, abs=0.05)


def test_a_wheeled_policy_runs_on_noisy_sensors_but_not_to_a_goal(tmp_path):
    robot = from_urdf(on_wheels(["0 0.1 0", "0 -0.1 0"]), tmp_path)
    sensing = Estimated(untrained(VelocityTask(robot)), robot)
    plant = MujocoPlant(robot, sensors=Sensors.typical())
    assert np.abs(run(sensing, plant, seconds=0.1).trajectory["ctrl"]).max() > 0
    assert not sensing.estimate.qpos[:3].any()
    sensing.target = Goal(1, 0)
    with pytest.raises(InputError, match="a velocity in place of a goal"):
        run(sensing, plant, seconds=0.1)
