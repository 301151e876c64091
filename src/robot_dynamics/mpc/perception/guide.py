"""From height maps to the steps and the reference of each solve."""

import math
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import Goal, HeightMap, Measurement, Velocity
from robot_dynamics.mpc.perception.footholds import Footholds, half_sizes
from robot_dynamics.mpc.perception.layers import Layers, on_the_map
from robot_dynamics.mpc.perception.passage import obstruction
from robot_dynamics.mpc.perception.trunk import Trunk
from robot_dynamics.mpc.problem.gait import ModeSchedule
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.model import CentroidalModel
from robot_dynamics.mpc.problem.plan import Reference
from robot_dynamics.mpc.problem.settings import MpcSettings
from robot_dynamics.mpc.problem.steps import Step
from robot_dynamics.orientation import quat_to_yaw

_TYING = 0.3  # the share of the map's error under the feet that each new map takes out
_SURE = 2  # maps in a row that must show the way barred, or clear again
_STANDOFF = 0.5  # leg lengths before what bars the way, beside the way that it takes to stop


class TerrainGuide:
    """Keeps the latest map, and the footholds chosen on it.

    `layers` is None while it is blind. `barred` says what is in its way, if that has stopped it.
    """

    _steps: Array
    _reference: tuple[Array, Array]

    def __init__(self, model: CentroidalModel, settings: MpcSettings) -> None:
        self._settings, self._robot, self._foot = settings, model.robot, half_sizes(model)
        self._feet = on_the_map(model.foot_positions(np.r_[np.zeros(12), model.default_joints]))
        self._trunk, self._footholds = Trunk(model, settings), Footholds(model, settings)
        self.reset()

    def reset(self) -> None:
        """Forget the map and the footholds."""
        self.layers: Layers | None = None
        self.barred: str | None = None
        self.blind_solves = self._doubts = 0
        self._seen: HeightMap | None = None
        self._error: float | None = None
        self._made_for: tuple[Any, ...] = ()
        self._footholds.reset()

    def see(self, now: Measurement, soles: Array, down: Array, target: Velocity | Goal) -> None:
        """Take in the measurement's map, if it is new. `soles` (legs, 3) last stood there."""
        seen, stale = now.readings and now.readings.height_map, self._settings.steps.stale
        if seen and seen is not self._seen:
            self._seen, age = seen, now.time - seen.time
            if abs(age) <= stale:
                base = now.qpos[:3] - age * now.qvel[:3]
                yaw = float(quat_to_yaw(now.qpos[3:7])) - age * now.qvel[5]
                self.layers = layers = Layers(seen, base, yaw, self._foot, self._robot.leg_length)
                self._tie(layers, soles[down > 0])
                self._look_ahead(layers, complex(*base[:2]), target)
        if not self._seen or abs(now.time - self._seen.time) > stale:
            self.layers = None
            self.blind_solves += 1

    def _tie(self, layers: Layers, soles: Array) -> None:
        """Raise or lower a map, so that it meets those feet that stand on its flat ground."""
        cells = layers.cell(on_the_map(soles))
        errors = (soles[:, 2] - layers.height[cells] - layers.lift)[layers.fits[cells]]
        if errors.size:
            before = errors.mean() if self._error is None else self._error
            self._error = float(before + _TYING * (errors.mean() - before))
        layers.lift += self._error or 0.0

    def _look_ahead(self, layers: Layers, base: complex, target: Velocity | Goal) -> None:
        settings, leg, found = self._settings, self._robot.leg_length, None
        if isinstance(target, Goal):
            way, speed = complex(target.x, target.y) - base, settings.travel_speed
            left = abs(way)
        else:
            way = complex(target.vx, target.vy) * layers.heading
            speed, left = abs(way), math.inf
        if way:
            way, limits = (
                way / abs(way),
                (settings.steps.longest * leg, settings.steps.highest * leg),
            )
            places = self._feet * (layers.heading / way)
            near = speed**2 / (2 * settings.acceleration) + _STANDOFF * leg * (
                2 if self.barred else 1
            )
            for aside in (places.imag.min(), places.imag.max()):
                foot = base + way * complex(places.real.max(), aside)
                bar = obstruction(layers, foot, way, limits, leg)
                found = bar.why if bar and bar.distance < min(near, left) else found
        self._doubts = self._doubts + 1 if bool(found) != bool(self.barred) else 0
        if self._doubts >= _SURE:
            self.barred, self._doubts = found, 0

    def lead(
        self,
        time: float,
        state: Array,
        soles: Array,
        schedule: ModeSchedule,
        reference: Reference,
        ground: Ground,
    ) -> Array:
        """Fit the reference to the map in place, and return the steps as `Plan.steps` has them.

        With no map, all feet step on the plane of `ground`.
        """
        phase, layers = schedule.phase_at(time), self.layers
        if layers and self._made_for == (layers, schedule, phase):  # both hold until the next map
            reference.times[:], reference.states[:] = self._reference
            return self._steps
        self._made_for = layers, schedule, phase
        self._steps = steps = np.empty((len(schedule.modes), len(Step._fields), len(soles)))
        level = Step(*ground[:3], 0, self._settings.swing.height, 0, 0, 0, 1, 0, 0, 0)
        steps[:] = np.array(level)[:, None]
        if not layers:
            steps[phase, Step._fields.index("start")] = soles[:, 2] - ground.under(soles.T)
            self._footholds.reset()
            return steps
        self._trunk.follow_floor(reference.states, layers)
        self._footholds.fill(steps, layers, time, state, soles, schedule, reference)
        if not self._robot.is_statically_stable:
            phases = [schedule.phase_at(knot + 0.05) for knot in reference.times.tolist()]
            self._trunk.stay_in_reach(reference.states, steps[phases, :3])
        self._reference = reference.times.copy(), reference.states.copy()
        return steps
