"""The example sketches, through Arduino's own preprocessor and then g++, on a stand-in board."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from robot_dynamics import JointCommand, Velocity
from robot_dynamics.hardware import BaseController

EXAMPLES, CORE = Path(__file__).parents[2] / "examples", Path(__file__).with_name("arduino")
_PLATFORM = (
    "name=Host\nversion=1.0.0\n"
    'recipe.preproc.macros=g++ -std=c++17 {preproc.macros.flags} {includes} "{source_file}" '
    '-o "{preprocessed_file_path}"\n'
)


def built(name, headers, harness, folder, *flags):
    """Return the program of a sketch, with its exported headers and some more C++ after it."""
    for program in ("arduino-builder", "g++"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    sketch, board, build = folder / name, folder / "hardware/tests/host", folder / "build"
    shutil.copytree(EXAMPLES / name, sketch)
    shutil.copytree(CORE, board / "cores/host")
    build.mkdir()
    (board / "platform.txt").write_text(_PLATFORM)
    (board / "boards.txt").write_text("pc.name=PC\npc.build.core=host\npc.build.board=PC\n")
    for file, text in headers.items():
        (sketch / file).write_text(text)
    places = "-hardware", "/usr/share/arduino-builder", "-hardware", folder / "hardware"
    command = ["arduino-builder", "-preprocess", *places, "-tools", build, "-build-path", build]
    command += ["-fqbn", "tests:host:pc", sketch / f"{name}.ino"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    source = build / f"sketch/{name}.ino.cpp"
    source.write_text(source.read_text() + harness)
    command = ["g++", "-std=c++17", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{CORE}", *flags]
    subprocess.run([*command, source, "-o", folder / "program"], check=True)
    return folder / "program"


_SERVO_HARNESS = """
extern "C" {
void power_up() {
  const Bus before = Wire;
  Wire = Bus(), mode = OFF, chosen = -1;
  memcpy(Wire.words, before.words, sizeof Wire.words);
  setup();
}
void type(const char *keys) { Serial.typed = keys; while (Serial.available()) loop(); }
void sense(const int16_t *words) { memcpy(Wire.words, words, sizeof Wire.words); }
void brown_out() { Wire.mpu[0x6B] = 0x40; }
void steer(const float *command) { memcpy(inputs.command, command, sizeof inputs.command); }
void pass(uint32_t us) { for (uint32_t end = clock_us + us; clock_us < end;) loop(); }
void pulses(double *out) { for (int i = 0; i < POLICY_JOINTS; i++) out[i] = Wire.pulse(i); }
const char *said() { return Serial.said; }
}
"""


class ServoDog(BaseController):
    """The servo dog's sketch, whose servos are mounted off centre, and some the wrong way round."""

    period = 0.0025

    def __init__(self, policy, folder):
        policy.export(folder / "policy.h")
        headers = {"policy.h": (folder / "policy.h").read_text()}
        flags = "-shared", "-fPIC", "-fno-gnu-unique"
        self.board = ctypes.CDLL(built("esp32_servo_dog", headers, _SERVO_HARNESS, folder, *flags))
        self.board.said.restype = ctypes.c_char_p
        self.robot, self.target, random = policy.robot, Velocity(), np.random.default_rng(0)
        joints = len(self.robot.joints)
        self.centres = random.uniform(1400, 1600, joints)
        self.directions = random.choice([-1, 1], joints)
        self.sense()
        self.board.power_up()

    def calibrate(self):
        """Do as the sketch says, looking at each joint."""
        for i, standing in enumerate(self.robot.standing_joints):
            self.board.type(b"n")
            while abs(error := self.pulses()[i] - self.centres[i]) > 7.5:
                self.board.type(b"-" if error > 0 else b"+")
            self.board.type(b"t")
            self.board.type(b"r" if self.angles()[i] < standing else b"")
        self.board.type(b"k")

    def sense(self, gyro=(0, 0, 0), accelerometer=(0, 0, 9.81)):
        spin = np.add(gyro, (0.03, -0.02, 0.04)) * 65.5 * 180 / np.pi  # with the usual bias
        words = np.r_[np.multiply(accelerometer, 8192 / 9.80665), 0, spin].round()
        self.board.sense(words.clip(-32767, 32767).astype(np.int16).ctypes)

    def pulses(self):
        self.board.pulses((out := np.zeros(len(self.centres))).ctypes)
        return out

    def angles(self):
        travel = self.directions * (self.pulses() - self.centres) * np.pi / 2000
        return self.robot.standing_joints + travel

    def wait(self, seconds):
        getattr(self.board, "pass")(round(seconds * 1e6))

    def reset(self):
        self.sense()
        self.board.power_up()
        self.board.type(b"g")
        while self.board.said() == b"Getting up.":
            self.wait(self.period)

    def step(self, measurement):
        self.sense(measurement.readings.gyro, measurement.readings.accelerometer)
        self.board.steer(np.array([*vars(self.target).values()], np.float32).ctypes)
        self.wait(self.period)
        return JointCommand(position=self.angles(), kp=1.0 * (self.pulses() > 0))
