"""Unitree's protocol: its bytes, and both ends over real DDS on loopback. Nothing here is timed."""

import os
import signal
import socket
import struct
import sys
import time
from contextlib import closing
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from serving import new_domain, served, until, walking

pytest.importorskip("cyclonedds")

from robot_dynamics import JointCommand, load_robot
from robot_dynamics.cli import main
from robot_dynamics.errors import ConfigError, MeasurementError, ModelError
from robot_dynamics.hardware import Readings
from robot_dynamics.live import Fault, LiveSettings, load_plant, run_live
from robot_dynamics.live.unitree import bus, codec, messages

KINDS = {
    messages.GO_COMMAND: 812,
    messages.GO_STATE: 1180,
    messages.HG_COMMAND: 1004,
    messages.HG_STATE: 2092,
}
PATIENT = "[live]\nstale = 0.3\ngrace = 0.15\nrise_seconds = 0.7\nhalt_seconds = 0.3\n"


def bit_by_bit(content):
    crc = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", content):
        for bit in reversed(range(32)):
            crc = (crc << 1 & 0xFFFFFFFF) ^ 0x04C11DB7 * (crc >> 31 ^ word >> bit & 1)
    return crc


def test_the_crc():
    assert messages.crc32(bytes(4)) == 0xC704DD7B
    assert messages.crc32(b"\xfe\xef\xff" + bytes(805)) == 0x322AC991
    content = np.random.default_rng(0).bytes(400)
    assert messages.crc32(content) == bit_by_bit(content)


def filled(values, random):
    for name in values.dtype.names or ():
        filled(values[name], random)
    if not values.dtype.names:
        values[...] = random.integers(1, 100, values.shape)
    return values


def flat(value):
    if is_dataclass(value):
        return [x for item in fields(value) for x in flat(getattr(value, item.name))]
    is_many = isinstance(value, list | tuple | bytes | np.ndarray | np.void)
    return [x for item in value for x in flat(item)] if is_many else [value]


@pytest.mark.parametrize("kind", KINDS, ids=KINDS.get)
def test_a_message_round_trips_through_cyclonedds(kind):
    message = filled(kind.new(), np.random.default_rng(0))
    wire = kind.encode(message)
    assert kind.kind.itemsize == len(wire) == KINDS[kind]
    sample = bus.idl_type(kind.kind).deserialize(wire)
    assert flat(sample) == flat(message.tolist())
    assert sample.serialize(use_version_2=False) == wire
    assert kind.decode(wire).tobytes() == message.tobytes()
    assert kind.decode(wire[:50] + b"\xff" + wire[51:]) is None is kind.decode(wire[:-4])


def test_a_go2s_command_has_its_layout_and_order(go2):
    rows = np.arange(60.0).reshape(5, 12)
    command = JointCommand(**dict(zip(vars(JointCommand()), rows, strict=True)))
    wire = (own := codec.Codec(go2)).write_command(command, 0)
    assert wire[:7] == b"\0\1\0\0\xfe\xef\xff" and wire[4 + 22] == 1
    assert struct.unpack_from("<5f", wire, 4 + 24) == (3, 15, 51, 27, 39)  # FR's q, dq, tau, kp, kd
    assert struct.unpack_from("<2f", wire, 4 + 24 + 36 * 12) == (np.float32(2.146e9), 16000)
    assert np.array_equal(own.read_command(wire, 0).table(12), rows)
    message = own.command.decode(wire)
    message["motor_cmd"]["mode"][0, 0] = 0
    assert not own.read_command(own.command.encode(message), 0).table(12)[2:, 3].any()
    message["level_flag"] = 0
    assert own.read_command(own.command.encode(message), 0) == "header"


def test_a_g1s_state_has_its_order_its_remote_and_its_variant():
    own, angles = codec.Codec(load_robot("g1")), np.arange(29.0)
    readings = Readings([1, 0, 0, 0], [1, 2, 3], [0, 0, 9], angles, -angles)
    wire = own.write_state(codec.State(7, readings, 2 * angles, codec.DAMP, (0.5, 0.25, -1), 5))
    message = own.state.decode(wire)
    assert message["motor_state"]["q"][0, 22] == 22 and message["motor_state"]["tau_est"][0, 3] == 6
    remote = message["wireless_remote"].tobytes()
    assert remote[2:4] == b"\x20\x02" and struct.unpack_from("<2f8xf", remote, 4) == (-0.25, 1, 0.5)
    state = own.read_state(wire)
    assert (state.tick, state.sticks, state.machine) == (7, (0.5, 0.25, -1), 5)
    assert own.read_command(own.write_command(JointCommand(), 4), 5) == "mode"


def test_what_is_refused(go2, anymal, capsys):
    with pytest.raises(ModelError, match="anymal_c has the joint LF_HAA"):
        load_plant("unitree:lo:9", anymal)
    for name in ("unitree", "unitree:lo:one", "unitree:lo:999"):
        with pytest.raises(ConfigError, match=r"unitree:eth0|from 0 to 232"):
            load_plant(name, go2)
    assert main(["serve", "go2", "--domain", "0"]) == 2
    assert "real robots" in capsys.readouterr().err


@pytest.fixture
def flags(stored, tmp_path):
    (tmp_path / "c.toml").write_text(PATIENT)
    return "--policy", stored / "policy_v1.npz", "--config", tmp_path / "c.toml"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux binds a socket to a device")
def test_on_loopback_no_socket_hears_another_interface():
    before, devices = bus._descriptors(), []
    with closing(bus.Bus("lo", new_domain())):
        for number in bus._descriptors() - before:
            with socket.socket(fileno=os.dup(number)) as twin:
                devices.append(twin.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
    assert devices and set(devices) == {b"lo\0"}


@pytest.mark.slow
def test_a_policy_stands_a_go2_up_over_a_bad_link_and_the_sticks_steer_it(flags):
    faults = "--drop", 0.05, "--reorder", 0.05, "--corrupt", 0.02, "--gap", 0.057
    with served("go2", *faults, "--sticks", 0.6, 0, 0) as server:
        _, said = (walk := walking(server, "go2", *flags, "--seconds", 2)).communicate()
    assert walk.returncode == 0, said
    facts = server.facts
    assert facts["released"] and facts["damping"] and [*facts["refused"]] == ["CRC"]
    assert facts["travel"][0] > 0.3 and facts["height"] < 0.6 * facts["highest"]


@pytest.mark.long
@pytest.mark.parametrize("fault", ["kill", "ctrl-c", "button", "second commander"])
def test_a_fault_ends_in_damping_or_says_to_cut_the_power(go2, flags, fault):
    with served("go2", *["--damp-after", 2.5] * (fault == "button")) as server:
        until(walk := walking(server, "go2", *flags, "--seconds", 30), "Running")
        if fault == "kill":
            server.kill()
        if fault == "ctrl-c":
            walk.send_signal(signal.SIGINT)
        if fault == "second commander":
            with closing(bus.Bus("lo", server.domain)) as link:
                send = link.writer(codec.COMMANDS, messages.GO_COMMAND)
                for _ in range(30):
                    send(codec.Codec(go2).write_command(JointCommand(kd=1), 0))
                    time.sleep(0.02)
        _, said = walk.communicate()
    words = {"kill": "CUT THE POWER", "ctrl-c": "interrupted", "button": "L2 + B"}
    assert words.get(fault, "Something else") in said and walk.returncode in (1, 130)
    assert fault == "kill" or (server.facts["damping"] and "CUT THE POWER" not in said)


@pytest.mark.slow
def test_a_second_commander_and_a_failed_write(go2, trot, monkeypatch):
    quick = LiveSettings(stale=0.3, check_seconds=0.2, damping_seconds=0.05)
    with served("go2") as server, closing(load_plant(server.plant, go2)) as plant:
        with monkeypatch.context() as patch:
            patch.setattr(plant, "_switcher", lambda _: '{"name": ""}')  # its commands go on
            with pytest.raises(MeasurementError, match="Something else commands"):
                run_live(trot, plant, seconds=1, settings=quick)
        monkeypatch.setattr(plant, "_send", lambda _: 1 / 0)
        with pytest.raises(Fault, match="CUT THE POWER"):
            run_live(trot, plant, seconds=1, settings=quick)
    assert server.facts["commands"] == 0


@pytest.mark.long
def test_silence_and_a_bad_crc_are_named(go2):
    with (
        closing(load_plant(f"unitree:lo:{new_domain()}", go2)) as plant,
        pytest.raises(MeasurementError, match="Nothing came on rt/lowstate"),
    ):
        plant.reset()
    with (
        served("go2", "--corrupt", 1) as server,
        closing(load_plant(server.plant, go2)) as plant,
        pytest.raises(MeasurementError, match="wrong CRC"),
    ):
        plant.reset()
