"""What touched the floor in a run, worked out again by MuJoCo from the recorded states alone."""

from dataclasses import dataclass

import mujoco
import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import LOADED
from robot_dynamics.runs import Run

_SHORTEST_SWING = 0.05  # s


@dataclass(frozen=True, eq=False)
class Footwork:
    """The feet's contacts, by row of the trajectory and by leg."""

    touching: Array  # (n, 4) whether the foot is on the floor
    slip: Array  # (n, 4) m/s of its contact points along the floor; NaN unless it is loaded
    clearance: Array  # (n, 4) m, of the lower leg's lowest point
    strays: list[str]  # bodies that touched the floor elsewhere than at a foot or lower shank

    def swing_peaks(self, leg: int, first: int, timestep: float) -> list[float]:
        """Return the height of each swing that a leg begins and ends from a row on, m."""
        edges = np.diff(self.touching[first:, leg].astype(int))
        lift_offs, touchdowns = np.flatnonzero(edges < 0) + first, np.flatnonzero(edges > 0) + first
        ends = touchdowns[touchdowns > lift_offs[0]] if len(lift_offs) else []
        return [
            float(self.clearance[start : end + 1, leg].max())
            for start, end in zip(lift_offs, ends, strict=False)
            if (end - start) * timestep >= _SHORTEST_SWING - 1e-9
        ]

    def of_leg(self, leg: int, first: int, timestep: float) -> dict[str, float | None]:
        """Return a foot's median lift in m, slip in m/s and share of time down, from a row on."""
        peaks, slips = self.swing_peaks(leg, first, timestep), self.slip[first:, leg]
        return {
            "lift": float(np.median(peaks)) if peaks else None,
            "slip": float(np.nanmean(slips)) if np.isfinite(slips).any() else None,
            "duty": float(self.touching[first:, leg].mean()),
        }


def footwork(run: Run) -> Footwork:
    """Return the contacts of a quadruped's run on a flat floor."""
    robot, rows = run.robot, run.trajectory
    model = mujoco.MjModel.from_xml_string(run.mjcf)
    data, count = mujoco.MjData(model), len(rows["time"])
    ends = [leg.bodies[-1] + 1 for leg in robot.legs]  # MuJoCo's body 0 is the world
    origins, rotations = np.zeros((count, 4, 3)), np.zeros((count, 4, 9))
    twists, contacts, wrench = np.zeros((count, 4, 6)), [], np.zeros(6)
    for row in range(count):
        data.qpos, data.qvel, data.ctrl = rows["qpos"][row], rows["qvel"][row], rows["ctrl"][row]
        mujoco.mj_forward(model, data)
        origins[row], rotations[row] = data.xpos[ends], data.xmat[ends]
        twists[row] = data.cvel[ends]  # angular, then linear at the robot's centre of mass
        bodies = model.geom_bodyid[data.contact.geom].max(axis=1, initial=0)
        for index, point in enumerate(data.contact.pos):
            mujoco.mj_contactForce(model, data, index, wrench)
            contacts.append((row, bodies[index], wrench[0], *point, *data.subtree_com[1]))

    table = np.reshape(contacts, (-1, 9))
    at, body, force, point, com = (
        table[:, 0].astype(int),
        table[:, 1],
        table[:, 2],
        table[:, 3:6],
        table[:, 6:],
    )
    matrices = rotations.reshape(count, 4, 3, 3)
    touching, slip, clearance = (np.zeros((count, 4)) for _ in range(3))
    is_foot = np.zeros(len(table), bool)
    for index, leg in enumerate(robot.legs):
        origin, matrix, twist = origins[:, index], matrices[:, index], twists[at, index]
        to_sole = point - (origin + matrix @ leg.contact.center)[at]
        to_knee = point - origin[at]
        mine = (body == ends[index]) & (np.sum(to_sole**2, axis=1) < np.sum(to_knee**2, axis=1))
        is_foot |= mine
        speed = np.linalg.norm((twist[:, 3:] + np.cross(twist[:, :3], point - com))[:, :2], axis=1)
        load = np.bincount(at[mine], force[mine], count)
        sliding = np.bincount(at[mine], (force * speed)[mine], count) / np.maximum(load, 1e-12)
        touching[at[mine], index] = 1
        slip[:, index] = np.where(load > LOADED * robot.weight, sliding, np.nan)
        down = -matrix[:, 2]
        shapes = robot.bodies[leg.bodies[-1]].shapes
        depth = np.max([np.sum(shape.support(down) * down, axis=1) for shape in shapes], axis=0)
        clearance[:, index] = origin[:, 2] - depth
    strays = [robot.bodies[int(index) - 1].name for index in np.unique(body[~is_foot])]
    return Footwork(touching, slip, clearance, strays)
