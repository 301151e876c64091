import json
import multiprocessing
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from clocks import Clock, simulate_when_told

from robot_dynamics import JointCommand, load_run
from robot_dynamics.cli import main
from robot_dynamics.live import load_plant

PLANTS = Path(__file__).parents[2] / "examples/plants"
SDK = (
    "",
    ".comm.motion_switcher.motion_switcher_client",
    ".core",
    ".go2.sport.sport_client",
    ".idl.default",
    ".idl.unitree_go.msg.dds_",
    ".utils.crc",
)


def test_the_go2s_plant_keeps_unitrees_order_of_motors(go2, monkeypatch):
    """Unitree's legs are FR, FL, RR, RL. The built-in's are FL, FR, RL, RR."""
    sdk, order = MagicMock(), [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
    for name in SDK:
        monkeypatch.setitem(sys.modules, f"unitree_sdk2py{name}", sdk)
    message = SimpleNamespace(head=[0, 0], motor_cmd=[SimpleNamespace() for _ in range(20)])
    sdk.unitree_go_msg_dds__LowCmd_.return_value = message
    sdk.MotionSwitcherClient().CheckMode.return_value = 0, {"name": ""}
    plant = load_plant(PLANTS / "unitree_go2.py", go2)
    imu = SimpleNamespace(quaternion=[1, 0, 0, 0], gyroscope=[0, 0, 1], accelerometer=[0, 0, 9.8])
    motors = [SimpleNamespace(q=i, dq=-i, tau_est=2 * i) for i in range(20)]
    receive = sdk.channel.ChannelSubscriber().Init.call_args.args[0]
    receive(SimpleNamespace(tick=1500, imu_state=imu, motor_state=motors))

    now, write = plant.reset(), sdk.channel.ChannelPublisher().Write
    assert (now.time, now.qpos[7:].tolist(), now.qvel[5], write.call_count) == (1.5, order, 1, 0)
    _, torques = plant.step(JointCommand(**dict.fromkeys(vars(JointCommand()), np.arange(12.0))))
    assert [motor.tau for motor in message.motor_cmd[:12]] == order == (torques / 2).tolist()
    assert (message.head, message.crc, write.call_count) == ([0xFE, 0xEF], sdk.CRC().Crc(), 1)


@pytest.fixture
def one_clock(monkeypatch):
    """Keep both processes in step. If one alone stalls in mid-stride, the robot may fall."""
    near, far = multiprocessing.Pipe()

    def let_it_run(seconds):
        near.send(seconds)
        assert near.poll(120), "the simulated robot has stopped"
        near.recv()

    monkeypatch.syspath_prepend(PLANTS)
    monkeypatch.setattr("simulated_robot.simulate", partial(simulate_when_told, far))
    Clock(let_it_run).pace_live_runs(monkeypatch)
    with near, far:
        yield


@pytest.mark.slow
def test_walk_rehearses_against_another_process(tmp_path, capfd, stored, one_clock):
    (file := tmp_path / "s.toml").write_text(
        "[live]\nstale = 1\nrise_seconds = 0.8\nhalt_seconds = 1"
    )
    arguments = ["walk", "go2", "--plant", str(PLANTS / "rehearsal.py"), "--config", str(file)]
    assert main([*arguments, "--check", "--seconds", "0.5"]) == 0
    assert "LF foot left" in capfd.readouterr().out
    arguments += ["--policy", str(stored / "policy_v1.npz"), "--vx", "0.4", "--seconds", "2"]
    assert main([*arguments, "--json", "--out", str(tmp_path / "run")]) == 0
    assert json.loads(capfd.readouterr().out)["fault"] is None
    assert load_run(tmp_path / "run").metrics["distance"] > 0.5
