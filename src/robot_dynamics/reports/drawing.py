"""Pictures of a robot, drawn with no display and no OpenGL."""

import io
import warnings
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.obstacles import Obstacles, half_extents, near
from robot_dynamics.orientation import quat_to_yaw, zyx_to_rotmat
from robot_dynamics.reports.ground import tiles
from robot_dynamics.robot import (
    OBSTACLE_COLOR,
    UP,
    Robot,
    Shape,
    outermost_points,
    rod,
    unit,
    world_poses,
)
from robot_dynamics.terrain import Terrain

LEG_COLORS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)  # in the order of legs
_BODY_COLOR, SHADOW = "#b8bec6", "#bdbdba"
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False) + 0.01
_RIM = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_SQUARE = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
# The corners of an obstacle's flat faces, if it were 2 m wide each way.
FLAT_FACES: dict[str, list[Array]] = {
    "box": [np.insert(_SQUARE, axis, side, axis=1) for axis in range(3) for side in (-1, 1)],
    "cylinder": [np.insert(_RIM, 2, side, axis=1) for side in (-1, 1)],
    "sphere": [],
}
OBSTACLE_TONES = OBSTACLE_COLOR, (0.88, 0.76, 0.64)  # of its sides, and of its top
OBSTACLE_REACH = 4.0  # picture sizes from the base, within which obstacles are drawn
SEE_THROUGH = 0.45  # the opacity of an obstacle that is nearer to the camera than the robot


def view_of(terrain: Terrain | None) -> tuple[float, float]:
    """Return a camera's yaw and pitch, rad: from the right and ahead; or behind, to face steps."""
    return (1.25, 0.3) if terrain else (1.95, 0.25)


def png(figure: Figure) -> bytes:
    """Return a figure as a PNG file."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        figure.savefig(buffer, format="png", dpi=150, metadata={"Software": None})
    return buffer.getvalue()


def pixels(canvas: FigureCanvasAgg) -> NDArray[np.uint8]:
    """Draw a canvas, and return its picture (height, width, 3)."""
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3].copy()  # type: ignore[no-untyped-call]


def frame(
    robot: Robot,
    qpos: Array,
    terrain: Terrain | None,
    obstacles: Obstacles | None,
    arrow: ArrayLike,
) -> NDArray[np.uint8]:
    """Return a picture (height, width, 3). `arrow` is a direction over the base: forward, left."""
    figure = Figure(figsize=(4, 3.2), dpi=100)
    axes, canvas = figure.add_axes((0, 0, 1, 1)), FigureCanvasAgg(figure)
    screen = draw_robot(axes, robot, qpos, terrain=terrain, obstacles=obstacles)
    if np.any(arrow):
        way = zyx_to_rotmat([quat_to_yaw(qpos[3:7]), 0, 0])[:, :2] @ unit(np.asarray(arrow, float))
        tail = qpos[:3] + np.array([0, 0, 0.45 * robot.standing_height])
        head = tail + 0.8 * robot.standing_height * way
        axes.annotate("", screen @ head, screen @ tail, arrowprops={"arrowstyle": "->", "lw": 2})
    return pixels(canvas)


def draw_robot(
    axes: Axes,
    robot: Robot,
    qpos: Array,
    view: tuple[float, float] | None = None,
    terrain: Terrain | None = None,
    widen: float = 1.0,
    obstacles: Obstacles | None = None,
    only_shadow: bool = False,
) -> Array:
    """Draw the collision shapes on the ground, from a camera that follows the base.

    `view` is the camera's yaw from the robot's heading, and its pitch. Returns the (2, 3) map from
    the world to the picture.
    """
    poses, view = world_poses(robot, qpos), view or view_of(terrain)
    forward, left, up = zyx_to_rotmat([quat_to_yaw(qpos[3:7]) + view[0], view[1], 0]).T
    screen, (size, middle) = np.array([-left, up]), picture_frame(robot)

    pieces: list[tuple[float, Array, tuple[float, ...]]] = []
    shadows = [np.zeros((len(_RIM[::2]), 3))]  # an empty one, for a robot with no shapes
    for body, shape, is_hidden in outline_shapes(robot, size):
        placed = shape.placed(poses[body])
        shadows.append(placed.support(_RIM[::2] @ np.eye(2, 3)))
        if not only_shadow:
            outline = placed.support(_RIM @ screen)
            depth = float(outline.mean(axis=0) @ forward) + 9 * size * is_hidden
            pieces.append((depth, outline @ screen.T, to_rgb(body_color(robot, body))))
    for shape in near(obstacles, qpos[None, :2], OBSTACLE_REACH * size):
        # Sorted by its farthest point, an obstacle never hides a foot that stands on it.
        depth = float(shape.support(forward) @ forward)
        opacity = SEE_THROUGH if depth < qpos[:3] @ forward else 1.0
        for outline, tone in _obstacle_outlines(shape, screen, forward):
            pieces.append((depth, outline @ screen.T, (*tone, opacity)))
    pieces.sort(key=lambda piece: -piece[0])
    corners, tones = tiles(qpos, size, terrain, forward)
    axes.add_collection(PolyCollection(corners @ screen.T, color=tones, lw=0.4))
    shade = np.array(shadows)
    middles = shade.mean(axis=1, keepdims=True)  # each lies level, so none smears over a step
    shade[..., 2] = terrain.height(middles[..., 0], middles[..., 1]) if terrain else 0
    axes.add_collection(PolyCollection(shade @ screen.T, color=SHADOW, lw=0, zorder=2))
    outlines, fills = [piece[1] for piece in pieces], [piece[2] for piece in pieces]
    axes.add_collection(
        PolyCollection(outlines, facecolors=fills, edgecolors="#333", lw=0.4, zorder=3)
    )
    level = terrain.height(*(qpos[:2] + size / 2 * _RIM).T).mean() if terrain else 0
    # The camera rides on the ground, unless the robot flies, climbs or falls out of the picture.
    own = qpos[2] - robot.standing_height
    level = np.clip(
        level, own - 0.1 * size, own + (robot.standing_height if qpos[2] > level else 0)
    )
    x, y = screen @ (*qpos[:2], middle + level)
    size *= 1.25 if terrain else 1  # to show the ground ahead
    axes.set(
        xlim=(x - widen * size, x + widen * size),
        ylim=(y - 0.8 * size, y + 0.8 * size),
        aspect="equal",
    )
    axes.set_axis_off()
    return screen


def _obstacle_outlines(
    shape: Shape, screen: Array, forward: Array
) -> Iterator[tuple[Array, tuple[float, ...]]]:
    """Yield the outlines (n, 3) and colours of what the camera sees of it, in painting order."""
    if shape.kind != "box":
        yield shape.support(_RIM @ screen), OBSTACLE_TONES[0]
    for face in FLAT_FACES[shape.kind]:
        normal = shape.pose.rotation @ face.mean(axis=0)
        if normal @ forward < 0:
            yield shape.pose.apply(face * half_extents(shape)), OBSTACLE_TONES[int(normal[2] > 0.7)]


def body_color(robot: Robot, body: int) -> str:
    """Return the colour of a body: its leg's or wheel's, or else grey."""
    groups = [leg.bodies for leg in robot.legs] or [(wheel,) for wheel in robot.wheels]
    return next(
        (LEG_COLORS[i % len(LEG_COLORS)] for i, group in enumerate(groups) if body in group),
        _BODY_COLOR,
    )


@lru_cache(maxsize=4)
def picture_frame(robot: Robot) -> tuple[float, float]:
    """Return the half width of a picture of the standing robot, and its middle's height, m."""
    points = outermost_points(robot, np.vstack([np.eye(3), -np.eye(3)]))
    points[:, 2] += robot.standing_height
    middle = max(0.6 * robot.standing_height, 0.48 * float(points[:, 2].max()))
    return 1.2 * float(np.abs((points - middle * UP) * (1, 1, 1.25)).max()) or 1.0, middle


def outline_shapes(robot: Robot, size: float) -> Iterator[tuple[int, Shape, bool]]:
    """Yield each body's shapes, and a thin bone to each joint and foot that it carries.

    Each comes with whether it goes behind all else, as the bones of a body with shapes do.
    """
    ends: list[tuple[int, Array]] = [(body.parent, body.offset) for body in robot.bodies[1:]]
    for body, end in [*ends, *((leg.contact.body, leg.contact.center) for leg in robot.legs)]:
        yield body, rod(0.012 * size, np.zeros(3), end), bool(robot.bodies[body].shapes)
    for index, link in enumerate(robot.bodies):
        yield from ((index, shape, False) for shape in link.shapes)
