"""The device "cuda" does what the CPU does: on a real card, if there is one, and on a stand-in."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pretend_gpu
import pytest

from robot_dynamics import JointCommand, load_robot
from robot_dynamics.cli import main
from robot_dynamics.compiler import gpu
from robot_dynamics.errors import ConfigError, InputError, MissingExtraError
from robot_dynamics.learning import TASKS, Worlds
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.physics import Actuators, Muscles, PhysicsSettings, Simulator, Soil
from robot_dynamics.physics.engine import Engine
from robot_dynamics.terrain import Terrain, parse_terrain
from robot_dynamics.training import PpoSettings, train
from robot_dynamics.training.learner import Learner

WORLDS = 45  # a whole warp and a part of one
SCENES = {
    "flat": ("go2", dict),
    "rough": ("go2", lambda: {"terrain": Terrain.rough(0.005)}),
    "stairs": ("go2", lambda: {"terrain": parse_terrain("staircase:0.1")}),
    "humanoid": ("g1", dict),
    "float64": ("go2", lambda: {"dtype": np.float64}),
    "sand": ("go2", lambda: {"settings": PhysicsSettings(soil=Soil.sand())}),
    "obstacles": ("go2", lambda: {"obstacles": Obstacles.scattered(100, clear=0, seed=1)}),
    "self-collision": ("go2", lambda: {"settings": PhysicsSettings(self_collision=True)}),
    "muscles": ("dog", lambda: {"actuators": Actuators(muscles=Muscles())}),
}


@pytest.fixture(params=["card", pytest.param("stand-in", marks=pytest.mark.slow)])
def cuda(request, monkeypatch, tmp_path_factory):
    if request.param == "stand-in":
        pretend_gpu.install(monkeypatch, tmp_path_factory.getbasetemp() / "pretend_gpu")
    try:
        return gpu.cupy()
    except InputError as error:
        pytest.skip(str(error))


def landing(robot, device, worlds=WORLDS, **options):
    """Return worlds that differ, each of which is about to land."""
    random = np.random.default_rng(0)
    sim = Simulator(robot, worlds, device=device, **options)
    sim.qpos[:, :2] = random.uniform(-2, 0, (WORLDS, 2))[:worlds]
    sim.qpos[:, 2] = robot.standing_qpos[2] - 0.002
    sim.qvel = random.uniform(-0.2, 0.2, (WORLDS, robot.nv))[:worlds]
    sim.qvel[:, 2] -= 0.5
    sim.friction = np.linspace(0.1, 1.0, WORLDS)[:worlds]
    return sim


@pytest.mark.parametrize(
    "scene", [pytest.param(x, marks=[pytest.mark.long] * (x != "rough")) for x in SCENES]
)
def test_one_step_agrees_with_the_cpu(cuda, scene):
    robot, options = load_robot(SCENES[scene][0]), SCENES[scene][1]()
    sims = [landing(robot, device, **options) for device in ("cpu", "cuda")]
    for sim in sims:
        sim.step(JointCommand.standing(robot))
    assert (sims[0].foot_forces[..., 2].max(axis=1) > 0.1).mean() > 0.5
    for name in ("qpos", "qvel", "foot_contact"):
        expected, found = (getattr(sim, name) for sim in sims)
        error = np.abs(found - expected).max() / max(1, np.abs(expected).max())
        print(f"{scene}, {name}: {error:.1e}")
        assert error < 1e-5, name


def test_worlds_are_independent_and_can_be_reset_saved_and_restored(cuda, go2):
    options, stand = SCENES["rough"][1](), JointCommand.standing(go2)
    many, few = landing(go2, "cuda", **options), landing(go2, "cuda", 3, **options)
    snapshot, start = many.save(), many.qpos.copy()
    for sim in (many, few):
        sim.step(stand, 20)
    after = many.qpos.copy()
    assert np.array_equal(few.qpos, after[:3])

    many.reset([40])
    assert not many.qvel[40].any()
    assert np.array_equal(many.qpos[:40], after[:40])
    many.restore(snapshot)
    assert np.allclose(many.qpos, start, atol=1e-6)
    many.step(stand, 20)
    assert np.array_equal(many.qpos, after)


@pytest.mark.parametrize("delay", [0, pytest.param(0.01, marks=pytest.mark.long)])
def test_commands_and_states_may_stay_on_the_device(cuda, go2, delay):
    targets = go2.standing_joints + np.random.default_rng(1).uniform(-0.2, 0.2, (WORLDS, 12))
    options = SCENES["rough"][1]() | {"actuators": Actuators(delay=delay)}
    sims = [landing(go2, "cuda", **options) for _ in range(2)]
    for sim, move in zip(sims, (np.asarray, cuda.asarray), strict=True):
        sim.step(JointCommand(position=move(targets), kp=move(np.full(12, 30.0)), kd=0.7), 4)
    there = sims[1].on_device("qpos")
    assert hasattr(there, "__cuda_array_interface__")
    assert np.array_equal(cuda.asnumpy(there), sims[0].qpos)
    with pytest.raises(InputError, match=r"position cannot be spread"):
        sims[1].step(JointCommand(position=cuda.asarray(targets[:, :5])))


def test_a_rollout_agrees_with_the_cpu(cuda, go2):
    task = TASKS["velocity"](go2, {"episode_steps": 5}).for_training()
    rollouts = []
    for device in ("cpu", "cuda"):
        learner = Learner(Worlds(task, WORLDS, device=device), PpoSettings(horizon=3), seed=1)
        ppo = learner.ppo
        given = (ppo.actor.parameters, ppo.critic.parameters), ppo.observation_normaliser.affine
        rollouts.append(learner._collect(*given, ppo.deviations, learner.rng))
    assert 0 < rollouts[0].outcomes[..., 2].mean() < 1  # some episodes ran out of time
    for name, expected, found in zip(rollouts[0]._fields, *rollouts, strict=True):
        if name == "final_values":
            expected, found = (x * rollouts[0].outcomes[..., 2] for x in (expected, found))
        assert np.abs(found - expected).max() < 2e-3 * max(1, np.abs(expected).max()), name


@pytest.mark.long
def test_training_repeats_and_resumes_on_the_other_device(cuda, go2, tmp_path):
    task, small = TASKS["velocity"](go2), {"worlds": 64, "horizon": 4}
    first, again = (
        train(task, steps=1024, ppo=small, device="cuda", out=tmp_path / name) for name in "ab"
    )
    assert first.policy.definition.to_bytes() == again.policy.definition.to_bytes()
    later = train(task, steps=2048, out=tmp_path / "a", resume=True)
    assert later.history["steps"][-1] == 2048
    assert later.history["steps"][0] == first.history["steps"][0]


@pytest.mark.long
@pytest.mark.parametrize("cuda", ["card"], indirect=True)
def test_the_command_trains_a_walk(cuda, tmp_path, capsys):
    words = ["train", "go2", "--device", "cuda", "--steps", "4000000", "--json"]
    assert main([*words, "--out", str(tmp_path / "run")]) == 0
    assert json.loads(capsys.readouterr().out)["passed"]


@pytest.mark.slow
def test_the_engine_lowers_to_one_ptx_kernel_that_needs_no_library(go2):
    engine = Engine(go2, PhysicsSettings(), Actuators(), None, np.float32, device="cuda")
    ptx = gpu.emit_ptx(engine.step.ir()).decode()
    assert ptx.count(".entry main(") == 1
    assert ".func" not in ptx


def test_what_is_missing_is_named(go2, monkeypatch):
    def no_card():
        raise RuntimeError("cudaErrorNoDevice")

    monkeypatch.setattr(gpu, "cupy", gpu.cupy.__wrapped__)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(MissingExtraError, match=r"\.\[cuda\]"):
        Simulator(go2, device="cuda")
    runtime = SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=no_card))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=runtime))
    with pytest.raises(ConfigError, match=r"No CUDA GPU can be used \(cudaErrorNoDevice"):
        Simulator(go2, device="cuda")
    with pytest.raises(ConfigError, match="Use one of: cpu, cuda"):
        Simulator(go2, device="gpu")
