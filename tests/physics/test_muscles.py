"""Muscles, against MuJoCo's muscle functions and the closed form of a first-order lag."""

import json
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from robot_dynamics import (
    InputError,
    JointCommand,
    Lqr,
    MujocoPlant,
    NativePlant,
    Velocity,
    load_robot,
    run,
)
from robot_dynamics.balancer import ModelPlant
from robot_dynamics.cli import main
from robot_dynamics.hardware import Actuators, Muscles
from robot_dynamics.physics import Simulator

both = pytest.mark.parametrize("plant", [MujocoPlant, NativePlant])
MUSCLES = Actuators(muscles=Muscles())
# A unit force and top speed, lengths in optimal lengths, and MuJoCo's defaults for the rest.
RANGE, PARAMETERS = [0.75, 1.05], [0.75, 1.05, 1, 200, 0.5, 1.6, 1, 1.3, 1.2]


@np.vectorize
def active(length, velocity):
    return -mujoco.mju_muscleGain(length, velocity, RANGE, 1, PARAMETERS)


@np.vectorize
def passive(length):
    return -mujoco.mju_muscleBias(length, RANGE, 1, PARAMETERS)


def with_muscles(**settings):
    return Actuators(muscles=Muscles(**settings))


def torques_at(plant, positions, velocities, torque):
    """Put the joints in a state, off the ground, and return the torques of one step."""
    state = plant.data if isinstance(plant, MujocoPlant) else plant.simulator
    state.qpos[..., 2], state.qpos[..., 7:], state.qvel[..., 6:] = 2, positions, velocities
    return plant.step(JointCommand(torque=torque))[1]


def test_the_curves_are_mujocos():
    lengths, velocities = np.linspace(0, 2.5, 251), np.linspace(-2, 2, 401)
    np.testing.assert_allclose(Muscles.force_length(lengths), active(lengths, 0), atol=1e-12)
    np.testing.assert_allclose(
        Muscles.force_velocity(velocities), active(1, velocities), atol=1e-12
    )
    np.testing.assert_allclose(Muscles.passive_force(lengths), passive(lengths), atol=1e-12)


@both
def test_torque_follows_the_curves(dog, plant):
    plant = plant(dog, actuators=with_muscles(rise_time=1e-6, fall_time=1e-6, cocontraction=0.2))
    stops = np.array([dog.joint_values("lower"), dog.joint_values("upper")])
    reach, random = abs(stops - dog.standing_joints).max(axis=0), np.random.default_rng(0)
    for _ in range(50):
        positions = random.uniform(*stops)
        speeds, efforts = random.uniform(-1.3, 1.3, (2, 12))  # shares of 10 rad/s and of 5 N·m
        stretch = 0.2 * (positions - dog.standing_joints) / reach
        forwards, backwards = np.clip([0.2 + efforts, 0.2 - efforts], 0.2, 1)
        pull = forwards * active(1 - stretch, -speeds) + passive(1 - stretch)
        pull -= backwards * active(1 + stretch, speeds) + passive(1 + stretch)

        torques = torques_at(plant, positions, 10 * speeds, 5 * efforts)

        np.testing.assert_allclose(torques, np.clip(5 * pull, -5, 5), rtol=0, atol=1e-5)
        assert abs(torques).max() <= 5


@both
@pytest.mark.parametrize("timestep", [0.0005, 0.0025])
def test_activation_rises_and_falls_exponentially_at_any_step(dog, plant, timestep):
    plant = plant(dog, actuators=MUSCLES, timestep=timestep)
    for _ in range(round(0.15 / timestep)):  # for the co-contraction to settle
        torques_at(plant, dog.standing_joints, 0, 0)
    times = timestep * np.arange(1, 21)
    rising, falling = (
        [torques_at(plant, dog.standing_joints, 0, torque)[0] for _ in times] for torque in (4, 0)
    )
    np.testing.assert_allclose(rising, 4 * (1 - np.exp(-times / 0.01)), atol=1e-5)
    np.testing.assert_allclose(falling, rising[-1] * np.exp(-times / 0.04), atol=1e-5)


def test_dog_stands_alike_in_both_plants(dog):
    command, ends = JointCommand.standing(dog), []
    for plant in (MujocoPlant(dog, actuators=MUSCLES), NativePlant(dog, actuators=MUSCLES)):
        for _ in range(round(10 / plant.timestep)):
            now, torques = plant.step(command)
        assert now.qpos[2] > 0.97 * dog.standing_height
        assert abs(now.qvel).max() < 0.01
        ends.append((now.qpos, torques))
    np.testing.assert_allclose(ends[0][0], ends[1][0], atol=0.01)  # m and rad
    np.testing.assert_allclose(ends[0][1], ends[1][1], atol=0.1)  # N·m


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dog", "go2", "anymal_c"])
@pytest.mark.parametrize("cocontraction", [0.05, 0.4])
def test_legs_in_the_air_come_to_rest_at_long_steps(name, cocontraction):
    robot = load_robot(name)
    sim = Simulator(robot, dt=0.005, actuators=with_muscles(cocontraction=cocontraction))
    sim.qpos[0, 2], sim.qvel[0, 6:] = 1000, np.random.default_rng(0).normal(size=12)
    sim.step(JointCommand.standing(robot), 1000)
    assert abs(sim.qvel[0, 6:]).max() < 1e-3


@both
def test_a_plant_starts_relaxed_after_a_reset_and_refuses_nan(dog, plant):
    plant, command = plant(dog, actuators=MUSCLES), JointCommand(torque=3.0)
    first = plant.step(command)[1]
    with pytest.raises(InputError, match="Fix the controller"):
        plant.step(JointCommand(torque=np.nan))
    plant.reset()
    np.testing.assert_array_equal(plant.step(command)[1], first)


def test_activations_are_saved_restored_and_reset_by_world(dog):
    sim = Simulator(dog, 2, actuators=MUSCLES)
    sim.step(JointCommand(torque=2.5))
    saved, before = sim.save(), sim.activations
    risen = 1 - np.exp(-sim.dt / 0.01)
    np.testing.assert_allclose(before[1, :, 3], [0.55 * risen, 0.05 * risen], atol=1e-6)
    sim.step(substeps=5)
    later = sim.qpos
    sim.reset([0])
    assert not sim.activations[0].any()
    assert sim.activations[1].all()
    sim.restore(saved)
    np.testing.assert_array_equal(sim.activations, before)
    sim.step(substeps=5)
    np.testing.assert_array_equal(sim.qpos, later)


def test_strength_scales_muscles(dog):
    sim = Simulator(dog, 2, actuators=MUSCLES)
    sim.strength[1] = 0.5
    sim.step(JointCommand(torque=2.5))
    np.testing.assert_allclose(sim.torques[1], sim.torques[0] / 2)


def test_motors_carry_no_activations(dog):
    sim = Simulator(dog)
    assert "activations" not in sim._batch.layout.fields
    with pytest.raises(InputError, match="Motors have no activations"):
        _ = sim.activations


@pytest.mark.parametrize("limit", ["torque_limit", "speed_limit"])
def test_a_joint_without_a_limit_is_refused(dog, limit):
    *others, last = dog.bodies
    robot = replace(
        dog, bodies=(*others, replace(last, joint=replace(last.joint, **{limit: np.inf})))
    )
    with pytest.raises(InputError, match=f"{last.joint.name} of dog has no {limit}"):
        MujocoPlant(robot, actuators=MUSCLES)


@pytest.mark.slow
def test_a_balancer_drives_on_muscles():
    robot = load_robot("balancer")
    result = run(Lqr(robot, target=Velocity(0.3)), ModelPlant(robot, actuators=MUSCLES), seconds=5)
    assert not result.fell
    assert result.metrics["mean_vx"] == pytest.approx(0.3, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["mujoco", "native"])
def test_a_table_switches_muscles_on_for_a_walk(tmp_path, engine):
    (config := tmp_path / "muscles.toml").write_text("[actuators.muscles]\nfall_time = 0.03")
    arguments = ["walk", "go2", "--vx", "0.3", "--seconds", "3", "--engine", engine]
    assert main([*arguments, "--config", str(config), "--out", str(tmp_path / "run")]) == 0
    record = json.loads((tmp_path / "run/run.json").read_bytes())
    muscles = {"rise_time": 0.01, "fall_time": 0.03, "cocontraction": 0.05}
    assert record["settings"]["actuators"]["muscles"] == muscles
    assert record["metrics"]["mean_vx"] == pytest.approx(0.3, abs=0.03)
