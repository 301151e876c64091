"""Running, getting up, and what other learners need."""

import json
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from robot_dynamics import (
    JointCommand,
    Mpc,
    MujocoPlant,
    Recovering,
    Velocity,
    load_policy,
    load_robot,
    run,
)
from robot_dynamics.cli import main
from robot_dynamics.errors import ConfigError, MeasurementError
from robot_dynamics.hardware import Sensors
from robot_dynamics.learning import TASKS, Task, TaskVectorEnv, TracedPolicy, find_task
from robot_dynamics.orientation import quat_to_rotmat, tilt_of
from robot_dynamics.runs import fallen_qpos

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_runners_clock_quickens_as_it_eases_into_its_speed(go2):
    task, ticks = TASKS["run"](go2), []
    traced = TracedPolicy(task)
    inputs = {"orientation": [1, 0, 0, 0], "gyro": np.zeros(3), "command": [9, 0, 0]}
    inputs |= {"joint_positions": go2.standing_joints, "joint_velocities": np.zeros(12)}
    memory = traced.memory()
    for _ in range(100):
        after = traced.act(inputs | {"memory": memory, "action": np.zeros(12)})["memory"]
        ticks.append((after[0] - memory[0]) % (2 * round(task.settings.gait_period / 0.04)))
        memory = after
    assert ticks[10] == 1 and ticks[-1] == pytest.approx(1.35) and np.diff(ticks).max() < 0.01
    assert memory[-2] == task.settings.top_speed == 3.3


def test_a_fall_is_drawn_from_its_seed_and_has_settled(go2):
    falls = [fallen_qpos(go2, seed) for seed in (0, 0, 1, 2, 3)]
    assert np.array_equal(falls[0], falls[1]) and len({x[3] for x in falls}) == 4
    assert max(x[2] for x in falls) < 0.5 * go2.standing_height
    assert max(tilt_of(x[3:7]) for x in falls) > 3


def test_crouches_have_flat_soles():
    from robot_dynamics.physics import crouching

    robot = load_robot("g1")
    poses = crouching(robot, np.random.default_rng(0), 12)
    for qpos in poses:
        sole = robot.body_poses(qpos[7:])[robot.legs[1].contact.body].rotation
        assert (quat_to_rotmat(qpos[3:7]) @ sole @ robot.legs[1].contact.axis)[2] > 0.999
    assert np.ptp(poses[:, 2]) > 0.15


@pytest.fixture
def getup(stored, go2):
    return load_policy(stored / "policy_getup_v1.npz", go2)


def test_it_gets_up_and_walks_on(go2, trot, getup):
    both = Recovering(trot, getup, go2)
    both.target = Velocity(0.4)
    start = next(x for seed in range(9) if tilt_of((x := fallen_qpos(go2, seed))[3:7]) > 3)
    metrics = run(both, MujocoPlant(go2, start=start, self_collision=True), seconds=5).metrics
    assert metrics["recoveries"] == 1 and metrics["followed"] and "got up at" in metrics["verdict"]
    with pytest.raises(ConfigError, match="--task getup"):
        Recovering(getup, trot, go2)
    mpc = Mpc(go2)
    mpc.failed_solves = 1
    with pytest.raises(ConfigError, match="found no plan"):  # so no real robot is driven
        Recovering(mpc, getup, go2).check_ready()


@pytest.mark.slow
def test_walk_starts_fallen_and_recovers_from_a_shove(stored, capsys):
    words = ["walk", "go2", "--start", "fallen", "--seed", "1", "--vx", "0.3", "--json"]
    assert main(words) == 1 and json.loads(capsys.readouterr().out)["fell"]
    words += ["--getup", str(stored / "policy_getup_v1.npz"), "--push", "3", "0", "600", "0.15"]
    assert main([*words, "--seconds", "9", "--estimator"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["recoveries"] == 2 and facts["followed"], facts["verdict"]


class Feeling(Task):
    def observe(self, seen):
        return {"felt": seen.accelerometer}

    def act(self, seen, action):
        return replace(JointCommand.standing(self.robot), torque=1e-6 * seen.accelerometer[2])

    def rewards(self, now):
        return {"alive": 1}

    def privileged(self, now):
        return {"height": now.height}

    def reset(self, random):
        return {"qpos": ca.DM(self.robot.standing_qpos) + 0.1 * np.eye(self.robot.nq)[2]}


@pytest.mark.slow
def test_the_accelerometer_feels_nothing_in_a_fall_and_gravity_at_rest(go2):
    env = TaskVectorEnv(2, go2, Feeling, max_episode_steps=100)
    env.reset(seed=0)
    steps = [env.step(np.zeros((2, 12))) for _ in range(100)]
    assert np.abs(steps[2][0]).max() < 0.1 and steps[98][0][0, 2] == pytest.approx(9.81, abs=0.1)
    assert env.critic_observations[0, 3] == pytest.approx(env.qpos[0, 2])
    assert steps[99][4]["final_critic_obs"][0, 3] < go2.standing_height
    policy = env.policy([(np.zeros((3, 12)), np.zeros(12))])
    rows = run(policy, MujocoPlant(go2, sensors=Sensors()), seconds=1).trajectory
    assert 1e6 * rows["command"][-1, 4, 0] == pytest.approx(9.81, abs=0.3)
    with pytest.raises(MeasurementError, match="reads the accelerometer"):
        run(policy, MujocoPlant(go2), seconds=0.1)
    with pytest.raises(ConfigError, match="from 3 observations to 12 actions"):
        env.policy([(np.zeros((12, 3)), np.zeros(12))])


@pytest.mark.long
@pytest.mark.parametrize("task", ["getup", EXAMPLES / "handstand.py", EXAMPLES / "jump.py"])
def test_a_skill_compiles_and_steps(go2, task):
    env = TaskVectorEnv(32, go2, find_task(task))
    env.reset(seed=0)
    assert np.isfinite(env.step(np.zeros((32, 12)))[1]).all()
    assert (tilt_of(env.qpos[:, 3:7]).max() > 3) == (task == "getup")


@pytest.mark.slow
def test_rsl_rl_trains_through_the_adapter(monkeypatch):
    runner = pytest.importorskip("rsl_rl.runners").OnPolicyRunner
    learn = runner.learn
    monkeypatch.setattr(runner, "learn", lambda self, **x: learn(self, 2, True))
    script = (EXAMPLES / "with_rsl_rl.py").read_text()
    names = {}
    exec(script[: script.index("policy.target")], names)
    adapter = names["runner"].env
    seen = adapter.get_observations()
    theirs = names["actor"](seen).detach().numpy()
    assert np.allclose(
        names["policy"].definition.network(seen["policy"].numpy()), theirs, atol=1e-4
    )
    assert adapter.episode_length_buf.max() > 100 and len(script.splitlines()) < 40


@pytest.mark.slow
def test_stable_baselines3_sees_episodes_and_the_frame_rate():
    sb3 = pytest.importorskip("stable_baselines3")
    from robot_dynamics.learning.sb3 import Sb3VecEnv

    env = Sb3VecEnv(TaskVectorEnv(4, max_episode_steps=5))
    model = sb3.PPO("MlpPolicy", env, n_steps=16, batch_size=32, n_epochs=1).learn(64)
    assert {x["l"] for x in model.ep_info_buffer} == {5} and env.metadata["render_fps"] == 50


@pytest.mark.slow
def test_tensorboard_reads_the_curves(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    (tmp_path / "c.toml").write_text("[ppo]\nworlds = 16")
    words = ["train", "--task", "balance", "--config", str(tmp_path / "c.toml"), "--tensorboard"]
    assert main([*words, "--steps", "6144", "--out", str(tmp_path / "run")]) == 0
    reader = events.EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    table = np.genfromtxt(tmp_path / "run/metrics.csv", delimiter=",", names=True)
    assert [x.step for x in reader.Scalars("reward/alive")] == table["steps"].tolist()
    assert [x.value for x in reader.Scalars("training/reward")] == pytest.approx(
        table["reward"], 1e-3
    )
