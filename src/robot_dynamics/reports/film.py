"""A run as a GIF or an MP4."""

import io
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from robot_dynamics.errors import ConfigError, needing_extra
from robot_dynamics.orientation import quat_to_yaw
from robot_dynamics.reports.drawing import (
    OBSTACLE_TONES,
    SEE_THROUGH,
    VIEW,
    body_color,
    draw_robot,
    pixels,
)
from robot_dynamics.reports.recording import Recording

LONGEST_GIF = 60.0  # s; all its frames are in memory at once
_RATE = 25  # frames per second


def _frames(run: Recording, rows: slice, dpi: int) -> Iterator[Any]:
    """Yield pictures (height, width, 3), from a camera that follows the robot and does not turn."""
    times, qpos = run.trajectory["time"][rows], run.trajectory["qpos"][rows]
    figure = Figure(figsize=(4.8, 3.2), dpi=dpi)
    axes, canvas = figure.add_axes((0, 0, 1, 1)), FigureCanvasAgg(figure)
    axes.set_axis_off()
    label = figure.text(0.02, 0.03, "", color="#555")
    for row in times.searchsorted(np.arange(times[0], times[-1] + 1e-9, 1 / _RATE) - 1e-8):
        for drawn in list(axes.collections):
            drawn.remove()
        view = VIEW[0] + quat_to_yaw(qpos[0, 3:7]) - quat_to_yaw(qpos[row, 3:7]), VIEW[1]
        draw_robot(
            axes, run.robot, qpos[row], view, run.terrain, widen=1.2, obstacles=run.obstacles
        )
        label.set_text(f"{times[row]:.1f} s")
        yield pixels(canvas)


def write_gif(run: Recording, rows: slice, path: Path) -> None:
    """Write some rows of a run as a GIF."""
    from PIL import Image

    if (seconds := np.ptp(run.trajectory["time"][rows])) > LONGEST_GIF:
        raise ConfigError(
            f"A GIF holds {LONGEST_GIF:g} s at most, not {seconds:.0f}. Give a start and an end, "
            "or write an .mp4."
        )
    fills = [to_rgb(body_color(run.robot, body)) for body in range(len(run.robot.bodies))]
    greys = [(x, x, x) for x in (1, 0.94, 0.86, 0.55, 0.38, 0.2)]
    colors = dict.fromkeys([*greys, *fills, *(tuple(0.7 * x for x in fill) for fill in fills)])
    if run.obstacles:
        behind = [greys[0], *dict.fromkeys(fills), *OBSTACLE_TONES]
        for tone, under in product(np.array(OBSTACLE_TONES), behind):
            colors[tuple(tone)] = colors[tuple(under + SEE_THROUGH * (tone - under))] = None
    (palette := Image.new("P", (1, 1))).putpalette([round(255 * x) for rgb in colors for x in rgb])
    first, *rest = (
        Image.fromarray(picture).quantize(palette=palette, dither=Image.Dither.NONE)
        for picture in _frames(run, rows, 100)
    )
    first.save(path, "GIF", save_all=True, append_images=rest, duration=1000 // _RATE, loop=0)


def write_mp4(run: Recording, rows: slice, path: Path) -> None:
    """Write some rows of a run as an MP4."""
    with needing_extra("view", "Writing an MP4"):
        import av

    encoded = io.BytesIO()  # PyAV would hide a file's OSError in an error of its own
    with av.open(encoded, "w", "mp4") as video:
        stream = video.add_stream("h264", _RATE)
        stream.width, stream.height, stream.pix_fmt = 960, 640, "yuv420p"
        for picture in _frames(run, rows, 200):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        video.mux(stream.encode())
    path.write_bytes(encoded.getbuffer())
