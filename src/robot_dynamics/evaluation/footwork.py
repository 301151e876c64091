"""What touched the floor in a run, worked out again by MuJoCo from the recorded states alone."""

from dataclasses import dataclass

import mujoco
import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import LOADED
from robot_dynamics.robot import Leg, Robot, Shape, reaches
from robot_dynamics.runs import Run

_SHORTEST_SWING = 0.05  # s


@dataclass(frozen=True, eq=False)
class Footwork:
    """The feet's contacts, by row of the trajectory and by leg."""

    touching: Array  # (n, legs) whether the foot is on the floor
    slip: Array  # (n, legs) m/s of its contact points along the floor; NaN unless it is loaded
    clearance: Array  # (n, legs) m, of the lower leg's lowest point
    strays: list[str]  # bodies that touched the floor elsewhere than at a foot or lower shank

    def _swings(self, leg: int, first: int, timestep: float) -> list[tuple[int, int]]:
        """Return the first and last row of each swing that a leg begins and ends from a row on."""
        edges = np.diff(self.touching[first:, leg].astype(int))
        lift_offs, touchdowns = np.flatnonzero(edges < 0) + first, np.flatnonzero(edges > 0) + first
        ends = touchdowns[touchdowns > lift_offs[0]] if len(lift_offs) else []
        pairs = zip(lift_offs, ends, strict=False)
        return [(int(a), int(b)) for a, b in pairs if (b - a) * timestep >= _SHORTEST_SWING - 1e-9]

    def swing_peaks(self, leg: int, first: int, timestep: float) -> list[float]:
        """Return the height of each swing that a leg begins and ends from a row on, m."""
        swings = self._swings(leg, first, timestep)
        return [float(self.clearance[start : end + 1, leg].max()) for start, end in swings]

    def of_leg(self, leg: int, first: int, timestep: float) -> dict[str, float | None]:
        """Return a foot's median lift in m, slip in m/s and share of time down, from a row on."""
        peaks, slips = self.swing_peaks(leg, first, timestep), self.slip[first:, leg]
        return {
            "lift": float(np.median(peaks)) if peaks else None,
            "slip": float(np.nanmean(slips)) if np.isfinite(slips).any() else None,
            "duty": float(self.touching[first:, leg].mean()),
        }

    def cycle_rows(self, first: int, timestep: float) -> int | None:
        """Return the median number of rows between the first leg's steps, or None if it stands."""
        starts = [start for start, _ in self._swings(0, first, timestep)]
        return round(float(np.median(np.diff(starts)))) if len(starts) > 2 else None


def footwork(run: Run) -> Footwork:
    """Return the contacts of a run. Wheels with no legs count as feet."""
    robot, rows = run.robot, run.trajectory
    model = mujoco.MjModel.from_xml_string(run.mjcf)
    data, count = mujoco.MjData(model), len(rows["time"])
    origins, rotations = np.zeros((count, model.nbody, 3)), np.zeros((count, model.nbody, 9))
    twists, contacts, wrench = np.zeros((count, model.nbody, 6)), [], np.zeros(6)
    for row in range(count):
        data.qpos, data.qvel, data.ctrl = rows["qpos"][row], rows["qvel"][row], rows["ctrl"][row]
        mujoco.mj_forward(model, data)
        origins[row], rotations[row] = data.xpos, data.xmat
        twists[row] = data.cvel  # angular, then linear at the robot's centre of mass
        com, pairs = data.subtree_com[1].tolist(), model.geom_bodyid[data.contact.geom].tolist()
        for index, (pair, point) in enumerate(zip(pairs, data.contact.pos.tolist(), strict=True)):
            if not min(pair):  # MuJoCo's body 0 is the world
                mujoco.mj_contactForce(model, data, index, wrench)
                contacts.append((row, max(pair), wrench[0], *point, *com))

    table = np.reshape(contacts, (-1, 9))
    (at, body), force = table[:, :2].astype(int).T, table[:, 2]
    point, com, twist = table[:, 3:6], table[:, 6:], twists[at, body]
    speed = np.linalg.norm((twist[:, 3:] + np.cross(twist[:, :3], point - com))[:, :2], axis=1)
    matrices, ends = rotations.reshape(count, -1, 3, 3), robot.legs or robot.wheels
    touching, slip, clearance = (np.zeros((count, len(ends))) for _ in range(3))
    is_foot = np.zeros(len(table), bool)
    for index, leg in enumerate(ends):
        parts = 1 + np.array(_foot_bodies(robot, leg) if isinstance(leg, Leg) else [leg])
        mine = np.isin(body, parts)
        if isinstance(leg, Leg) and leg.knee is not None:
            # Of the shank, only the half that is nearer to the foot counts.
            end = leg.contact.body + 1
            sole = (origins[:, end] + matrices[:, end] @ leg.contact.center)[at]
            to_sole, to_knee = (
                np.sum((point - x) ** 2, axis=1) for x in (sole, origins[at, leg.knee + 2])
            )
            mine &= (body != leg.knee + 2) | (to_sole < to_knee)
        is_foot |= mine
        load = np.bincount(at[mine], force[mine], count)
        sliding = np.bincount(at[mine], (force * speed)[mine], count) / np.maximum(load, 1e-12)
        touching[at[mine], index] = 1
        slip[:, index] = np.where(load > LOADED * robot.weight, sliding, np.nan)
        clearance[:, index] = np.min(
            [
                _over_ground(run, origins[:, part], matrices[:, part], shape)
                for part in parts
                for shape in robot.bodies[part - 1].shapes
            ],
            axis=0,
        )
    strays = [robot.bodies[index - 1].name for index in np.unique(body[~is_foot])]
    return Footwork(touching, slip, clearance, strays)


def _over_ground(run: Run, origins: Array, rotations: Array, shape: Shape) -> Array:
    """Return how far a shape is above the ground under its centre, at each pose of its body, m."""
    lowest: Array = origins[:, 2] - reaches(shape, -rotations[:, 2])
    if not run.terrain:
        return lowest
    x, y, _ = (origins + rotations @ shape.pose.position).T
    return lowest - run.terrain.height(x, y)


def _foot_bodies(robot: Robot, leg: Leg) -> list[int]:
    """Return a leg's shank and all that is beyond it."""
    joint = leg.joints[-1] if leg.knee is None else leg.knee
    return [i for i in range(len(robot.bodies)) if joint in robot.supporting_joints(i)]
