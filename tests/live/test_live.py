"""No test here is timed by the wall clock: `acceptance/realtime.py` has the times."""

import signal
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from clocks import Clock

from robot_dynamics import JointCommand, Measurement, Mpc, MujocoPlant, Velocity, load_robot
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware import Sensors
from robot_dynamics.live import Fault, LiveSettings, check_plant, run_live
from robot_dynamics.live.crouch import Crouch
from robot_dynamics.robot import contact_centers

# However busy the machine is, it is not taken for a fault.
PATIENT = LiveSettings(
    stale=1, grace=1, rise_seconds=0.02, halt_seconds=0.02, damping_seconds=0.02, check_seconds=0.05
)


class Wired(MujocoPlant):
    """It tells only what a real robot could, spoilt by `spoil`, and keeps what it is sent."""

    def __init__(self, robot, spoil=lambda readings: {}, **options):
        self.spoil, self.sent = spoil, []
        super().__init__(robot, sensors=Sensors.typical(), **options)

    def told(self, now):
        self.truth = now.qpos
        return Measurement.of_readings(
            self.robot, now.time, replace(now.readings, **self.spoil(now.readings))
        )

    def reset(self):
        return self.told(super().reset())

    def step(self, command):
        self.sent.append(command)
        now, torques = super().step(command)
        return self.told(now), torques


class Hold:
    period = 0.01

    def __init__(self, robot, trouble=lambda: None):
        self.command, self.trouble = JointCommand.standing(robot), trouble

    def reset(self): ...

    def step(self, now):
        return (now.time > 0.4 and self.trouble()) or self.command


@pytest.fixture
def clock(monkeypatch):
    """For the tests whose margins are too short to be patient."""
    return Clock().pace_live_runs(monkeypatch)


def is_damping(command):
    return np.all(command.kd > 0) and not np.any([command.kp, command.torque, command.velocity])


@pytest.mark.parametrize("name", ["go2", "anymal_c", "dog", "hexapod"])
def test_a_crouch_lowers_the_base_over_feet_that_stay_put(name):
    crouch = Crouch(robot := load_robot(name))
    low, high = (contact_centers(robot, robot.body_poses(crouch.at(x)[0])) for x in (1, 0))
    moved = low - high
    assert np.abs(moved[:, :2]).max() < 1e-3
    assert moved[:, 2].min() > 0.2 * robot.standing_height


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mpc", "policy"])
def test_from_lying_down_to_walking_and_back(go2, trot, kind):
    joints = Crouch(go2).at(1)[0]
    start = np.r_[go2.standing_at(joints).standing_qpos]
    controller, plant = Mpc(go2) if kind == "mpc" else trot, Wired(go2, start=start)
    controller.target = Velocity(0.4)
    settings = replace(PATIENT, rise_seconds=0.7, halt_seconds=1.3)

    def await_a_late_plan(now, _):
        """Were the MPC's thread alone to stall for 0.2 s, the run would rightly end."""
        if kind == "mpc" and controller._job and now.time > controller._solved_at + 0.01:
            controller._job.result()

    result = run_live(controller, plant, seconds=2.5, settings=settings, on_step=await_a_late_plan)
    assert plant.truth[0] > 0.7 and plant.truth[2] < 0.45 * go2.standing_height
    assert result.metrics["mean_vx"] == pytest.approx(0.4, abs=0.1)
    assert result.metrics["final_position"][0] == pytest.approx(plant.truth[0], abs=0.1)
    assert set(result.trajectory["phase"]) == set(range(6)) and is_damping(plant.sent[-1])
    assert (controller.target, getattr(controller, "gait", "trot")) == (Velocity(0.4), "trot")
    assert "mpc" not in " ".join(thread.name for thread in threading.enumerate())


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: sys.exit(3), "SystemExit"),
        (lambda: signal.raise_signal(signal.SIGINT), "interrupted"),
        (lambda: signal.raise_signal(signal.SIGTERM), "interrupted"),
        (lambda: JointCommand(torque=np.nan), "Fix the controller"),
        (lambda: JointCommand(torque=[1, 2]), "ValueError"),
    ],
)
def test_whatever_the_controller_does_ends_in_damping(go2, trouble, words):
    if words == "interrupted" and threading.current_thread() is not threading.main_thread():
        pytest.skip("signals go to the main thread")
    plant, before = Wired(go2), signal.getsignal(signal.SIGINT)
    with pytest.raises(Fault, match=f"While running.*{words}") as caught:
        run_live(Hold(go2, trouble), plant, seconds=2, settings=PATIENT)
    steps = len(caught.value.run.trajectory["time"])
    assert [is_damping(x) for x in plant.sent] == [False] * steps + [True] * 8
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize("error", [OSError("link lost"), SystemExit("link lost")])
def test_it_says_so_when_damping_may_not_have_arrived(go2, error):
    class Cut(Wired):
        def step(self, command):
            if len(self.sent) > 5:
                raise error
            return super().step(command)

    with pytest.raises(Fault, match=r"link lost.*CUT THE POWER") as caught:
        run_live(Hold(go2), Cut(go2), seconds=1, settings=PATIENT)
    assert len(caught.value.run.trajectory["time"]) == 6


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda now, torques: (replace(now, time=now.time + 4e6), torques), "jumped"),
        (
            lambda now, torques: (replace(now, qpos=now.qpos + 9 * np.eye(19)[8]), torques),
            "FL_thigh",
        ),
        (lambda now, torques: (now, torques[:8]), "12 torques"),
        (lambda now, torques: now, "12 torques"),
    ],
)
def test_nonsense_from_the_plant_ends_in_damping(go2, spoil, words):
    class Spoilt(Wired):
        def step(self, command):
            answer = super().step(command)
            return spoil(*answer) if len(self.sent) > 5 else answer

    with pytest.raises(Fault, match=words):
        run_live(Hold(go2), plant := Spoilt(go2), seconds=1, settings=PATIENT)
    assert all(map(is_damping, plant.sent[6:]))


def test_tilt_ends_in_damping_and_torque_stays_within_its_limits(go2):
    plant, kick = Wired(go2), JointCommand(torque=np.repeat([1e3, 0, 1e3, 0], 3))
    with pytest.raises(Fault, match="tilted") as caught:
        run_live(Hold(go2, lambda: kick), plant, seconds=3, settings=replace(PATIENT, max_tilt=0.2))
    assert caught.value.run.fell and is_damping(plant.sent[-1])
    assert (np.abs([x.torque for x in plant.sent]) <= go2.joint_values("torque_limit") + 1e-9).all()


def test_stale_data_ends_in_damping(go2, clock):
    class Frozen(Wired):
        def told(self, now):
            self.latest = self.latest if len(self.sent) > 5 else super().told(now)
            return self.latest

    plant = Frozen(go2)
    with pytest.raises(Fault, match="No new measurement"):
        run_live(Hold(go2), plant, seconds=2, settings=replace(PATIENT, stale=0.012, grace=0.5))
    assert all(map(is_damping, plant.sent[5 + 7 :]))


def test_a_stuck_controller_is_overruled(go2, clock):
    plant = Wired(go2)

    def stuck():
        clock.sleep(0.11)
        for _ in range(1000):
            if sum(map(is_damping, plant.sent[-100:])) == 100:
                raise RuntimeError("damped meanwhile")
            threading.Event().wait(0.01)

    with pytest.raises(Fault, match="damped meanwhile"):
        run_live(Hold(go2, stuck), plant, seconds=2, settings=replace(PATIENT, stale=0.1))


def test_the_mpc_gives_up_when_its_thread_brings_no_plan(go2, monkeypatch):
    controller, release = Mpc(go2), threading.Event()
    at_rest = go2.standing_qpos, np.zeros(go2.nv)
    with controller.in_background():
        controller.step(Measurement(0, *at_rest))
        monkeypatch.setattr(controller._planner, "plan", lambda *_: release.wait(10))
        assert np.isfinite(controller.step(Measurement(0.1, *at_rest)).torque).all()
        with pytest.raises(TimeoutError, match="no new plan"):
            controller.step(Measurement(0.3, *at_rest))
        release.set()


def flipped(joint):
    return lambda x: {"joint_positions": x.joint_positions * (1 - 2 * np.eye(12)[joint])}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (flipped(5), "FR_calf_joint is at 1.3.*its sign"),
        (flipped(1), "LF foot is not on the floor"),
        (lambda x: {"joint_positions": np.degrees(x.joint_positions)}, "unit, rad"),
        (lambda x: {"accelerometer": x.accelerometer / 9.81}, "m/s²"),
        (lambda x: {"accelerometer": -x.accelerometer}, "not up"),
        (lambda x: {"orientation": np.roll(x.orientation, 1)}, r"\(w, x, y, z\)"),
        (lambda x: {"gyro": x.gyro + 1}, "is moving"),
    ],
)
def test_bad_wiring_is_named_and_nothing_is_sent(go2, spoil, words):
    plant = Wired(go2, spoil)
    with pytest.raises(MeasurementError, match=words):
        run_live(Hold(go2), plant, seconds=1, settings=PATIENT)
    assert not plant.sent


@pytest.mark.parametrize(
    ("rate", "sign", "words"),
    [(1, 1, None), (1, -1, "FL_hip_joint is -"), (1000, 1, "in seconds"), (0, 1, "No new")],
)
def test_moving_it_by_hand_checks_rates_and_the_clock(go2, clock, rate, sign, words):
    class Handled:
        robot = go2

        def read(self):
            now, qvel = clock.now, np.zeros(go2.nv)
            qpos, qvel[6] = go2.standing_qpos + np.eye(go2.nq)[7] * now, sign
            return Measurement(rate * now, qpos, qvel)

        reset = read

    check = check_plant(Handled(), seconds=0.25)
    assert words in check.problems[0] if words else check.moved == ["FL_hip_joint"]
