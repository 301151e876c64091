"""Where the feet landed on uneven ground, and what the height map showed there."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import LOADED
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.reports.axes import legend, panels
from robot_dynamics.reports.drawing import LEG_COLORS
from robot_dynamics.reports.recording import Recording
from robot_dynamics.robot import lowest_points

_LAST, _LONGEST, _MOST_STEPS = 30.0, 7.0, 400  # s and m that are shown, and footholds
_SETTLED = 0.06  # s that a foot is down, for which that counts as a step


def footholds(run: Recording) -> Figure | None:
    """Return the ground from above and from the side, along the last of the robot's way."""
    terrain, robot, time = run.terrain, run.robot, run.trajectory["time"]
    if not (terrain and "foot_forces" in run.trajectory):
        return None
    skip = max(round(_SETTLED / 3 / run.settings.get("timestep", 1)), 1)
    rows = slice(time.searchsorted(time[-1] - _LAST), None, skip)
    qpos, forces = (np.array(run.trajectory[name][rows]) for name in ("qpos", "foot_forces"))
    is_near = np.abs(qpos[:, :2] - qpos[-1, :2]).max(axis=1) < _LONGEST
    down = forces[..., 2] > LOADED * robot.weight
    row, leg = np.nonzero(~down[:-3] & down[1:-2] & down[2:-1] & down[3:] & is_near[3:, None])
    row, leg = row[-_MOST_STEPS:] + 2, leg[-_MOST_STEPS:]
    places = np.reshape([_feet(run, qpos[i])[k] for i, k in zip(row, leg, strict=True)], (-1, 3))

    way, margin = qpos[is_near, :3], 1.5 * robot.leg_length
    x, y = np.linspace(way[:, :2].min(axis=0) - margin, way[:, :2].max(axis=0) + margin, 400).T
    figure, (above, side) = panels(2, 4.2, "x (m)")
    extent = x[0], x[-1], y[0], y[-1]
    heights = terrain.height(x, y[:, None])
    shades = {"cmap": "gray", "vmin": heights.min() - np.ptp(heights) - 0.01}
    above.imshow(heights, origin="lower", extent=extent, aspect="auto", **shades)
    order = way[:, 0].argsort()
    under = terrain.height(x, np.interp(x, way[order, 0], way[order, 1]))
    side.fill_between(x, under.min() - 0.05, under, color="#e2e2de", lw=0)
    if "map_ahead" in run.trajectory:
        seen = np.array(run.trajectory["map_ahead"][rows])[is_near][::10].reshape(-1, 3)
        side.plot(seen[:, 0], seen[:, 2], ".", ms=1.5, color="#555", label="height map")
    for panel, axis, label in ((above, 1, "y (m)"), (side, 2, "z (m)")):
        panel.plot(way[:, 0], way[:, axis], "k", lw=0.8, label="base")
        for foot, color in zip(range(len(robot.feet)), cycle(LEG_COLORS)):
            panel.plot(*places[leg == foot][:, [0, axis]].T, "o", ms=2.5, color=color)
        panel.set(ylabel=label, xlim=extent[:2])
    legend(side)
    return figure


def _feet(run: Recording, qpos: Array) -> Array:
    """Return each foot's lowest point in the world."""
    rotation = quat_to_rotmat(qpos[3:7])
    in_base = lowest_points(run.robot, run.robot.body_poses(qpos[7:]), rotation[2])
    return qpos[:3] + in_base @ rotation.T
