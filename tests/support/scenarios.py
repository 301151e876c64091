"""Closed-loop checks of the MPC on ANYmal C in MuJoCo.

Each takes a function that runs the robot, asserts its pass mark, and returns what it measured.
Motion is judged from the recorded qpos alone. The tests run them with `short=True`.
"""

import numpy as np

from robot_dynamics import Goal, Mpc, MujocoPlant, Push, Velocity, run
from robot_dynamics.orientation import quat_to_rotmat, quat_to_yaw, unwrap_angles


def walker(robot, mpc, wbc):
    """Return a function that runs the robot, and checks that it stayed up without help."""

    def walk(seconds, target=None, gait="trot", pushes=(), method="qp", **changes):
        settings = mpc.updated(changes), wbc.updated({"method": method})
        controller = Mpc(robot, *settings, gait=gait, target=target)
        result = run(controller, MujocoPlant(controller.robot, pushes=pushes), seconds=seconds)
        qpos = result.trajectory["qpos"]
        assert not result.fell, f"fell after {result.metrics['seconds']:.2f} s"
        assert quat_to_rotmat(qpos[:, 3:7])[:, 2, 2].min() > np.cos(0.5), "tilted"
        assert np.abs(qpos[:, 2] / qpos[0, 2] - 1).max() < 0.2, "sagged or jumped"
        assert result.metrics["failed_solves"] == result.metrics["wbc_fallbacks"] == 0
        return qpos

    return walk


def trot(walk, short=False, **changes):
    seconds, lead_in = (4, 1.5) if short else (60, 0)
    qpos = walk(seconds, Velocity(0.5), **changes)
    speed = (qpos[-1, 0] - qpos[int(len(qpos) * lead_in / seconds), 0]) / (seconds - lead_in)
    assert abs(speed - 0.5) < 0.1, speed
    return f"{speed:.3f} m/s over {seconds} s, asked 0.5"


def stand(walk, short=False, **changes):
    seconds = 3 if short else 60
    position = walk(seconds, gait="stance", **changes)[:, :3]
    drift = np.linalg.norm(position - position[0], axis=1).max()
    assert drift < 0.01, drift
    return f"{1e3 * drift:.1f} mm of drift in {seconds} s"


def cover(walk, short=False, *, gait):
    seconds, mark = (3, 0.8) if short else (10, 2)
    distance = walk(seconds, Velocity(0.5), gait)[-1, 0]
    assert distance > mark, distance
    return f"{distance:.2f} m in {seconds} s"


def turn(walk, short=False, *, rate):
    seconds, turns = (5.5, 0.6) if short else (15, 2)
    yaw = unwrap_angles(quat_to_yaw(walk(seconds, Velocity(yaw_rate=rate))[:, 3:7]))[-1]
    assert yaw * np.sign(rate) > turns * 2 * np.pi, yaw
    return f"{yaw / 2 / np.pi:.2f} turns in {seconds} s"


def reach_goal_behind(walk, short=False):
    seconds, goal = (4.5, (-0.8, 0.2)) if short else (10, (-2, 0.5))
    miss = np.linalg.norm(walk(seconds, Goal(*goal))[-1, :2] - goal)
    assert miss < 0.1, miss
    return f"{1e3 * miss:.1f} mm from {goal}"


def survive_push(walk, short=False):
    """Push from each side, at moments spread over the trot's cycle."""
    moments = [1.5] if short else 2 + np.linspace(0, 0.7, 7, endpoint=False)
    slides = [
        np.abs(walk(time + 2, Velocity(0.5), pushes=[Push(time, 0, force, 0.1)])[:, 1]).max()
        for time in moments
        for force in (260, -260)
    ]
    assert min(slides) > 0.02, "the push did nothing"
    return f"{len(slides)} pushes of 260 N for 0.1 s, moved aside by up to {max(slides):.2f} m"


GAITS = ("standing_trot", "flying_trot", "static_walk", "dynamic_walk")
VARIANTS = {
    "qp": {},
    "rnea": {"method": "rnea"},
    "pyramid": {"friction": {"shape": "pyramid"}},
    "softplus": {"friction": {"penalty": "softplus"}},
}
# By name: a check, and its keyword arguments.
SCENARIOS = {
    **{
        f"{f.__name__} {name}": (f, given)
        for name, given in VARIANTS.items()
        for f in (trot, stand)
    },
    "trot jacobian": (trot, {"method": "jacobian"}),
    **{gait: (cover, {"gait": gait}) for gait in GAITS},
    "turn left": (turn, {"rate": 1.0}),
    "turn right": (turn, {"rate": -1.0}),
    "goal behind": (reach_goal_behind, {}),
    "push": (survive_push, {}),
}
