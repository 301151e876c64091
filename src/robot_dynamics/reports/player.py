"""A report's replay: a robot and its motion as data, for the small player in replay.js."""

import json
from importlib.resources import files
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from robot_dynamics._base.types import Array
from robot_dynamics.obstacles import Obstacles, half_extents, near
from robot_dynamics.reports.drawing import (
    FLAT_FACES,
    OBSTACLE_REACH,
    OBSTACLE_TONES,
    SEE_THROUGH,
    SHADOW,
    body_color,
    outline_shapes,
    picture_frame,
    view_of,
)
from robot_dynamics.reports.ground import BEHIND, LIGHT, REACH, SIDE_TONE, TONES, creases, square
from robot_dynamics.robot import Robot, Shape, spread_directions
from robot_dynamics.terrain import Terrain

LONGEST, RATE = 60.0, 40  # s at the end of a run that are shown; frames per second, at most
_DIRECTIONS = spread_directions(160)
_GRID_POINTS = 200  # along each side, at most
_MAX_OBSTACLES = 2000  # the nearest to the path


def script() -> str:
    """Return the player, which a page needs once, after its replays."""
    return f"<script>{files(__package__).joinpath('replay.js').read_text('utf-8')}</script>"


def replay(
    robot: Robot,
    times: Array,
    qpos: Array,
    terrain: Terrain | None = None,
    obstacles: Obstacles | None = None,
) -> str:
    """Return the HTML of a replay of the last minute of a motion."""
    wanted = np.arange(times[-1], max(times[0], times[-1] - LONGEST) - 1e-9, -1 / RATE)[::-1]
    rows = np.unique(np.minimum(times.searchsorted(wanted - 1e-9), len(times) - 1))
    poses, (size, middle) = np.nan_to_num(qpos[rows], posinf=0, neginf=0), picture_frame(robot)
    data = {
        "size": size,
        "middle": middle,
        "view": view_of(terrain),
        "standing": robot.standing_height,
        "joints": [
            [body.parent, _rounded(body.offset), _rounded(joint.axis), joint.kind == "slide"]
            for body, joint in zip(robot.bodies[1:], robot.joints, strict=True)
        ],
        "shapes": [
            [
                body,
                body_color(robot, body),
                is_hidden,
                _rounded(np.unique(shape.support(_DIRECTIONS).round(4), axis=0)),
            ]
            for body, shape, is_hidden in outline_shapes(robot, size)
        ],
        "times": _rounded(times[rows]),
        "qpos": _rounded(poses),
        "ground": _ground(terrain, poses[:, :2], size),
        "obstacles": _obstacles(obstacles, poses[:, :2], size) if obstacles else None,
    }
    return (
        '<div class="replay"><canvas></canvas><div><button>Pause</button>'
        '<input type="range" aria-label="Time" min="0" value="0"><output></output></div>'
        f'<script type="application/json">{json.dumps(data, separators=(",", ":"))}</script></div>'
    )


def _rounded(values: Array) -> Any:
    return np.round(values, 4).tolist()


def _obstacles(obstacles: Obstacles, path: Array, size: float) -> dict[str, Any]:
    """Return the obstacles near a path, each as its kind, its centre and its three half axes."""
    stops, reach = np.unique((path / size).round(), axis=0) * size, OBSTACLE_REACH * size
    round_parts = {
        "sphere": Shape("sphere", (1.0,)).support(spread_directions(400)),
        "cylinder": np.vstack(FLAT_FACES["cylinder"]),
    }
    return {
        "reach": reach,
        "tones": [to_hex(tone) for tone in OBSTACLE_TONES],
        "seeThrough": SEE_THROUGH,
        "round": {kind: _rounded(points) for kind, points in round_parts.items()},
        "faces": {kind: list(map(_rounded, faces)) for kind, faces in FLAT_FACES.items()},
        "placed": [
            [x.kind, _rounded(x.pose.position), _rounded((x.pose.rotation * half_extents(x)).T)]
            for x in near(obstacles, stops, reach + size)[:_MAX_OBSTACLES]
        ],
    }


def _ground(terrain: Terrain | None, path: Array, size: float) -> dict[str, Any]:
    """Return the ground around a path, as heights at the lines along which it bends."""
    reach = (REACH + BEHIND) * size
    low, high = path.min(axis=0) - reach, path.max(axis=0) + reach
    x, y = creases(terrain, low, high, _GRID_POINTS) if terrain else np.c_[low, high]
    return {
        "lines": [_rounded(x), _rounded(y)],
        "heights": _rounded(terrain.height(x[:, None], y) if terrain else np.zeros((2, 2))),
        "reach": REACH * size,
        "behind": BEHIND * size if terrain else 0,
        "square": square(size),
        "tones": _rounded(np.vstack([TONES, SIDE_TONE])),
        "light": _rounded(LIGHT),
        "shadow": SHADOW,
    }
