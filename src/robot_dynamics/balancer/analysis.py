"""A design's stability margins: the exported code, in closed loop with the model and hardware."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np
from scipy.linalg import schur

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.balancer import law
from robot_dynamics.balancer.electronics import DRIVE_MEMORY, SENSOR_MEMORY, Electronics
from robot_dynamics.balancer.regulator import TO_WHEELS, Regulator
from robot_dynamics.balancer.rolling import Rolling
from robot_dynamics.balancer.stateful import Named, Stateful, stack, symbols
from robot_dynamics.hardware import Motors, torque_bounds

_FREQUENCIES = 800
_GROWTH_TOLERANCE = (
    0.01  # 1/s: position and heading are free, and rounding must not count as growth
)
_MAX_GAIN = 100.0
_SETTLING = 20  # of the body's time constants


@dataclass(frozen=True)
class Margins:
    """The gain and delay margins of the linearised loop. An unstable loop has none."""

    is_stable: bool
    gain: tuple[float, float]  # the least and the most that the motors' commands can be scaled by
    delay: float  # s, beyond the delay that it was designed for


class _Loop:
    """One period: sense, decide, and drive the model under the commands that have arrived."""

    def __init__(self, design: Regulator, is_real: bool) -> None:
        self._design, self._rolling = design, Rolling(design.robot)
        self._electronics = Electronics(design, is_real=is_real)
        self._substeps = round(design.settings.period / design.timestep)
        self._delay_steps = round(design.settings.delay / design.timestep)  # substeps
        self.sizes = law.memory_sizes(design) | SENSOR_MEMORY | DRIVE_MEMORY
        self.sizes |= {"state": 8, "sent": 2 * math.ceil(self._delay_steps / self._substeps)}

    def control(self, memory: Named) -> tuple[Named, Named]:
        qpos, qvel = self._rolling.in_full(memory["state"])
        period = self._design.settings.period
        readings, sensed = self._electronics.sense(memory, qpos, qvel, ca.SX.zeros(6), period)
        inputs = {name: ca.SX.zeros(size) for name, size in law.INPUT_SIZES.items()}
        outputs, decided = law.step(self._design, memory, inputs | readings)
        return outputs, sensed | decided

    def move(self, memory: Named, commands: Expr) -> Named:
        sent, dt = ca.vertcat(commands, memory["sent"]), self._design.timestep
        now = {name: memory[name] for name in (*DRIVE_MEMORY, "state")}
        motors, joints = Motors(self._design.robot), list(self._design.axle.joints)
        for substep in range(self._substeps):
            age = math.ceil((self._delay_steps - substep) / self._substeps)
            qvel = self._rolling.in_full(now["state"])[1]
            torques, changes = self._electronics.drive(now, sent[2 * age : 2 * age + 2], qvel, dt)
            shares = qvel[6:][joints] * ca.DM(motors.inverse_speed_limits[joints])
            least, most = torque_bounds(shares, ca.DM(motors.torque_limits[joints]), "fade")
            torques = ca.fmin(ca.fmax(torques, least), most)
            now |= changes | {"state": self._rolling.advanced(now["state"], torques, dt)}
        return now | {"sent": sent[: memory["sent"].numel(), 0]}

    def closed(self, memory: Named, _: Named) -> tuple[Named, Named]:
        outputs, changes = self.control(memory)
        return outputs, changes | self.move(memory, self._electronics.commands(outputs["motors"]))


def _open_loop(design: Regulator) -> tuple[Array, Array, Array]:
    """Return A, B and C of the loop at balance, cut open at the drive and steer commands."""
    loop, commands = _Loop(design, is_real=False), ca.SX.sym("commands", 2)
    memory = symbols(loop.sizes)
    outputs, changes = loop.control(memory)
    after = stack(memory | changes | loop.move(memory, ca.DM(TO_WHEELS) @ commands))
    both = ca.vertcat(stack(memory), commands)
    jacobian = ca.jacobian(ca.vertcat(after, outputs["commands"]), both)

    at_rest = {name: np.zeros(size) for name, size in loop.sizes.items()}
    for name in ("has_started", "has_sensed", "is_running"):
        at_rest[name][:] = 1
    at_rest["pitch"][:] = design.axle.balance_lean
    at_rest["encoders"] = design.axle.signs * design.robot.standing_joints[list(design.axle.joints)]
    point = np.concatenate([*at_rest.values(), (0, 0)])
    matrix = ca.Function("opened", [both], [jacobian])(point).full()
    return matrix[:-2, :-2], matrix[:-2, -2:], matrix[-2:, :-2]


def _loop_gains(A: Array, B: Array, C: Array, points: Array) -> Array:
    """Return each channel's -C (z - A)⁻¹ B at complex points z: (2, points)."""
    upper, basis = schur(A, output="complex")
    solved = np.repeat((basis.conj().T @ B)[:, :, None], len(points), axis=2)
    for row in reversed(range(len(A))):
        solved[row] += np.tensordot(upper[row, row + 1 :], solved[row + 1 :], 1)
        solved[row] /= points - upper[row, row]
    return -np.einsum("ci,icp->cp", C @ basis, solved)


def _at_zero_crossings(signal: Array, *values: Array) -> list[Array]:
    """Return the values at each place where a sampled signal crosses zero."""
    before = np.flatnonzero(signal[:-1] * signal[1:] < 0)
    share = signal[before] / (signal[before] - signal[before + 1])
    return [value[before] + share * (value[before + 1] - value[before]) for value in values]


def find_margins(design: Regulator) -> Margins:
    """Return the margins, from where the loop's frequency response could be moved onto -1."""
    (A, B, C), rate = _open_loop(design), design.settings.rate
    if not np.abs(np.linalg.eigvals(A + B @ C)).max() < math.exp(_GROWTH_TOLERANCE / rate):
        return Margins(False, (1.0, 1.0), 0.0)
    frequencies = np.geomspace(0.01 * design.pace, math.pi * rate, _FREQUENCIES)
    factors, delays = [0.0, _MAX_GAIN], [1.0]
    for response in _loop_gains(A, B, C, np.exp(1j * frequencies / rate)):
        crossings = np.append(
            _at_zero_crossings(response.imag, response.real)[0], response[-1].real
        )
        factors += (-1 / crossings[crossings < 0]).tolist()
        points, speeds = _at_zero_crossings(np.abs(response) - 1, response, frequencies)
        delays += (np.angle(-points) % (2 * math.pi) / speeds).tolist()
    gain = max(x for x in factors if x < 1), min(x for x in factors if x >= 1)
    simulated = round(design.settings.delay / design.timestep) * design.timestep
    return Margins(True, gain, max(float(min(delays)) + simulated - design.settings.delay, 0.0))


def find_largest_lean(design: Regulator) -> float:
    """Return the largest lean that the robot recovers from, to 1% of the cut-off, by bisection."""
    loop = _Loop(design, is_real=True)
    period = Stateful(loop.closed, loop.sizes, {})
    state, steps = period.memory["state"], round(_SETTLING / design.pace * design.settings.rate)

    def recovers(lean: float) -> bool:
        period.reset()
        state[1] = lean
        for _ in range(steps):
            period()
            if not period.memory["is_running"][0]:
                return False
        return bool(abs(state[1]) < 0.1 + lean / 4)

    low, high = 0.0, design.settings.cutoff_tilt
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (middle, high) if recovers(middle) else (low, middle)
    return low
