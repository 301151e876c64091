"""What any controller and any plant may do, and who says what a fall is."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from robot_dynamics import JointCommand, Measurement, Mpc, MujocoPlant, Velocity, load_policy, run
from robot_dynamics.estimation import Estimated
from robot_dynamics.hardware import BaseController, BasePlant, Cadence, Sensors, as_controller
from robot_dynamics.learning import Task, TaskSettings
from robot_dynamics.live import Fault, LiveSettings, run_live
from robot_dynamics.orientation import tilt_of, zyx_to_quat
from robot_dynamics.training import train

PATIENT = LiveSettings(
    stale=1, grace=1, rise_seconds=0.02, halt_seconds=0.02, damping_seconds=0.02, check_seconds=0.02
)


class Limp:
    """The three members that a controller needs."""

    period = 0.01

    def reset(self): ...

    def step(self, _):
        return JointCommand(kd=0.5)


def lying(robot, roll=np.pi):
    return np.r_[0, 0, 0.12, zyx_to_quat(np.array([0, 0, roll])), robot.standing_joints]


def test_three_members_get_a_default_for_each_of_the_rest():
    controller = as_controller(Limp())
    assert (controller.signals(), controller.summary(), controller.robot) == ({}, {}, None)
    assert not controller.is_steered
    with controller.in_background(), controller.halting():
        assert controller.target is None
    assert as_controller(controller) is controller


def test_a_users_own_members_win_over_the_defaults(go2):
    class Own(Limp):
        target = Velocity(1)

        def fit(self, robot):
            self.fitted = robot

        def signals(self):
            return {"speed": self.target.vx}

        def summary(self):
            return {"metrics": {"mine": 1}}

    result = run(own := Own(), MujocoPlant(go2), seconds=0.01)
    assert own.fitted is go2 and result.metrics["mine"] == result.trajectory["speed"][0] == 1
    with as_controller(own).halting():
        assert own.target == Velocity()
    assert own.target == Velocity(1)


def test_an_estimated_mpc_solves_in_the_background_and_halts(go2):
    mpc, seen = Mpc(go2, target=Velocity(0.3)), set()

    def note(_, phase):
        is_threaded = any(thread.name.startswith("mpc") for thread in threading.enumerate())
        seen.add((phase, mpc.target.vx, mpc.gait == mpc.standing_gait, is_threaded))

    plant = MujocoPlant(go2, sensors=Sensors())
    run_live(
        Estimated(mpc, go2), plant, seconds=0.1, settings=replace(PATIENT, max_lag=9), on_step=note
    )
    assert {("running", 0.3, False, True), ("halting", 0, True, True)} <= seen
    assert (mpc.target, mpc.gait) == (Velocity(0.3), "trot")


class Hardware(BasePlant):
    """A robot that stands still, whose `step` blocks while `is_free` is clear."""

    timestep = 0.002

    def __init__(self, robot):
        self.robot, self.sent, self.is_free = robot, [], threading.Event()
        self.is_free.set()

    def reset(self):
        return self.read()

    def read(self):
        return Measurement(time.perf_counter(), self.robot.standing_qpos, np.zeros(self.robot.nv))

    def step(self, command):
        self.sent.append(threading.current_thread().name)
        assert self.is_free.wait(20)
        return self.read(), np.zeros(len(self.robot.joints))


def test_a_stuck_plant_is_damped_through_its_own_damp_and_never_stepped_twice_at_once(go2):
    class Damped(Hardware):
        def damp(self):
            self.kd = self.damping_command.kd
            self.is_free.set()

    def jam(*_):
        plant.is_free.clear()  # `damp` frees it, too late for the run to go on

    plant, settings = Damped(go2), replace(PATIENT, stale=0.05, grace=0)
    with pytest.raises(Fault):
        run_live(Limp(), plant, seconds=1, settings=settings, on_step=jam)
    assert plant.kd == pytest.approx(2 * go2.joint_values("kd"))
    assert set(plant.sent) == {threading.current_thread().name}


def test_the_default_damp_waits_its_turn_on_a_plant_that_cannot_be_read(go2):
    plant = MujocoPlant(go2)
    with plant.call_lock:
        (other := threading.Thread(target=plant.damp)).start()
        other.join()
        assert plant.data.time == 0
    plant.damp()
    assert plant.data.time == plant.timestep


def test_a_run_that_starts_fallen_goes_on_unless_the_controller_cannot_get_up(go2):
    result = run(Limp(), MujocoPlant(go2, start=lying(go2)), seconds=0.5)
    assert result.fell and result.metrics["seconds"] == pytest.approx(0.5)
    assert "started fallen, and did not get up in 0.5 s." in result.metrics["verdict"]
    result = run(Mpc(go2), MujocoPlant(go2, start=lying(go2)), seconds=0.5)
    assert result.fell and result.metrics["seconds"] < 0.01


@pytest.mark.parametrize(
    ("down", "fell", "seconds"),
    [
        (lambda t: t < 0.1, False, 1),
        (lambda t: t < 0.1 or 0.2 < t < 0.3, False, 1),
        (lambda t: t < 0.1 or t > 0.8, True, 0.8),
        (lambda t: False, False, 1),
    ],
    ids=["gets up", "at the second try", "and falls again", "sinks, which it does not mind"],
)
def test_the_controller_says_what_a_fall_is(go2, down, fell, seconds):
    class Judge(Limp, BaseController):
        def has_fallen(self, _):
            return down(plant.data.time)

    plant = MujocoPlant(go2)
    result = run(Judge(), plant, seconds=1)
    assert (result.fell, result.metrics["seconds"]) == (fell, pytest.approx(seconds, abs=0.01))


class OnItsBack(Task):
    def defaults(self):
        return TaskSettings(cutoff_tilt=np.pi)

    def observe(self, seen):
        return {"up": seen.up}

    def act(self, seen, action):
        return JointCommand(position=self.standing + 0.01 * action, kp=20, kd=0.5)

    def rewards(self, now):
        return {"upside down": -now.up[2]}

    def terminations(self, now):
        return {"upright": now.tilt < 2, "far": now.position[0] > -1, "knocked": now.collisions}


@pytest.mark.slow
def test_a_policy_falls_by_those_of_its_tasks_terms_that_a_posture_settles(go2, tmp_path):
    train(OnItsBack(go2), steps=1, ppo={"worlds": 16}, threads=1).policy.save(tmp_path / "p.npz")
    policy = load_policy(tmp_path / "p.npz")
    result = run(policy, MujocoPlant(go2, start=lying(go2)), seconds=0.5)
    assert not result.fell and tilt_of(result.trajectory["qpos"][:, 3:7]).min() > 3
    assert run(policy, MujocoPlant(go2), seconds=0.1).fell


def test_a_stored_policy_falls_at_its_own_cutoff(trot, go2):
    plant = MujocoPlant(go2, start=lying(go2))
    assert run(trot, plant, seconds=0.1).metrics["seconds"] < 0.01
    trot.definition.training["task_settings"]["cutoff_tilt"] = 4
    assert not run(trot, plant, seconds=0.1).fell


@pytest.mark.parametrize("steps", [1, 2.5, 4, 7.3])
def test_a_cadence_keeps_its_rate_on_the_nearest_steps(steps):
    cadence = Cadence()
    due = np.flatnonzero([cadence.is_due(0.0025 * i, 0.0025 * steps) for i in range(5000)])
    assert np.abs(due - steps * np.arange(len(due))).max() <= 0.5 + 1e-6
    assert len(due) == pytest.approx(5000 / steps, abs=1)
