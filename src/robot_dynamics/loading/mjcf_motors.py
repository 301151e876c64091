"""The most torque that an MJCF model's actuators deliver, found by asking MuJoCo for it."""

from typing import Any

import mujoco
import numpy as np

from robot_dynamics._base.types import Array

# These two differ only for ball and free joints.
_JOINT_DRIVES = int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
_FULL = 1e8  # a command past any limit
_SETTLING = 200  # steps in which a winding's current rises


def actuators_of(model: Any, joint: int) -> Any:
    """Return the indices of the actuators that drive a joint directly."""
    on_joints = np.isin(model.actuator_trntype, _JOINT_DRIVES)
    return np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == joint))


def stall_torques(model: Any) -> Array:
    """Return each joint's stall torque, N·m. It is infinite where nothing limits or drives it."""
    model.actuator_delay[:] = 0
    full, half = (np.array([_forces(model, x), _forces(model, -x)]) for x in (_FULL, _FULL / 2))
    forces = np.where(np.isclose(full, half), full, np.copysign(np.inf, full))
    torques = np.zeros(model.njnt)
    for joint in range(model.njnt):
        outputs = model.actuator_outadr[actuators_of(model, joint)]
        gears = np.abs(model.actuator_gear[outputs, 0])
        total = sum(
            _both_ways(forces[:, x]) * gear for x, gear in zip(outputs, gears, strict=True) if gear
        )
        own = _both_ways(model.jnt_actfrcrange[joint]) if model.jnt_actfrclimited[joint] else np.inf
        torques[joint] = min(total or np.inf, own)
    return torques


def _both_ways(ends: Array) -> float:
    """Return the one limit that serves both directions: the weaker, unless that is none."""
    weaker = min(-ends.min(), ends.max())
    return float(weaker if weaker > 0 else np.abs(ends).max())


def _forces(model: Any, command: float) -> Array:
    """Return each actuator's force at rest, once it has settled under a command."""
    data, kinds = mujoco.MjData(model), mujoco.mjtDyn
    data.ctrl[:] = command
    for index in np.flatnonzero(model.actuator_actnum):
        state, control = model.actuator_actadr[index], model.actuator_ctrladr[index]
        if (kind := kinds(model.actuator_dyntype[index])) == kinds.mjDYN_INTEGRATOR:
            data.act[state] = command
        elif kind in (kinds.mjDYN_FILTER, kinds.mjDYN_FILTEREXACT):
            is_limited = model.actuator_ctrllimited[control]
            data.act[state] = (
                np.clip(command, *model.actuator_ctrlrange[control]) if is_limited else command
            )
        if model.actuator_actlimited[index]:
            data.act[state] = np.clip(data.act[state], *model.actuator_actrange[index])
    # A position servo pushes harder the farther it is from its target.
    is_servo = model.actuator_biastype == int(mujoco.mjtBias.mjBIAS_AFFINE)
    data.actuator_length[model.actuator_outadr[is_servo]] = -command
    windings = np.flatnonzero(model.actuator_dyntype == int(kinds.mjDYN_DCMOTOR))
    states = [
        model.actuator_actadr[i] + k for i in windings for k in range(model.actuator_actnum[i])
    ]
    for _ in range(_SETTLING if states else 1):
        mujoco.mj_fwdActuation(model, data)
        data.act[states] += model.opt.timestep * data.act_dot[states]
    return np.array(data.actuator_force)
