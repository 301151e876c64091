"""One step of a balancer's controller, from raw sensors to motors. It is traced, and run as is in
Python, in the batch and in C.
"""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.balancer.estimator import advanced, estimate, estimator_memory, sparse
from robot_dynamics.balancer.model import mass_matrix
from robot_dynamics.balancer.regulator import TO_WHEELS, Regulator
from robot_dynamics.balancer.stateful import Named, clip, stack
from robot_dynamics.robot import DcMotor, StepperMotor

INPUT_SIZES = {
    "gyro": 3,
    "accelerometer": 3,
    "wheel_travel": 2,
    "battery": 1,
    "speed": 1,
    "turn": 1,
    "trim": 1,
}
RESTART_TILT = 0.05  # rad from balance, within which a stopped controller starts again
SPEED_SHARE = 0.7  # of the top speed; the rest is kept for balancing
MAX_SPEED, MAX_TURN = 20.0, 20.0  # m/s and rad/s

_SANE = 1e5
_TIPPING_SHARE = 0.4  # of the sideways acceleration that would lift a wheel or slide
_LEAN_SHARE = 0.6  # of the usable lean: the most that is spent on speed and position
DEAD_BAND_RAMP = 0.05  # of the dead band, over which its compensation sets in
_MAX_LAG = 2  # tolerances: the most by which position and heading fall behind


def memory_sizes(design: Regulator) -> dict[str, int]:
    """Return the size of each thing that a step remembers. All start at zero."""
    names = "is_running", "speed_reference", "acceleration_reference", "turn_reference"
    return estimator_memory(design) | dict.fromkeys(names, 1) | {"errors": 2, "integrals": 2}


def step(design: Regulator, memory: Named, inputs: Named) -> tuple[Named, Named]:
    """Return the outputs, and the new memory. `commands` is drive and steer; `motors` what to send.

    A step whose inputs are not all finite sends nothing, and changes nothing.
    """
    is_sane = ca.norm_1(stack(inputs)) < _SANE
    moved, now = estimate(design, memory, inputs, memory["is_running"])
    lean = now["pitch"] - design.axle.balance_lean - inputs["trim"]
    is_fresh = ca.logic_or(memory["is_running"], 1 - memory["has_started"])
    is_running = ca.fabs(lean) < ca.if_else(is_fresh, design.settings.cutoff_tilt, RESTART_TILT)

    battery = _battery(design, inputs["battery"])
    control = _references(design, memory, inputs)
    commands, changes = _regulate(design, memory | now | control, lean, moved, battery)
    commands *= is_running
    now |= {name: value * is_running for name, value in (control | changes).items()}
    now |= {"is_running": is_running, "commands": ca.vertcat(commands, memory["commands"])[:-2]}

    sent = {"commands": commands, "motors": _signals(design, ca.DM(TO_WHEELS) @ commands, battery)}
    outputs = {name: ca.if_else(is_sane, value, 0) for name, value in sent.items()}
    return outputs, {name: ca.if_else(is_sane, value, memory[name]) for name, value in now.items()}


def _battery(design: Regulator, measured: Expr) -> Expr:
    """Return the supply's volts: as stated, unless a reading says more than the dead band."""
    if not isinstance(motor := design.motor, DcMotor):
        return None
    return ca.if_else(measured > motor.dead_band + 0.1 * motor.battery, measured, motor.battery)


def reachable(design: Regulator, speed: Expr, turn: Expr) -> tuple[Expr, Expr]:
    """Return the nearest speed and yaw rate that leave enough for balancing, and do not tip it."""
    p, top = design.parameters, min(SPEED_SHARE * design.top_speed, MAX_SPEED)
    turn = clip(turn, min(top / p.track, MAX_TURN))
    speed = clip(speed, top - ca.fabs(turn) * p.track / 2)
    grip = min(p.track / 2 / (p.wheel_radius + p.com_distance), design.settings.friction)
    return speed, clip(turn, _TIPPING_SHARE * p.gravity * grip / ca.fmax(ca.fabs(speed), 1e-3))


def _references(design: Regulator, memory: Named, inputs: Named) -> Named:
    """Move the references towards what is asked, as smoothly as the body can follow."""
    period, pace = design.settings.period, design.pace
    speed, turn = reachable(design, inputs["speed"], inputs["turn"])
    wanted = clip(0.5 * pace * (speed - memory["speed_reference"]), design.settings.acceleration)
    acceleration = memory["acceleration_reference"]
    acceleration += min(2 * pace * period, 1) * (wanted - acceleration)
    turning = clip(pace * (turn - memory["turn_reference"]), _turning_acceleration(design))
    return {
        "acceleration_reference": acceleration,
        "speed_reference": memory["speed_reference"] + period * acceleration,
        "turn_reference": memory["turn_reference"] + period * turning,
    }


def _turning_acceleration(design: Regulator) -> float:
    p = design.parameters
    return 0.2 * design.usable_torque * p.track / p.wheel_radius / mass_matrix(p, 0.0)[3]


def _regulate(
    design: Regulator, now: Named, lean: Expr, moved: Named, battery: Expr
) -> tuple[Expr, Named]:
    """Return the drive and steer commands, and the new errors and their integrals."""
    period, t = design.settings.period, design.settings.tolerances
    rates = ca.vertcat(now["speed_reference"], now["turn_reference"])
    slack = _MAX_LAG * ca.DM([t.position, t.heading])
    errors = clip(now["errors"] + stack(moved) - period * rates, slack)
    speeds = now["speed"], now["pitch_rate"], now["yaw_rate"]
    state = ca.vertcat(errors[0], lean, errors[1], *speeds, now["integrals"])
    state = advanced(design, state, now, 0.0, None)

    acceleration, ahead = now["acceleration_reference"], design.settings.delay + design.motor.lag
    lean_reference = design.lean_per_acceleration * acceleration
    offsets = state - ca.vertcat(
        ahead * rates[0], lean_reference, ahead * rates[1], rates[0], 0, rates[1], 0, 0
    )
    terms = -sparse(design.gain) * ca.repmat(offsets.T, 2)
    # Speed and position ask for a lean. Limit it to a lean that the robot can recover from.
    tracking = ca.sum2(terms[0, [0, 3, 6]])
    allowed = clip(tracking, _LEAN_SHARE * design.usable_lean * abs(design.gain[0, 1]))
    drive = allowed + terms[0, 1] + terms[0, 4] + design.torque_per_acceleration * acceleration
    wanted = ca.vertcat(drive, ca.sum2(terms[1, :]))

    torques = _balance_first(wanted, design.usable_torque)
    needed = (torques - sparse(design.torque_of_state) @ state) / ca.DM(design.torque_of_command)
    needed -= now["load"]
    commands = _balance_first(needed, _command_limit(design, battery))
    is_free = (torques == wanted) * (commands == needed) * ca.vertcat(allowed == tracking, 1)
    integrals = clip(now["integrals"] + period * errors * is_free, 3 * slack * t.integral_time)
    return commands, {"errors": errors, "integrals": integrals}


def _balance_first(pair: Expr, limit: Expr) -> Expr:
    drive = clip(pair[0], limit)
    return ca.vertcat(drive, clip(pair[1], limit - ca.fabs(drive)))


def _command_limit(design: Regulator, battery: Expr) -> Expr:
    motor, limit = design.motor, design.command_limit
    return ca.fmin(battery - motor.dead_band, limit) if isinstance(motor, DcMotor) else limit


def _signals(design: Regulator, wheels: Expr, battery: Expr) -> Expr:
    """Return what the drivers take: torques in N·m, duty cycles, or steps a second."""
    if isinstance(motor := design.motor, StepperMotor):
        return wheels * motor.steps_per_radian
    if isinstance(motor, DcMotor):
        return clip((wheels + clip(wheels / DEAD_BAND_RAMP, motor.dead_band)) / battery, 1)
    return clip(wheels, design.command_limit)
