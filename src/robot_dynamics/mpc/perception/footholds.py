"""Choosing where feet land. Points on the map are complex numbers, x + iy.

A foothold is near the place under the hip at mid-stance, away from edges, close to the last choice,
and with room for the shin. It is fixed at lift-off. A biped's is past its capture point, and within
a step of its other foot. Far from any edge, a foot lands where the plan wants, as on flat ground.
"""

import cmath
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.mpc.perception.layers import Layers, on_the_map
from robot_dynamics.mpc.perception.swings import shape_swings
from robot_dynamics.mpc.problem.gait import ModeSchedule
from robot_dynamics.mpc.problem.model import YAW, CentroidalModel
from robot_dynamics.mpc.problem.plan import Reference
from robot_dynamics.mpc.problem.settings import MpcSettings
from robot_dynamics.mpc.problem.steps import Step

# In leg lengths: how far from its usual place a foot may land, ahead and aside; the room that it
# would like; and by how much a biped's foot should lead its capture point.
_AHEAD, _ASIDE, _WANTED_ROOM, _LEAD = 0.45, 0.2, 0.13, 0.1
# What counts against a cell, beside its squared distance from the usual place: being aside, being
# far from the last choice, lacking room, and having ground in the way of the shin.
_SIDEWAYS, _CHANGE, _CRAMPED, _SHIN = 2.0, 0.6, 6.0, 10.0
# Two points of a shin, as shares of the way to its knee: along the ground late in stance, and up.
_SHIN_OUT, _SHIN_UP = (0.35, 0.6), (0.2, 0.4)
# And for a biped, a step whose length and rise add up to more than so many leg lengths.
_STRETCHED, _LONGEST_STEP = 20.0, 0.6
_FOLLOWING = 0.8  # of the trunk's distance from its reference, by which the feet move with it
_COMMITTED = 0.015  # s after lift-off, from which a swing is left as it is
_X = Step._fields.index("x")


def half_sizes(model: CentroidalModel) -> Array:
    """Return half the length and half the width (2,) of the largest foot, m."""
    return np.max([np.abs(x.corners).max(axis=0) + x.leg.contact.radius for x in model.feet], 0)


class Footholds:
    """Chooses a foothold for each swing within the horizon, and remembers them."""

    def __init__(self, model: CentroidalModel, settings: MpcSettings) -> None:
        robot, self._settings, self._foot = model.robot, settings, half_sizes(model)
        self._leg, self._balances = robot.leg_length, not robot.is_statically_stable
        self._feet = model.foot_positions(np.r_[np.zeros(12), model.default_joints])
        poses = robot.body_poses(robot.standing_joints)
        knees = [poses[(leg.knee or leg.hip) + 1].position for leg in robot.legs] - self._feet
        self._shins = np.outer(_SHIN_OUT, on_the_map(knees)), np.outer(_SHIN_UP, knees[:, 2])
        self._falling_time = model.falling_time
        self.reset()

    def reset(self) -> None:
        """Forget the choices."""
        self._chosen: dict[tuple[int, float], Array] = {}  # steps, by foot and time of lift-off

    def fill(
        self,
        steps: Array,
        layers: Layers,
        time: float,
        state: Array,
        soles: Array,
        schedule: ModeSchedule,
        reference: Reference,
    ) -> None:
        """Write each foot's step in each phase. `soles` (legs, 3) are where the feet last stood."""
        slopes = layers.slope(places := on_the_map(soles))
        steps[:, :3] = soles[:, 2] - (slopes.conjugate() * places).real, slopes.real, slopes.imag
        first, last = (schedule.phase_at(time + k * self._settings.horizon) for k in (0, 1.2))
        swings: dict[tuple[int, float], tuple[int, float]] = {}  # their first phase, and landing
        for phase, rows in enumerate(schedule.footfalls[first : last + 1].tolist(), first):
            for foot, (is_down, lift_off, duration) in enumerate(zip(*rows, strict=True)):
                if not is_down and math.isfinite(duration):
                    swings.setdefault((foot, lift_off), (phase, lift_off + duration))
        if not swings:
            return
        feet, lift_offs = map(np.array, zip(*swings, strict=True))
        phases, landings = map(np.array, zip(*swings.values(), strict=True))
        usual, headings = self._usual(feet, landings, state, schedule, reference)
        if self._balances and lift_offs[0] <= time:
            usual[0] = self._catching(usual[0], state, places[1 - feet[0]], landings[0] - time)
        before = [self._chosen.get(key) for key in swings]
        pairs = zip(usual, before, strict=True)
        chosen = np.array([own if x is None else complex(*x[_X : _X + 2]) for own, x in pairs])
        is_fixed = (lift_offs <= time - _COMMITTED) & [x is not None for x in before]
        others = np.r_[places[1 - feet[0]], chosen[:-1]] if self._balances else None
        best = self._best(layers, feet, usual, headings, chosen, others)
        ends = np.where(is_fixed, chosen, best)

        starts, lows, heights = np.empty_like(ends), np.empty(len(ends)), soles[:, 2].copy()
        highs = layers.height[layers.cell(ends)] + layers.lift
        for i, foot in enumerate(feet):
            starts[i], lows[i] = places[foot], heights[foot]
            places[foot], heights[foot] = ends[i], highs[i]
        sizes = self._settings.swing.height, self._foot[0], self._leg
        rows = np.array(shape_swings(layers, starts, lows, ends, *sizes), float).T
        for i in np.flatnonzero(is_fixed).tolist():
            rows[i] = before[i]
        self._chosen = dict(zip(swings, rows, strict=True))
        for foot, phase, row in zip(feet, phases, rows, strict=True):
            steps[phase:, :, foot] = row

    def _usual(
        self,
        feet: NDArray[Any],
        landings: Array,
        state: Array,
        schedule: ModeSchedule,
        reference: Reference,
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the places under some feet's hips in the middle of their stances, and headings."""
        lift_offs = schedule.footfalls[:, 1, feet]
        again = np.where(lift_offs > landings - 1e-6, lift_offs, np.inf).min(axis=0)
        middles = (landings + np.minimum(again, landings + self._settings.horizon)) / 2
        poses, beyond = reference.at(middles), np.maximum(middles - reference.times[-1], 0)
        base = on_the_map(poses[:, 6:8]) + beyond * on_the_map(poses)
        base += _FOLLOWING * on_the_map(state[6:8] - reference.states[0, 6:8])
        offsets = self._feet[feet, 0] * np.cos(poses[:, YAW + 1]) + 1j * self._feet[feet, 1]
        headings = np.exp(1j * poses[:, YAW])
        return base + headings * offsets, headings

    def _catching(self, usual: complex, state: Array, standing: complex, left: float) -> complex:
        """Return a biped's usual foothold, or one past where its capture point is in `left` s."""
        heading, press = cmath.exp(1j * state[YAW]), self._foot[0] / 2
        capture = (complex(*(state[6:8] + self._falling_time * state[:2])) - standing) / heading
        ahead = capture.real + self._feet[:, 0].mean() - press
        least = press + ahead * math.exp(left / self._falling_time) + _LEAD * self._leg
        return complex(usual + heading * max(least - ((usual - standing) / heading).real, 0))

    def _best(
        self,
        layers: Layers,
        feet: NDArray[Any],
        usual: NDArray[Any],
        headings: NDArray[Any],
        chosen: NDArray[Any],
        others: NDArray[Any] | None,
    ) -> NDArray[Any]:
        """Return the best place near each usual one. A biped's other foot is then at `others`."""
        leg, spacing = self._leg, layers.spacing
        x, y = (round(reach * leg / spacing) for reach in (_AHEAD, _ASIDE))
        offsets = spacing * (np.arange(-x, x + 1)[:, None] + 1j * np.arange(-y, y + 1)).ravel()
        points = usual[:, None] + offsets * layers.heading
        cells, change = layers.cell(points), points - chosen[:, None]
        room, height = layers.room[cells], layers.height[cells]
        costs = offsets.real**2 + _SIDEWAYS * offsets.imag**2 + 1e3 * (room == 0)
        costs += _CHANGE * (change.real**2 + change.imag**2)
        costs += _CRAMPED * np.maximum(_WANTED_ROOM * leg - room, 0) ** 2
        if others is not None:
            stride = abs(((points - others[:, None]) / layers.heading).real)
            stride += abs(height - layers.height[layers.cell(others)][:, None])
            costs += _STRETCHED * np.maximum(stride - _LONGEST_STEP * leg, 0) ** 2
        for out, up in zip(*self._shins, strict=True):
            under = layers.height[layers.cell(points + (out[feet] * headings)[:, None])]
            costs += _SHIN * np.clip(under - height - up[feet, None], 0, 0.05 * leg) ** 2
        return points[np.arange(len(points)), costs.argmin(axis=1)]
