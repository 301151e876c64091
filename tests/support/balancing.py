"""Two-wheeled robots in MuJoCo, under their firmware on simulated hardware."""

import ctypes
import shutil
import subprocess
from dataclasses import replace

import numpy as np

from robot_dynamics import Push, Velocity, load_robot, run
from robot_dynamics.balancer import Design, Firmware, LqrSettings, Rig
from robot_dynamics.orientation import heading_velocity, quat_to_zyx

FILES = {
    "balancer_mjcf": "robots/balancer_mjcf/scene.xml",
    "balancebot": "robots/balancebot_urdf/balancebot_simple.xml",
    "upkie": "robots/upkie_urdf/upkie.urdf",
}
# Each goes under [motor] of the built-in.
MOTORS = {
    "dc": "backlash = 0.02",
    "dc without encoders": "backlash = 0.02\nencoder_counts = 0",
    "stepper": 'kind = "stepper"\nholding_torque = 0.4\nmicrosteps = 16\nmax_rpm = 400',
    "torque": 'kind = "torque"\nmax_torque = 0.3\nencoder_counts = 4096\nlag = 0.001',
}
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion", "-O2"]
GLUE = """#include "balance.h"
static balance_memory memory;
static balance_bench bench;
void reset(void) { balance_reset(&memory); balance_bench_reset(&bench); }
void peek(float *copy) { memcpy(copy, &memory, sizeof memory); }
int step(const balance_inputs *in, balance_outputs *out) { return balance_step(&memory, in, out); }
int check(const balance_inputs *in, balance_outputs *out) {
    return (int)balance_bench_step(&bench, in, out);
}
const char *text(void) { return balance_bench_text(bench.result); }
"""


def with_motor(folder, motor, extra=""):
    path = folder / "motor.toml"
    path.write_text(f'file = "balancer"\n{extra}\n[motor]\n{MOTORS.get(motor, motor)}\n')
    return load_robot(path)


def trial(design, seconds, target=None, engine="mujoco", **options):
    rig = Rig(Firmware(design), target=target)
    return run(rig, rig.plant(engine, **options), seconds=seconds)


def pitch_of(result):
    return quat_to_zyx(result.trajectory["qpos"][:, 3:7])[:, 1]


def last_second(result, values):
    return values[-round(1 / result.settings["timestep"]) :]


def is_settled(result, design):
    leans = last_second(result, pitch_of(result)) - design.axle.balance_lean
    return not result.fell and np.abs(leans).max() < 0.03


def recovers(design, engine="mujoco"):
    for lean in (0.2, -0.2):
        result = trial(design, 4, engine=engine, lean=lean)
        assert abs(pitch_of(result)[0] - lean) < 1e-9 and is_settled(result, design), lean
    return f"and is {result.metrics['distance']:.3f} m from its start"


def survives_push(design, speed=0.5):
    force = design.robot.mass * speed / 0.1
    result = trial(design, 6, pushes=[Push(0.5, force, force / 4, 0.1)])
    assert is_settled(result, design)
    return f"of {force:.1f} N for 0.1 s, with a tilt of {result.metrics['max_tilt']:.2f} rad"


def tracks(design, circles=3):
    """Drive in circles: speed and yaw rate must hold in every half second, so also past pi."""
    speed = min(0.5, design.top_speed / 2)
    result = trial(design, 2 * np.pi * circles + 1, Velocity(speed, 0, 1))
    assert not result.fell and result.metrics["turned"] > 2 * np.pi * circles
    half = round(0.5 / result.settings["timestep"])
    rates = heading_velocity(result.trajectory["qpos"], result.trajectory["qvel"])[6 * half :]
    means = rates[: len(rates) // half * half].reshape(-1, half, 3).mean(axis=1)
    errors = np.abs(means[:, [0, 2]] / (speed, 1) - 1).max(axis=0)
    assert errors.max() < 0.1, errors
    straight = trial(design, 6, Velocity(speed)).metrics["mean_vx"]
    assert abs(straight / speed - 1) < 0.1
    return f"worst errors {errors[0]:.1%} and {errors[1]:.1%}; straight {straight:.3f} m/s"


def matches_model(design):
    def motion(engine):
        result = trial(design, 3, engine=engine, lean=0.2)
        return np.c_[pitch_of(result), result.trajectory["qpos"][:, 0]]

    model = motion("model")
    errors = np.abs(motion("mujoco") - model).max(axis=0) / np.abs(model).max(axis=0)
    assert errors.max() < 0.02, errors
    return f"pitch to {errors[0]:.1%} and position to {errors[1]:.1%} of their peaks"


def is_unstable(design, extra, seconds=12):
    """Return whether it falls, or rocks through ten times the lean that it started with.

    Backlash keeps up a smaller rocking at any delay.
    """
    rig = Rig(Firmware(design), delay=design.settings.delay + extra)
    result = run(rig, rig.plant(lean=design.axle.balance_lean + 0.02), seconds=seconds)
    return result.fell or np.ptp(last_second(result, pitch_of(result))) > 0.2


def delay_margin_holds(design):
    margin = design.margins.delay
    low, high = 0.5 * margin, 1.5 * margin
    while high - low > 0.001:
        middle = (low + high) / 2
        low, high = (low, middle) if is_unstable(design, middle) else (middle, high)
    text = f"unstable from {1000 * high:.1f} ms more; it reports {1000 * margin:.1f}"
    assert abs(high / margin - 1) < 0.2, text
    return text


def compiles(design, folder, compiler, *flags):
    (folder / "balance.h").write_text(Firmware(design).to_c())
    (folder / "glue.c").write_text(GLUE)
    assert shutil.which(compiler), f"{compiler} is not installed"
    command = [compiler, *STRICT, *flags, "glue.c", "-lm"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


class Compiled(Firmware):
    """The header, loaded as a library. It drives; Python takes each same step, to be compared."""

    def __init__(self, design, folder):
        super().__init__(design)
        name = f"balance{len(list(folder.iterdir()))}.so"
        compiles(design, folder, "gcc", "-std=c99", "-shared", "-fPIC", "-o", name)
        self.library, self.largest_error = ctypes.CDLL(str(folder / name)), 0.0
        self.library.text.restype = ctypes.c_char_p
        self._full = getattr(design.motor, "steps_per_radian", 1) * design.command_limit
        self._full = 1 if design.motor.kind == "dc" else self._full

    def reset(self):
        super().reset()
        self.library.reset()

    def call(self, name, *values):
        inputs, outputs = np.zeros(12, np.float32), np.zeros(2, np.float32)
        inputs[: np.hstack(values).size] = np.hstack(values)
        result = getattr(self.library, name)(inputs.ctypes, outputs.ctypes)
        return result, outputs.astype(float)

    def step(self, gyro, accelerometer, wheel_travel=(0, 0), *, speed=0, turn=0, battery=0, trim=0):
        sensed = [np.float32(x) for x in (gyro, accelerometer, wheel_travel)]
        copy = np.zeros(sum(map(len, self.memory.values())), np.float32)
        self.library.peek(copy.ctypes)
        for values in self.memory.values():
            values[:], copy = copy[: len(values)], copy[len(values) :]
        motors = self.call("step", *sensed, battery, speed, turn, trim)[1]
        twin = super().step(*sensed, speed=speed, turn=turn, battery=battery, trim=trim)
        self.largest_error = max(self.largest_error, np.abs(motors - twin).max() / self._full)
        return motors


def header_balances(folder, motor, inertias=(1, 0.5, 1.5), seconds=8):
    """The header is designed from a wrong inertia, and must drive the true robot."""
    robot, errors = with_motor(folder, motor), []
    for factor in inertias:
        base = robot.bodies[0]
        base = replace(base, inertia=replace(base.inertia, matrix=factor * base.inertia.matrix))
        stated = replace(robot, bodies=(base, *robot.bodies[1:]))
        firmware = Compiled(Design(stated, LqrSettings(delay=0.005)), folder)
        rig = Rig(firmware, target=Velocity(0.3, 0, 0.5))
        metrics = run(rig, rig.plant(lean=0.2, robot=robot), seconds=seconds).metrics
        assert not metrics["fell"] and abs(metrics["mean_vx"] - 0.3) < 0.03, (factor, metrics)
        errors.append(firmware.largest_error)
    assert max(errors) < 1e-4, errors
    return errors
