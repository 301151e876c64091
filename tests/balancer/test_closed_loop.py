from dataclasses import replace

import balancing
import mujoco
import numpy as np
import pytest
from balancing import FILES, is_settled, pitch_of, trial, with_motor
from hypothesis import given, strategies as st

from robot_dynamics import (
    Goal,
    Lqr,
    Measurement,
    MujocoPlant,
    NativePlant,
    Push,
    Velocity,
    load_robot,
    run,
)
from robot_dynamics.balancer import (
    Design,
    Firmware,
    LqrSettings,
    ModelPlant,
    Rig,
    fleet,
    leaning_qpos,
    sweep,
)
from robot_dynamics.errors import ConfigError, MeasurementError
from robot_dynamics.hardware import Actuators, JointCommand


@pytest.fixture(scope="module")
def firmware(design):
    return Firmware(design)


@pytest.mark.parametrize("file", FILES.values())
def test_real_files_recover_and_drive_with_no_tuning(data, file):
    design = Design(load_robot(data / file))
    metrics = trial(design, 6, Velocity(0.5, 0, 1), lean=0.2).metrics
    assert metrics["turned"] > 5
    assert (metrics["mean_vx"], metrics["mean_yaw_rate"]) == pytest.approx((0.5, 1), rel=0.1)


def test_the_model_moves_as_mujoco_does_and_both_take_a_push(design):
    balancing.matches_model(design)
    balancing.survives_push(design)


@pytest.mark.parametrize("plant", [MujocoPlant, NativePlant, ModelPlant])
def test_the_lqr_balances_every_plant(plant):
    robot = load_robot("balancer")
    lqr = Lqr(robot, LqrSettings(delay=0.01))
    options = {"start": leaning_qpos(robot, 0.3), "actuators": Actuators(delay=0.01)}
    assert is_settled(run(lqr, plant(robot, **options), seconds=3), lqr.design)


@pytest.mark.parametrize("motor", ["stepper", "dc without encoders"])
def test_the_lqr_drives_to_a_goal_whatever_the_motor(tmp_path, motor):
    robot = with_motor(tmp_path, motor)
    result = run(Lqr(robot, target=Goal(-0.5, 0.6, yaw=-3)), ModelPlant(robot), seconds=12)
    assert result.metrics["final_position"][:2] == pytest.approx([-0.5, 0.6], abs=0.06)
    assert np.cos(result.metrics["turned"] + 3) > 0.999


def test_a_run_replays_in_plain_mujoco(data):
    result = trial(Design(load_robot(data / FILES["balancer_mjcf"])), 0.2, lean=0.2)
    model, rows = mujoco.MjModel.from_xml_string(result.mjcf), result.trajectory
    state = mujoco.MjData(model)
    state.qpos, state.qvel, state.ctrl = rows["qpos"][50], rows["qvel"][50], rows["ctrl"][50]
    mujoco.mj_step(model, state)
    np.testing.assert_allclose(state.qpos, rows["qpos"][51], atol=1e-7)


def test_the_margins_are_where_it_goes_unstable(design):
    margins = design.margins
    assert not balancing.is_unstable(design, 0.8 * margins.delay, 4)
    assert balancing.is_unstable(design, 1.2 * margins.delay, 4)
    assert margins.gain[0] < 0.5 < 2 < margins.gain[1]


def test_a_stated_delay_is_made_up_for(design):
    delay = 1.5 * design.margins.delay
    told = Design(design.robot, LqrSettings(delay=delay))
    assert told.margins.is_stable
    assert is_settled(trial(told, 4, engine="model", lean=0.05), told)


def test_the_largest_lean_is_where_it_falls(tmp_path):
    design = Design(with_motor(tmp_path, "no_load_rpm = 80"))
    assert 0.2 < design.largest_lean < 0.6
    assert not trial(design, 2, lean=0.9 * design.largest_lean).fell
    assert trial(design, 2, lean=1.1 * design.largest_lean).fell


def test_integral_action_takes_up_a_wrong_balance_point(tmp_path, design):
    real = with_motor(tmp_path, "", "[link.body]\ncom = [0.007, 0, 0.07]")
    result = trial(design, 8, engine="model", robot=real, lean=0)
    assert pitch_of(result)[-1] == pytest.approx(-0.1, abs=0.01)
    assert abs(result.metrics["final_position"][0]) < 0.02


def test_too_much_is_asked_and_it_stays_up(design):
    result = trial(design, 5, Velocity(20, 0, 20), engine="model")
    assert not result.fell
    assert np.abs(result.trajectory["motor_signals"]).max() <= 1


def test_balance_has_priority_and_nothing_winds_up(tmp_path):
    firmware = Firmware(Design(with_motor(tmp_path, 'kind = "torque"\nmax_torque = 0.05')))
    for _ in range(2000):  # held, leaning, while it is asked to go and turn
        motors = firmware.step(
            (0, 0, 0), (-9.81 * np.sin(0.5), 0, 9.81 * np.cos(0.5)), speed=1, turn=2
        )
    assert motors == pytest.approx([0.05, 0.05])
    assert np.abs(firmware.memory["integrals"]).max() < 0.05


def test_it_stops_when_it_falls_and_starts_again_upright(design):
    firmware = Firmware(design)

    def hold(pitch):
        force = 9.81 * np.array([-np.sin(pitch), 0, np.cos(pitch)])
        return [firmware.step((0, 0, 0), force) for _ in range(3000)]

    assert not np.any(hold(1.2))
    assert not np.any(hold(0.3))
    assert np.any(hold(0.02))


@given(st.lists(st.lists(st.floats() | st.floats(-20, 20), min_size=12, max_size=12), max_size=8))
def test_no_reading_makes_an_output_that_is_not_finite_or_too_large(firmware, rows):
    firmware.reset()
    for row in rows:
        asked = dict(zip(("speed", "turn", "battery", "trim"), row[8:], strict=True))
        assert np.abs(firmware.step(row[:3], row[3:6], row[6:8], **asked)).max() <= 1
    assert np.isfinite(np.concatenate(list(firmware.memory.values()))).all()


def test_misuse_is_refused(design):
    robot = design.robot
    with pytest.raises(MeasurementError):
        Lqr(robot).step(Measurement(0, robot.standing_qpos * np.nan, np.zeros(robot.nv)))
    with pytest.raises(ConfigError, match="sideways"):
        Lqr(robot, target=Velocity(vy=1))
    with pytest.raises(ConfigError, match=r"rig\.plant"):
        run(Rig(Firmware(design)), MujocoPlant(robot), seconds=0.1)


def falls_in_the_sweeps_manoeuvre(design, robot, seconds):
    """In MuJoCo: let go leaning, drive a curve, stop, and be pushed."""
    rig, (start, stop) = Rig(Firmware(design)), np.multiply(fleet._DRIVING, seconds)
    force = fleet._PUSH * robot.weight / design.pace / fleet._PUSH_TIME
    heading = fleet._TURN * (stop - start)
    way = force * np.array([np.cos(heading), np.sin(heading)])
    push = Push(fleet._PUSHED * seconds, *way, fleet._PUSH_TIME)

    def steer(now):
        rig.target = (
            Velocity(fleet._SPEED, 0, fleet._TURN) if start < now.time < stop else Velocity()
        )

    plant = rig.plant(robot=robot, lean=0.1, pushes=[push])
    return run(rig, plant, seconds=seconds, on_step=steer).fell


def test_a_sweep_finds_the_limits_that_other_methods_do(design):
    found = sweep(design, 1024, 4, threads=1)
    limits = {limit.parameter: limit for limit in reversed(found.limits)}
    assert limits["delay"].value == pytest.approx(design.margins.delay, rel=0.2)
    assert found.limits[0].label in found.verdict
    assert found.survival == 1

    base = design.robot.bodies[0]
    for share, falls in ((0.7, False), (1.3, True)):
        inertia = replace(
            base.inertia, matrix=share * limits["inertia"].value * base.inertia.matrix
        )
        real = replace(
            design.robot, bodies=(replace(base, inertia=inertia), *design.robot.bodies[1:])
        )
        assert falls_in_the_sweeps_manoeuvre(design, real, 4) == falls


def test_a_rigs_plant_takes_options_and_the_model_carries_a_payload(firmware):
    rig = Rig(firmware)

    def pitch_rate(engine, **options):
        plant = rig.plant(engine, lean=0.1, **options)
        return [plant.step(JointCommand())[0] for _ in range(100)][-1].qvel[4]

    payload = rig.robot.mass
    laden = pitch_rate("model", payload=payload)
    assert laden == pytest.approx(pitch_rate("model", robot=rig.robot.carrying(payload)))
    assert laden != pytest.approx(pitch_rate("model"), rel=0.02)
    with pytest.raises(ConfigError, match="sets its plant's timestep"):
        rig.plant(timestep=0.002)
