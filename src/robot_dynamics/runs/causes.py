"""Why a run went wrong, and what to try: from its trajectory, its world and its controller."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import Motors
from robot_dynamics.obstacles import distance, near
from robot_dynamics.orientation import quat_to_yaw, tilt_of
from robot_dynamics.robot import joint_labels, speed_factor, stature
from robot_dynamics.runs.data import RunData
from robot_dynamics.runs.margins import RETUNE

_AFTER_PUSH = 2.5  # s for which a push may be to blame
_FELT_PUSH = 0.15  # m/s of change in speed, for a robot of full size
_LAST, _SATURATED = 0.5, 0.25  # s before it went wrong, and the share of those at a limit
_BUMP, _STEEP = 0.04, 4.0  # of the robot's size, and degrees
_HEAVY, _SLIPPERY = 0.2, 0.4  # of the robot's mass, and a coefficient of friction
_FAILED_SOLVES = 0.1  # of all solves


@dataclass(frozen=True)
class Cause:
    """One reason, and what to try, as sentences. `place` is such as " at a step"."""

    why: str
    advice: str = ""
    place: str = ""


def faults_of_design(run: RunData) -> Iterator[Cause]:
    """Yield what makes a run a failure even if the robot stayed up."""
    if run.metrics.get("is_stable") is False:
        yield Cause("The loop is not stable.", RETUNE)


def causes(run: RunData, start: float, end: float) -> list[Cause]:
    """Return what may have kept a robot from its job between two times in s, likeliest first."""
    row = min(int(np.searchsorted(run.trajectory["time"], end)), len(run.trajectory["time"]) - 1)
    if edge := _edge(run, run.trajectory["qpos"][row]):
        return [edge]
    found = [
        *faults_of_design(run),
        *late_commands(run),
        *_pushes(run, start, end),
        *_surroundings(run, run.trajectory["qpos"][row]),
        *_conditions(run),
    ]
    notes = [Cause(note) for note in run.metrics.get("limitations", ())]
    # A controller that holds back explains a slow walk best, and a fall only if nothing else does.
    found = (found or notes) if run.fell else notes + found
    return [*found, *_doubts(run), *failed_solves(run), *_motors(run, row)]


def late_commands(run: RunData) -> Iterator[Cause]:
    """Yield a balancer's true delay, if it is past the margin of its design."""
    if not run.metrics.get("is_stable") or "true_delay" not in run.settings:
        return
    delay, designed = run.settings["true_delay"], run.settings["lqr"]["delay"]
    if delay > designed + (margin := run.metrics["delay_margin"]):
        yield Cause(
            f"The true delay of {1e3 * delay:.3g} ms is past the {1e3 * (designed + margin):.3g} "
            f"ms that the design bears: {1e3 * designed:.3g} ms, and a delay margin of "
            f"{1e3 * margin:.3g} ms.",
            f"Shorten the delay, or design for it with --delay {delay:g}.",
        )


def failed_solves(run: RunData) -> Iterator[Cause]:
    """Yield the MPC's failed solves, if they are more than a few."""
    failed, solves = run.metrics.get("failed_solves", 0), run.metrics.get("solves", 0)
    if failed > _FAILED_SOLVES * solves:
        yield Cause(
            f"{failed} of the MPC's solves failed, so the robot did not follow it.",
            "Ask for less, or relax any terms that you added.",
        )


def _doubts(run: RunData) -> Iterator[Cause]:
    for problem in run.robot.problems:
        first = re.split(r"(?<=\.) (?=[A-Z])", problem)[0]
        advice = "Settle what is in doubt in the robot's file: `robodyn inspect` says how."
        yield Cause(f"In doubt: {first}", advice)


def _reach(run: RunData) -> float:
    """Return how far from its base the robot may touch the ground, m."""
    places = [pose.position[:2] for pose in run.robot.body_poses(run.robot.standing_joints)]
    return float(np.linalg.norm(places, axis=1).max()) + 0.6 * stature(run.robot)


def _edge(run: RunData, qpos: Array) -> Cause | None:
    if not run.terrain or run.terrain.boxes is not None or run.settings.get("engine") != "mujoco":
        return None
    low, high = run.terrain.bounds
    if ((low + _reach(run) < qpos[:2]) & (qpos[:2] < high - _reach(run))).all():
        return None
    return Cause(
        f"It left the map, which spans x from {low[0]:z.3g} to {high[0]:z.3g} m"
        + f" and y from {low[1]:z.3g} to {high[1]:z.3g} m.",
        "Give it a larger terrain, or a shorter run.",
    )


def _pushes(run: RunData, start: float, end: float) -> Iterator[Cause]:
    felt = []
    for push in run.settings.get("pushes", ()):
        force, began = math.hypot(push["fx"], push["fy"]), push["time"]
        change = force * min(push["duration"], end - began) / run.robot.mass
        is_recent = began + push["duration"] + _AFTER_PUSH > start
        if is_recent and change > _FELT_PUSH * speed_factor(run.robot):
            felt.append((change, force, push["duration"], began))
    if felt:
        yield Cause(
            "A push of {1:.4g} N for {2:.3g} s came at {3:.3g} s: enough to change its speed by "
            "{0:.2g} m/s.".format(*max(felt)),
            "Try a weaker or shorter push.",
        )


def _surroundings(run: RunData, qpos: Array) -> Iterator[Cause]:
    reach, size = _reach(run), stature(run.robot)
    under = np.array([qpos[:3], qpos[:3] - (0, 0, 0.8 * run.robot.standing_height)])
    if any(distance(x, under).min() < reach for x in near(run.obstacles, under[:, :2], reach)):
        yield Cause("An obstacle was in its way.", "Steer it round.", " at an obstacle")
    if not run.terrain:
        return
    # The ground along two lines through the base, as rises over 6 cm.
    turns = np.exp(1j * (quat_to_yaw(qpos[3:7]) + np.array([[0], [np.pi / 2]])))
    points = complex(*qpos[:2]) + turns * np.arange(-reach, reach + 0.08, 0.02)
    heights = run.terrain.height(points.real, points.imag)
    rises = heights[:, 3:] - heights[:, :-3]
    usual = np.median(rises, axis=1, keepdims=True)
    bumps, slope = np.abs(rises - usual), math.degrees(math.atan(np.linalg.norm(usual) / 0.06))
    learn = "or train a policy for it: robodyn train ROBOT --terrain KIND."
    if bumps.max() > _BUMP * size:
        is_step = np.median(bumps, axis=1).max() < bumps.max() / 20 and bumps.max() > 0.06 * 0.4
        if is_step:
            mpc, why = run.settings.get("mpc"), f"The step is {bumps.max():.2g} m high"
            task = run.settings.get("policy", {}).get("task_settings", {})
            if (mpc or task).get("perceptive"):
                has_said = run.metrics.get("limitations") and not run.fell  # why it stopped
                parts = ("", "") if has_said else (f"{why}.", "Try easier ground.")
                yield Cause(*parts, " at a step")
                return
            advice = f"Try lower steps{', or --perceptive' * bool(mpc)}, {learn}"
            yield Cause(f"{why}, and the controller does not see it.", advice, " at a step")
            return
        why = f"The ground under it rises and falls by {np.ptp(heights):.2g} m."
        yield Cause(why, f"Try smoother ground or less speed, {learn}", " on uneven ground")
    elif slope > _STEEP:
        why = f"The ground there slopes by {slope:.0f} degrees."
        yield Cause(why, f"Try a gentler slope, {learn}", " on a slope")


def _conditions(run: RunData) -> Iterator[Cause]:
    if (payload := run.settings.get("payload", 0)) > _HEAVY * run.robot.mass:
        why = f"It carried {payload:.3g} kg, {payload / run.robot.mass:.0%} of its own mass."
        yield Cause(why, "Try a lighter payload.")
    if (friction := run.settings.get("friction", 1)) < _SLIPPERY:
        yield Cause(f"The ground's friction is only {friction:g}.", "Give it more grip.")
    lean = abs(tilt_of(run.trajectory["qpos"][0, 3:7]) - abs(run.metrics.get("balance_lean", 0)))
    if run.metrics.get("is_stable") and lean > (most := run.metrics["largest_lean"]):
        why = f"It started at a lean of {lean:.2f} rad, and recovers from {most:.2f}."
        yield Cause(why, "Start it more upright.")


def _motors(run: RunData, row: int) -> Iterator[Cause]:
    rows = slice(max(row - round(_LAST / run.settings["timestep"]), 0), row + 1)
    torques, speeds = run.trajectory["ctrl"][rows], run.trajectory["qvel"][rows, 6:]
    shares = Motors(run.robot).at_limit(torques, speeds).mean(axis=0)
    if count := int((shares > (_SATURATED / 2 if run.fell else _SATURATED)).sum()):
        worst = joint_labels(run.robot)[shares.argmax()]
        state = "were at their limits" if count > 1 else "was at its limit"
        seconds = len(torques) * run.settings["timestep"]
        yield Cause(
            f"{count} of its motors {state}, {worst} for {shares.max():.0%} of the last "
            f"{seconds:.2g} s.",
            "Ask for less, or check the limits in the robot's file.",
        )
