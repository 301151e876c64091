"""Whether a robot did what it was asked, from its trajectory alone.

A run records its controller's target at each step. A velocity counts as followed if its mean over
the second half of the time for which it was asked is near enough, and the robot did not end stuck.
A goal counts as reached if the run ends near it, and a hand's target if the hand ends on it.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from robot_dynamics._base.blocks import blocks
from robot_dynamics._base.types import Array
from robot_dynamics.hardware import BaseController, Goal, Velocity
from robot_dynamics.orientation import heading_velocity, quat_to_yaw, wrap_to_pi
from robot_dynamics.robot import Robot, arms_of, speed_factor, world_poses

_SHARE = 0.25  # of a command, by which the mean velocity may miss it
_SPEED, _TURN = 0.1, 0.15  # m/s and rad/s that are allowed however small the command is
_HELD = 3.0  # s for which a velocity must be asked, to be judged by itself
_STUCK_SHARE, _STUCK_TIME = 0.2, 1.5  # of the command, and s
_NEAR_GOAL, _NEAR_HEADING = (0.05, 0.2), 0.25  # m, for a near goal and a far one; rad
_NEAR_HAND, _HAND_HELD = 0.05, 0.5  # of a leg's length, throughout the last so many s
_SAMPLE = 0.02  # s
_NOTED_AFTER, _MOST_NOTES = 0.5, 3  # s for which a target is held before its limitation is kept


class TargetLog:
    """What a run records of its controller's targets, and of why it said it cannot follow them."""

    def __init__(self) -> None:
        self._target: object = None
        self._signals: dict[str, Any] = {}
        self._due, self._notes = math.inf, deque[str](maxlen=_MOST_NOTES)

    def signals(self, controller: BaseController, time: float) -> dict[str, Any]:
        """Return the target as columns of one row."""
        target = controller.target
        if not isinstance(target, Velocity | Goal):
            return {}
        if target is not self._target and target != self._target:
            self._target, self._due = target, time + _NOTED_AFTER
            if isinstance(target, Velocity):
                self._signals = {"target_velocity": (target.vx, target.vy, target.yaw_rate)}
            else:
                heading = {} if target.yaw is None else {"target_yaw": target.yaw}
                self._signals = {"target_position": (target.x, target.y), **heading}
        if time >= self._due:
            self._due = math.inf
            self._note(controller)
        return self._signals

    def metrics(self, controller: BaseController) -> dict[str, Any]:
        """Return the last few `limitations`, if there were any."""
        self._note(controller)
        return {"limitations": list(self._notes)} if self._notes else {}

    def _note(self, controller: BaseController) -> None:
        if (note := controller.limitation()) and note not in self._notes:
            self._notes.append(note)


@dataclass(frozen=True)
class Following:
    """How a target was followed. `text` goes on from the robot's name."""

    is_followed: bool
    text: str
    start: float = 0.0  # s from which it fell short
    end: float = 0.0  # s up to which it did
    is_stuck: bool = False
    is_hurried: bool = False  # it may only have lacked time
    advice: str = ""


def goal_distance(trajectory: Mapping[str, Array]) -> float | None:
    """Return how far the robot ended from its last target, m, if that was a goal."""
    row = _last_asked(trajectory)
    if row is None or not _is_asked(trajectory, "target_position", row):
        return None
    return math.dist(trajectory["target_position"][row], trajectory["qpos"][row, :2])


def following(robot: Robot, trajectory: Mapping[str, Array], timestep: float) -> Following | None:
    """Return the first target that was missed, or else the last one; None if there was none."""
    if (last := _last_asked(trajectory)) is None:
        return None
    found = []
    if "target_velocity" in trajectory:
        found += _Motion(trajectory, timestep, speed_factor(robot)).judged()
    if (distance := goal_distance(trajectory)) is not None:
        found = [x for x in found if not (x.is_followed or x.is_hurried)]
        found.append(_goal(trajectory, last, distance, timestep))
    if "target_hand" in trajectory:  # with no other target, the robot may walk to reach it
        is_free = distance is None and not np.any(trajectory["target_velocity"][last])
        found = [*([] if is_free else found), _hand(robot, trajectory, last, timestep)]
    return next((x for x in found if not x.is_followed), found[-1] if found else None)


def _is_asked(trajectory: Mapping[str, Array], name: str, row: int) -> bool:
    return name in trajectory and bool(np.isfinite(trajectory[name][row]).all())


def _last_asked(trajectory: Mapping[str, Array]) -> int | None:
    columns = [trajectory[x] for x in ("target_velocity", "target_position") if x in trajectory]
    rows = (np.flatnonzero(np.hstack([np.isfinite(x[:, 0]) for x in blocks(c)])) for c in columns)
    return max((int(x[-1]) for x in rows if x.size), default=None)


def _goal(rows: Mapping[str, Array], last: int, distance: float, timestep: float) -> Following:
    goal, end = rows["target_position"][last], float(rows["time"][last])
    skip = max(round(_SAMPLE / timestep), 1)
    goals, path = (
        np.vstack([x[:, :2] for x in blocks(rows[name][: last + 1], skip=skip)])
        for name in ("target_position", "qpos")
    )
    first = min(np.flatnonzero((goals != goal).any(axis=1)).max(initial=-1) + 1, len(path) - 1)
    away, place = np.linalg.norm(path[first:] - goal, axis=1), "({:z.3g}, {:z.3g})".format(*goal)
    if distance > np.clip(away[0] / 2, *_NEAR_GOAL):
        since = float(rows["time"][skip * (first + np.argmax(away < away.min() + _NEAR_GOAL[0]))])
        is_stuck = end - since > _STUCK_TIME
        text = f"did not reach the goal at {place}: it ended {distance:.2f} m away"
        text += f", stuck from {since:.1f} s" if is_stuck else f", after {end + timestep:.4g} s"
        return Following(False, text, since if is_stuck else end, end, is_stuck, not is_stuck)
    if _is_asked(rows, "target_yaw", last):
        error = abs(wrap_to_pi(rows["target_yaw"][last] - quat_to_yaw(rows["qpos"][last, 3:7])))
        if error > _NEAR_HEADING:
            text = f"reached the goal at {place}, but faced {error:.2f} rad from its heading"
            return Following(False, text, end, end, is_hurried=True)
    return Following(True, f"reached the goal at {place}, to within {distance:.3f} m")


def _hand(robot: Robot, rows: Mapping[str, Array], last: int, timestep: float) -> Following:
    point, end = rows["target_hand"][last], float(rows["time"][last])
    rows_back, arms = round(_HAND_HELD / timestep), arms_of(robot)

    def distance(row: int) -> float:
        poses = world_poses(robot, rows["qpos"][max(row, 0)])
        return min((math.dist(arm.hand_at(poses), point) for arm in arms), default=math.inf)

    away = np.array([distance(last - rows_back * k // 25) for k in range(26)])
    place, near = "({:z.3g}, {:z.3g}, {:z.3g})".format(*point), _NEAR_HAND * robot.leg_length
    if away.max() <= near:
        return Following(True, f"held its hand at {place}, to within {away.max():.3f} m")
    is_nearing = distance(last - 3 * rows_back) > away[0] + near
    text = f"did not hold its hand at {place}: it ended up to {away.max():.2f} m away"
    advice = "" if is_nearing else "Give a point within its reach, or a gait that travels."
    return Following(False, text, end, end, is_hurried=is_nearing, advice=advice)


class _Motion:
    """A run's velocity (vx, vy, yaw rate) and its command, as means over short samples."""

    def __init__(self, rows: Mapping[str, Array], timestep: float, pace: float) -> None:
        skip = max(round(_SAMPLE / timestep), 1)
        pairs = zip(blocks(rows["qpos"]), blocks(rows["qvel"]), strict=True)
        velocity = np.vstack([heading_velocity(*pair) for pair in pairs])
        starts = np.arange(0, len(velocity), skip)
        counts = np.diff(starts, append=len(velocity))[:, None]
        self.velocity = np.add.reduceat(velocity, starts) / counts
        self.asked = np.vstack([*blocks(rows["target_velocity"], skip=skip)])
        self.time = np.hstack([*blocks(rows["time"], skip=skip)])
        self.period, self.least = skip * timestep, np.array([_SPEED * pace, _SPEED * pace, _TURN])

    def judged(self) -> list[Following]:
        """Judge each command that was held. If none was, judge the run second by second."""
        spans, first = [], 0
        for index in range(1, len(self.asked) + 1):
            if index == len(self.asked) or self._differs(first, index):
                spans += [(first, index)] * bool(np.isfinite(self.asked[first, 0]))
                first = index
        held = [(a, b) for a, b in spans if (b - a) * self.period >= _HELD]
        if held or len(spans) < 2:
            return [self._held(*span) for span in held or spans]
        rows, size = np.flatnonzero(np.isfinite(self.asked[:, 0])), round(1 / self.period)
        seconds = [rows[a:b] for a, b in pairwise([*range(0, len(rows), size), len(rows)])]
        missed = [x[0] for x in seconds if self._missed(x).any()]
        if len(missed) <= len(seconds) / 2:
            return [Following(True, "followed a changing command")]
        text = f"missed a changing command in {len(missed)} of {len(seconds)} seconds"
        start, end = self.time[[missed[0], rows[-1]]].tolist()
        return [Following(False, text, start, end, is_hurried=True)]

    def _differs(self, first: int, index: int) -> bool:
        pairs = zip(self.asked[first].tolist(), self.asked[index].tolist(), self.least, strict=True)
        return not all(abs(a - b) <= least / 2 for a, b, least in pairs)

    def _missed(self, rows: Any) -> Array:
        """Return which of the three parts of the command the mean over some samples misses."""
        asked = self.asked[rows].mean(axis=0)
        size = np.array([*[math.hypot(*asked[:2])] * 2, abs(asked[2])])
        allowed = np.maximum(_SHARE * size, self.least)
        # Standing still must not pass for a slow walk.
        is_main = (np.abs(asked) >= size / 2) & (size > self.least / 5)
        allowed = np.where(is_main, np.minimum(allowed, 0.6 * np.abs(asked)), allowed)
        return np.abs(self.velocity[rows].mean(axis=0) - asked) > allowed

    def _held(self, first: int, stop: int) -> Following:
        half, end = slice((first + stop) // 2, stop), float(self.time[stop - 1])
        asked, missed = self.asked[half].mean(axis=0), self._missed(half)
        is_asked = np.abs(asked) > 0
        if (direction := asked / self.least).any():
            # From here on, it made less than half the headway that was asked of it.
            headway = (self.velocity[first:stop] / self.least) @ direction / (direction @ direction)
            since = int(np.argmax(np.r_[0, np.cumsum(headway - 0.5)[:-1]]))
            is_long = (stop - first - since) * self.period >= _STUCK_TIME
            is_clear = missed.any() or np.linalg.norm(direction) > 2
            if is_long and is_clear and abs(headway[since:].mean()) < _STUCK_SHARE:
                speeds = _compared(self.velocity[first + since : stop].mean(0), asked, is_asked)
                start = float(self.time[first + since])
                text = f"was stuck{{at}} from {start:.1f} s, at {speeds}"
                return Following(False, text, start, end, is_stuck=True)
        speeds = _compared(self.velocity[half].mean(axis=0), asked, is_asked | missed)
        if not missed.any():
            return Following(True, f"followed its command, at {speeds}" if speeds else "stood")
        text = "did not follow its command" if is_asked.any() else "did not stand still"
        start = float(self.time[half.start])
        text += f": from {start:.3g} s it averaged {speeds}"
        return Following(False, text, start, end, is_hurried=(stop - first) * self.period < _HELD)


def _compared(velocity: Array, asked: Array, shown: Array) -> str:
    parts = zip(velocity, asked, ("m/s", "m/s to the left", "rad/s"), shown, strict=True)
    return " and ".join(f"{x:z.2f} of {wanted:z.3g} {unit}" for x, wanted, unit, on in parts if on)
