"""A Plant for the Unitree Go2's low-level interface. IT HAS NEVER BEEN TRIED ON A REAL ROBOT.

It follows the messages and examples that Unitree publishes with unitree_sdk2_python, which it
needs, and has been run only against a mock of that library. Read docs/hardware.md first.

    export GO2_INTERFACE=eth0                  # the network interface that is wired to the robot
    python examples/plants/unitree_go2.py      # lies it down, and stops Unitree's own controller
    robodyn walk go2 --plant examples/plants/unitree_go2.py --check --seconds 60
    robodyn walk go2 --plant examples/plants/unitree_go2.py --seconds 3
"""

import os
import threading
import time

import numpy as np
from unitree_sdk2py.comm.motion_switcher.motion_switcher_client import MotionSwitcherClient
from unitree_sdk2py.core import channel
from unitree_sdk2py.go2.sport.sport_client import SportClient
from unitree_sdk2py.idl.default import unitree_go_msg_dds__LowCmd_
from unitree_sdk2py.idl.unitree_go.msg.dds_ import LowCmd_, LowState_
from unitree_sdk2py.utils.crc import CRC

from robot_dynamics import InputError, JointCommand, Measurement
from robot_dynamics.hardware import BasePlant, Readings, Wiring

MOTORS = [
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
]
FEET = [1, 0, 3, 2]  # where LF, RF, LH and RH are in `foot_force`
# The raw `foot_force` of a foot that is down. Each robot's sensors have offsets of their own, and
# some models have none, so they are not used until you put a figure here.
FOOT_THRESHOLD = None


def connect(client):
    client.SetTimeout(5.0)
    client.Init()
    return client


def new_message():
    message = unitree_go_msg_dds__LowCmd_()
    message.head[0], message.head[1], message.level_flag = 0xFE, 0xEF, 0xFF
    return message


def own_controller_runs(switcher):
    status, mode = switcher.CheckMode()
    if status:
        raise InputError(f"The Go2 did not answer (code {status}). Check GO2_INTERFACE.")
    return bool(mode["name"])


class Go2(BasePlant):
    timestep = 0.002

    def __init__(self, robot):
        if sorted(robot.joint_names) != sorted(MOTORS):
            raise InputError(f"{robot.name} lacks the Go2's joints. Use go2, or Unitree's URDF.")
        self.robot, self._wiring = robot, Wiring(robot)
        self._motors = [MOTORS.index(name) for name in robot.joint_names]
        channel.ChannelFactoryInitialize(0, os.environ.get("GO2_INTERFACE"))
        self._heard, self._crc = threading.Event(), CRC()
        self._subscriber = channel.ChannelSubscriber("rt/lowstate", LowState_)
        self._subscriber.Init(self._receive)
        self._publisher = channel.ChannelPublisher("rt/lowcmd", LowCmd_)
        self._publisher.Init()
        self._message, self._damping_message = new_message(), new_message()

    def _receive(self, state):
        self._state = state
        self._heard.set()

    def reset(self):
        if not self._heard.wait(5):
            raise InputError("Nothing came on rt/lowstate. Check the cable, and GO2_INTERFACE.")
        if own_controller_runs(connect(MotionSwitcherClient())):
            raise InputError(f"Unitree's own controller has the motors. Run: python {__file__}")
        return self.read()

    def read(self):
        state = self._state
        imu, motors = state.imu_state, [state.motor_state[i] for i in self._motors]
        joints = self._wiring.joint_state([m.q for m in motors], [m.dq for m in motors])
        feet = [state.foot_force[i] > FOOT_THRESHOLD for i in FEET] if FOOT_THRESHOLD else []
        readings = Readings(imu.quaternion, imu.gyroscope, imu.accelerometer, *joints, feet)
        return Measurement.of_readings(self.robot, state.tick / 1000, readings)

    def step(self, command):
        self._send(command, self._message)
        torques = [self._state.motor_state[i].tau_est for i in self._motors]
        return self.read(), self.robot.joint_values("sign") * torques

    def damp(self):
        """Another thread calls this if the loop is stuck, so it has a message of its own."""
        command = self.damping_command or JointCommand(kd=self.robot.joint_values("kd"))
        self._send(command.per_joint(self.robot), self._damping_message)

    def _send(self, command, message):
        command = self._wiring.motor_command(command)
        rows = np.transpose(
            [command.position, command.velocity, command.kp, command.kd, command.torque]
        )
        for index, row in zip(self._motors, rows.tolist(), strict=True):
            motor = message.motor_cmd[index]
            motor.mode = 0x01  # servo
            motor.q, motor.dq, motor.kp, motor.kd, motor.tau = row
        message.crc = self._crc.Crc(message)
        self._publisher.Write(message)


def make_plant(robot):
    return Go2(robot)


if __name__ == "__main__":
    channel.ChannelFactoryInitialize(0, os.environ.get("GO2_INTERFACE"))
    sport, switcher = connect(SportClient()), connect(MotionSwitcherClient())
    while own_controller_runs(switcher):
        sport.StandDown()
        time.sleep(3)
        switcher.ReleaseMode()
        time.sleep(1)
    print("The motors are free.")
