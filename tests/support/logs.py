"""Logs of a hanging robot that MuJoCo makes, and replays in MuJoCo, with none of the fit's code."""

from dataclasses import replace

import mujoco
import numpy as np

STEP = 0.0025


def hanging(robot, step=STEP):
    spec = mujoco.MjSpec.from_string(robot.to_mjcf(step))
    for part in [*spec.keys, *spec.sensors, spec.joints[0]]:
        spec.delete(part)
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    return spec.compile()


def replayed(robot, time, targets, kp, kd, start, delay=0.0, step=STEP):
    """Return the joints' positions at each time, as they follow targets that come `delay` late."""
    model = hanging(robot, step)
    data, times, path = mujoco.MjData(model), np.arange(time[0], time[-1] + step, step), []
    data.qpos = start
    for row in (time.searchsorted(times - delay + step / 2, "right") - 1).clip(0):
        path.append(data.qpos.copy())
        data.ctrl = kp * (targets[row] - data.qpos) - kd * data.qvel
        mujoco.mj_step(model, data)
    return np.transpose([np.interp(time, times, column) for column in np.transpose(path)])


def altered(robot, seed):
    """Return a robot whose joints' figures are drawn at random, in proportion to its gains."""
    random = np.random.default_rng(seed)
    shares = {"armature": 0.0015, "damping": 0.01, "friction": 0.015}
    return robot.with_joints(
        replace(x, **{k: share * x.kp * random.uniform(0.5, 1.5) for k, share in shares.items()})
        for x in robot.joints
    )


def chirp_log(robot, seconds=10, delay=0.015, strength=1.0, noise=0.001, top=5.0, step=STEP):
    """Return the columns of a CSV log at 200 Hz."""
    time, joints = np.arange(0, seconds, 0.005), len(robot.joints)
    phase = 2 * np.pi * (0.3 * time + (top - 0.3) * time**2 / (2 * seconds))
    waves = np.sin(phase[:, None] + np.arange(joints)) * np.minimum(time, 1)[:, None]
    targets = robot.standing_joints + 0.2 * waves
    kp, kd = (strength * robot.joint_values(name) for name in ("kp", "kd"))
    positions = replayed(robot, time, targets, kp, kd, targets[0], delay, step)
    positions += np.random.default_rng(0).normal(0, noise, positions.shape)
    columns = {"time": time}
    for kind, table in {"position": positions, "target": targets}.items():
        columns |= {f"{kind}.{x}": table[:, i] for i, x in enumerate(robot.joint_names)}
    return columns


def as_csv(columns):
    rows = (",".join(f"{x:.7g}" for x in row) for row in zip(*columns.values(), strict=True))
    return "\n".join([",".join(columns), *rows, ""])


def wrong_numbers(found, truth, delay, strength=1.0):
    """Return the numbers that are called determined and are 10% off, or should be their priors."""
    joints, wrong = {joint.name: joint for joint in truth.joints}, []
    for x in found.numbers:
        shared = {"delay": delay, "strength": strength}
        real = shared[x.name] if x.name in shared else getattr(joints[x.joint], x.name)
        is_off = x.status == "determined" and abs(x.value - real) > 0.1 * real
        wrong += [(x, real)] * (is_off or (x.status == "undetermined" and x.value != x.prior))
    return wrong
