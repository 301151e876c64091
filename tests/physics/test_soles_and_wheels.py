"""Soles, wheels and light rotors, in our engine and in MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest
from bodies import biped, on_wheels

from robot_dynamics import JointCommand, MujocoPlant, NativePlant, Push, load_robot
from robot_dynamics.orientation import quat_to_zyx
from robot_dynamics.physics import Simulator


def loaded(folder, text):
    (folder / "robot.urdf").write_text(text)
    return load_robot(folder / "robot.urdf")


@pytest.fixture(scope="module")
def on_soles(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("soles"), biped())


@pytest.fixture(scope="module")
def cart(tmp_path_factory):
    mounts = [f"{x} {y} 0" for x in (0.2, -0.2) for y in (0.15, -0.15)]
    return loaded(tmp_path_factory.mktemp("wheels"), on_wheels(mounts))


def stiff(robot, **changes):
    hold = JointCommand.standing(robot)
    return replace(hold, **{"kp": 8 * hold.kp, "kd": 8 * hold.kd} | changes)


def in_both(robot, command_at, seconds, **options):
    """Return (steps, 6) the base's position and its yaw, pitch and roll, in MuJoCo and in ours."""
    paths = []
    for plant in (kind(robot, timestep=0.001, **options) for kind in (MujocoPlant, NativePlant)):
        plant.reset()
        rows = [plant.step(command_at(time))[0].qpos for time in np.arange(0, seconds, 0.001)]
        paths.append(np.array([[*qpos[:3], *quat_to_zyx(qpos[3:7])] for qpos in rows]))
    return paths


def test_soles_stand(on_soles):
    hold = stiff(on_soles)
    theirs, ours = in_both(on_soles, lambda _: hold, 2)
    assert np.abs(ours - theirs)[:, :3].max() < 0.003 and np.abs(ours - theirs)[:, 3:].max() < 0.005


@pytest.mark.parametrize(("way", "angle", "speed"), [((-1, 0), 4, 0.24), ((0, 1), 5, 0.35)])
def test_soles_rock_on_an_edge_and_come_back(on_soles, way, angle, speed):
    hold, force = stiff(on_soles), np.multiply(way, speed * on_soles.mass / 0.1)
    theirs, ours = in_both(on_soles, lambda _: hold, 1.5, pushes=[Push(0.2, *force)])
    peaks = [np.abs(path[:, angle]).max() for path in (theirs, ours)]
    assert peaks[0] > 0.05 and peaks[1] == pytest.approx(peaks[0], rel=0.1)
    assert np.abs(ours[-1, angle]) < peaks[0] / 2 and np.abs(ours - theirs)[:, :3].max() < 0.01


@pytest.mark.parametrize("friction", [0.05, 0.8])
def test_soles_twist_only_on_a_slippery_floor(on_soles, friction):
    """Both hips turn the same way: the trunk turns if the soles hold, and less if they give."""
    yaws = np.isin(np.arange(12), [leg.joints[0] for leg in on_soles.legs])

    def twisting(time):
        turn = 0.3 * np.clip((time - 0.2) / 0.15, 0, 1)
        return stiff(on_soles, position=on_soles.standing_joints + turn * yaws)

    theirs, ours = in_both(on_soles, twisting, 1, friction=friction)
    assert np.abs(ours - theirs)[:, 3].max() < 0.02


@pytest.mark.parametrize("right_speed", [10, 4])
def test_wheels_roll_straight_and_skid_round(cart, right_speed):
    speeds, kd = np.zeros(12), 2 * cart.joint_values("kd")
    for leg in cart.legs:
        speeds[leg.joints[-1]], kd[leg.joints[-1]] = 10 if leg.side == "left" else right_speed, 0.3
    kp = 8 * cart.joint_values("kp") * (speeds == 0)
    theirs, ours = in_both(
        cart, lambda t: stiff(cart, velocity=min(2 * t, 1) * speeds, kp=kp, kd=kd), 2
    )
    assert theirs[-1, 0] > 0.4 and np.abs(ours - theirs)[:, :3].max() < 0.02


@pytest.mark.long
def test_light_rotors_are_stable_at_5_ms():
    """Explicit PD needs kd dt under twice a joint's inertia, and these wrists have far less."""
    g1 = load_robot("g1")
    g1 = g1.with_joints(replace(joint, armature=0.0036) for joint in g1.joints)
    arms = [index for index, joint in enumerate(g1.joints) if joint.role == "arm"]
    kp, kd, target = 4 * g1.joint_values("kp"), 2 * g1.joint_values("kd"), g1.standing_joints.copy()
    kp[arms], kd[arms] = 100, 5
    target[arms] += 0.05
    command = JointCommand(position=target, kp=kp, kd=kd)
    sim, fine = Simulator(g1, worlds=1, dt=0.005), MujocoPlant(g1, timestep=0.0002)
    sim.step(command, 100)
    theirs = [fine.step(command)[0] for _ in range(2500)][-1]
    np.testing.assert_allclose(sim.qpos[0, 7:][arms], theirs.qpos[7:][arms], atol=0.003)
    assert np.abs(sim.qvel[0, 6:][arms]).max() < 0.05
