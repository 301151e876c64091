"""A picture of a standing robot, with its anatomy drawn in."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robot_dynamics._base.types import Array
from robot_dynamics.reports.drawing import draw_robot, png, view_of
from robot_dynamics.robot import UP, Robot, center_of_mass, world_poses

_VIEWS = {
    "Standing": view_of(None),
    "From the right: forward is to the right": (np.pi / 2, 0.0),
    "From the front": (np.pi, 0.0),
    "From above: forward is up": (0.0, np.pi / 2),
}
_MARKERS = {
    "hip": "o",
    "knee": "s",
    "ankle": "D",
    "wheel": "h",
    "spine": "^",
    "arm": "v",
    "other": "P",
}
_CONTACT = "#d7191c"


def portrait(robot: Robot) -> bytes:
    """Return a PNG from four sides, with the joints' roles, the contacts and the centre of mass."""
    figure, poses = Figure(figsize=(14, 3.9)), world_poses(robot, robot.standing_qpos)
    figure.subplots_adjust(0, 0.1, 1, 0.92, 0.02)
    joints = np.reshape([pose.position for pose in poses[1:]], (-1, 3))
    roles = np.array([joint.role for joint in robot.joints])
    contacts = {
        leg.name: poses[leg.contact.body].apply(leg.contact.points) - leg.contact.radius * UP
        for leg in robot.legs
    }
    styles: dict[str, dict[str, Any]] = {
        role: {"marker": marker, "ms": 4, "mfc": "white", "mec": "black", "mew": 0.7, "ls": ""}
        for role, marker in _MARKERS.items()
        if role in roles
    }
    marks = {role: joints[roles == role] for role in styles}
    styles["centre of mass"] = {"marker": "+", "ms": 11, "color": "black", "ls": ""}
    marks["centre of mass"] = center_of_mass(robot, poses)[None]
    touching: dict[str, Any] = {"marker": ".", "ms": 5, "color": _CONTACT, "lw": 1.2}

    for axes, (title, view) in zip(figure.subplots(1, 4), _VIEWS.items(), strict=True):
        screen = draw_robot(axes, robot, robot.standing_qpos, view)
        axes.set_title(title, fontsize=10)
        for name, points in marks.items():
            axes.plot(*screen @ points.T, zorder=5, **styles[name])
        for name, points in contacts.items():
            axes.plot(*screen @ np.vstack([points, points[0]]).T, zorder=6, **touching)
            if view[1]:
                place = screen @ points.mean(axis=0)
                axes.annotate(name, place, (7, -11), textcoords="offset points", zorder=6)
        if view[0] == np.pi:
            _draw_mirror(axes, robot, joints @ screen.T)

    if robot.legs:
        styles[" or ".join(dict.fromkeys(x.contact.kind for x in robot.legs)) + " contact"] = (
            touching
        )
    if robot.mirror:
        styles["mirror partners"] = {"color": "black", "ls": ":", "lw": 0.6}
    handles = [Line2D([], [], label=name, **style) for name, style in styles.items()]
    figure.legend(handles=handles, loc="lower center", ncols=len(handles), frameon=False)
    return png(figure)


def _draw_mirror(axes: Any, robot: Robot, places: Array) -> None:
    for joint, partner in enumerate(robot.mirror.partners if robot.mirror else ()):
        if joint < partner:
            axes.plot(*places[[joint, partner]].T, "k:", lw=0.6, zorder=4)
