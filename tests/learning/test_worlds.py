import casadi as ca
import mujoco
import numpy as np
import pytest
from builders import HUMANOID
from oracles import assert_kernel_matches_interpreter

from robot_dynamics import InputError, JointCommand, Measurement, Velocity, load_robot
from robot_dynamics._base.settings import to_table
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.learning import GoalTask, Variation, VelocityTask
from robot_dynamics.learning.environments.program import TaskProgram
from robot_dynamics.learning.environments.worlds import Worlds
from robot_dynamics.learning.mirror import task_mirrors
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.physics import Simulator


def thrash(worlds, steps, spread=0.5):
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(steps):
        outcomes.append(worlds.step(rng.normal(0, spread, (64, 12))[: worlds.count]))
    return np.array(outcomes)


@pytest.mark.parametrize("terrain", ["flat", "stairs:0.08"])
@pytest.mark.slow
def test_a_world_is_the_same_for_any_number_of_worlds_and_threads(go2, terrain):
    task, results = VelocityTask(go2, {"episode_steps": 40}, terrain), []
    for count, threads in ((3, 1), (64, 2)):
        worlds = Worlds(task, count, threads=threads)
        worlds.reset(seed=5)
        outcomes = thrash(worlds, 150)
        results.append((outcomes[..., :3].tolist(), worlds.view()[:3].tolist()))
    assert results[0] == results[1]
    assert outcomes[:, 1].any() and outcomes[:, 2].any()


def test_the_kernel_matches_the_interpreter(go2):
    worlds = Worlds(VelocityTask(go2), 5)
    thrash(worlds, 3, 0.1)
    worlds.batch["age"] = [0, 499, 0, 0, 499]
    assert_kernel_matches_interpreter(TaskProgram(worlds.task).step, worlds.batch, 3e-3)
    assert worlds.outcome().truncated.tolist() == [False, True, False, False, True]


@pytest.mark.slow
def test_training_and_a_policy_in_the_simulator_do_the_very_same(go2, trot):
    class Steady(VelocityTask):
        def command(self, now):
            return ca.SX([0.5, 0.1, 0.3])

    worlds = Worlds(Steady(go2, {"variation": to_table(Variation())}), 1)
    simulator, trot.target = Simulator(go2), Velocity(0.5, 0.1, 0.3)
    simulator.qpos, simulator.qvel = (worlds.arrays.read(name) for name in ("qpos", "qvel"))
    for _ in range(30):
        worlds.step(trot.definition.network(worlds.view(worlds.observed)))
        simulator.step(trot.step(Measurement(0, simulator.qpos[0], simulator.qvel[0])), 4)
    np.testing.assert_allclose(worlds.arrays.read("qpos"), simulator.qpos, atol=1e-3)


@pytest.mark.slow
def test_the_feet_of_a_state_match_mujoco(go2):
    class Probe(VelocityTask):
        def privileged(self, now):
            return {"feet": now.foot_positions, "speeds": now.foot_velocities, "up": now.up}

    worlds = Worlds(Probe(go2), 1)
    thrash(worlds, 5)
    model = mujoco.MjModel.from_xml_string(go2.to_mjcf())
    data, jacobian, expected = mujoco.MjData(model), np.zeros((3, 18)), []
    data.qpos, data.qvel = (worlds.arrays.read(name)[0] for name in ("qpos", "qvel"))
    mujoco.mj_forward(model, data)
    for leg in go2.legs:
        body = data.body(leg.bodies[-1] + 1)
        sole = body.xpos + body.xmat.reshape(3, 3) @ leg.sole_center - (0, 0, leg.sole_radius)
        mujoco.mj_jac(model, data, jacobian, None, sole, body.id)
        expected.append((sole, jacobian @ data.qvel))
    expected = np.r_[np.swapaxes(expected, 0, 1).ravel(), data.xmat[1, 6:]]
    np.testing.assert_allclose(worlds.view()[0, worlds.observed :], expected, atol=1e-5)


def test_worlds_vary_by_default_and_the_actor_sees_only_what_a_robot_can(go2):
    worlds = Worlds(VelocityTask(go2), 64)
    for name in ("masses", "com", "friction", "strength", "damping", "delay"):
        assert worlds.batch[name].std(axis=0).min() > 0, name
    noise = worlds.batch["seen.joint_velocities"] - worlds.batch["qvel"][:, 6:]
    assert noise.std() == pytest.approx(0.5, rel=0.1)
    pushes = [
        thrash(worlds, 1, 0).any() and worlds.batch["push_force"].any(axis=1) for _ in range(150)
    ]
    assert 0.6 < np.sum(pushes) / 64 < 1.4  # one in 3 s
    inputs = {"orientation", "gyro", "joint_positions", "joint_velocities", "command", "memory"}
    assert TracedPolicy(worlds.task).observe.inputs.keys() == inputs


def test_a_command_arrives_after_its_worlds_own_delay(go2):
    worlds = Worlds(VelocityTask(go2), 4)
    worlds.batch["delay"] = [0, 0.005, 0.015, 0.02]
    worlds.arrays.write("qpos", np.arange(4), np.tile(go2.standing_qpos + np.eye(19)[2], (4, 1)))
    worlds.batch.fill("qvel", 0)
    worlds.step(np.full((4, 12), 0.2))
    turned = worlds.batch["qpos"][:, 9] - go2.standing_joints[2]
    assert turned[0] > turned[1] > turned[2] > 0.002 > abs(turned[3])


def test_a_world_that_blows_up_is_counted_and_restarted(go2):
    worlds = Worlds(VelocityTask(go2), 3)
    worlds.batch["qvel"] = np.c_[[0, np.nan, 0]] * np.ones(18)
    reward, terminated, _ = worlds.step(np.zeros((3, 12)))
    assert (terminated.tolist(), reward[1]) == ([False, True, False], 0)
    assert np.isfinite(worlds.view()).all() and np.isfinite(worlds.final_view(np.arange(3))).all()
    assert worlds.take_means(1)["blowups"] == pytest.approx(1 / 3)
    assert np.isfinite(thrash(worlds, 3)).all() and worlds.take_means(3)["blowups"] == 0


@pytest.mark.slow
def test_the_curriculum_moves_those_who_succeed_to_rougher_ground(go2, trot):
    worlds = Worlds(VelocityTask(go2, {"episode_steps": 60}, "stairs:0.08"), 64)
    ground = worlds.task.course.terrain
    assert not ground.heights[:, 0].any()
    assert np.diff(ground.heights[:200, -1]).max() == pytest.approx(0.1)
    for _ in range(300):
        worlds.step(trot.definition.network(worlds.view(worlds.observed)))
    risen = worlds.batch["level"].mean()
    assert risen > 0.15
    worlds.reset()
    feet = Dynamics(go2).foot_positions(worlds.arrays.read("qpos")).T
    assert (feet[2] > ground.height(feet[0], feet[1]) - 0.02).all()
    thrash(worlds, 200, 3)
    assert worlds.batch["level"].mean() < risen / 2


def test_the_lift_raises_a_foot_straight_up_and_can_be_turned_off(anymal):
    for is_on in (True, False):
        task = VelocityTask(anymal, {"foot_lift": is_on})
        traced, targets = TracedPolicy(task), []
        inputs = {"orientation": [1, 0, 0, 0], "gyro": np.zeros(3), "command": [0.5, 0, 0]}
        inputs |= {"joint_velocities": np.zeros(12), "action": np.zeros(12)}
        outputs = {"memory": traced.memory(), "position": anymal.standing_joints}
        for _ in range(60):
            state = {"memory": outputs["memory"], "joint_positions": outputs["position"]}
            outputs = traced.act(inputs | state)
            targets.append(np.r_[anymal.standing_qpos[:7], outputs["position"]])
        travel = np.ptp(Dynamics(anymal).foot_positions(np.array(targets)), axis=0)
        np.testing.assert_allclose(
            travel, [[0, 0, is_on * task.settings.swing_height]] * 4, atol=0.007
        )


@pytest.mark.parametrize("file", ["robots/a1_urdf/a1.urdf", "ocs2/anymal_c/anymal.urdf"])
def test_mirrored_joints_put_the_feet_in_mirrored_places(data, file):
    robot = load_robot(data / file)
    offsets = np.random.default_rng(0).uniform(-0.5, 0.5, 12)
    poses = np.tile(robot.standing_qpos, (2, 1))
    poses[0, 7:] += offsets
    poses[1, 7:] = robot.mirror(poses[0, 7:])
    plain, image = Dynamics(robot).foot_positions(poses)
    np.testing.assert_allclose(image, plain[[1, 0, 3, 2]] * (1, -1, 1), atol=1e-6)


def test_symmetry_is_found_in_a_task_and_not_in_a_lopsided_one(go2):
    class Lopsided(VelocityTask):
        def observe(self, seen):
            return super().observe(seen) | {"left": ca.exp(seen.gyro[2])}

    task = VelocityTask(go2)
    assert task_mirrors(task, TracedPolicy(task))[0].signs[:11].tolist() == [
        -1,
        1,
        -1,
        1,
        -1,
        1,
        -1,
        -1,
        -1,
        -1,
        1,
    ]
    assert task_mirrors(Lopsided(go2), TracedPolicy(Lopsided(go2))) is None
    crooked = VelocityTask(go2.standing_at(go2.standing_joints + 0.3 * np.eye(12)[1]))
    assert task_mirrors(crooked, TracedPolicy(crooked)) is None


@pytest.mark.slow
def test_a_task_may_use_lists_and_arrays_of_symbols_but_not_our_names(go2):
    class Loose(VelocityTask):
        def reset(self, random):
            return super().reset(random) | {"mine": random.uniform([0, 10], [1, 11])}

        def privileged(self, now):
            return {"mine": np.array(ca.vertsplit(now.variables["mine"]))}

    class Clashing(VelocityTask):
        def measures(self, now):
            return {"steps": ca.sum1(now.loaded)}

    assert (Worlds(Loose(go2), 9).view()[:, -2:] // 1 == (0, 10)).all()
    with pytest.raises(InputError, match="its own figure 'steps'"):
        Worlds(Clashing(go2), 1)


def test_stiff_gains_get_more_substeps(go2):
    task = VelocityTask(go2)
    assert task.substeps(JointCommand(kp=50, kd=1)) == 4 < task.substeps(JointCommand(kp=5000))
    assert task.substeps(JointCommand(kd=10)) == 4  # damping is implicit


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": {"sped": 1}}, "Did you mean 'speed'"),
        ({"weights": {"speed": "2"}}, "weights.speed is '2'"),
        ({"variation": {"delay": [0, 0.3]}}, "which is 10 periods"),
        ({"variation": {"friction": [2, 1]}}, "smaller number first"),
        ({"foot_lift": 0}, "use true or false"),
    ],
)
def test_bad_settings_are_explained(go2, settings, message):
    with pytest.raises(InputError, match=message):
        Worlds(VelocityTask(go2, settings), 1)


def test_a_task_refuses_a_body_that_it_does_not_suit(tmp_path):
    (tmp_path / "r.urdf").write_text(HUMANOID)
    with pytest.raises(InputError, match="is for quadrupeds"):
        GoalTask(load_robot(tmp_path / "r.urdf"))
    with pytest.raises(InputError, match="with no legs, use the balance task"):
        VelocityTask(load_robot("balancer"))
