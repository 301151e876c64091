"""A run as a GIF or an MP4."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from robot_dynamics.errors import ConfigError, needing_extra
from robot_dynamics.orientation import quat_to_yaw
from robot_dynamics.reports.drawing import draw_robot, pixels, view_of
from robot_dynamics.reports.raster import Looks
from robot_dynamics.reports.recording import Recording
from robot_dynamics.robot import Robot

LONGEST_GIF = 60.0  # s; all its frames are in memory at once
_RATE = 25  # frames per second
_SAMPLED, _COLORS = 4, 128  # frames from which a GIF takes its colours, and how many it takes


def _frames(run: Recording, rows: slice, dpi: int, rate: float = _RATE) -> Iterator[Any]:
    """Yield pictures (height, width, 3), from a camera that follows the robot and does not turn."""
    times, qpos = run.trajectory["time"][rows], run.trajectory["qpos"][rows]
    figure = Figure(figsize=(4.8, 3.2), dpi=dpi)
    axes, canvas = figure.add_axes((0, 0, 1, 1)), FigureCanvasAgg(figure)
    label, looks = figure.text(0.025, 0.93, "", color="#444"), _looks(run.robot)
    yaw, pitch = view_of(run.terrain)
    for row in times.searchsorted(np.arange(times[0], times[-1] + 1e-9, 1 / rate) - 1e-8):
        for drawn in list(axes.collections):
            drawn.remove()
        view = yaw + quat_to_yaw(qpos[0, 3:7]) - quat_to_yaw(qpos[row, 3:7]), pitch
        right, up = draw_robot(
            axes, run.robot, qpos[row], view, run.terrain, 1.2, run.obstacles, bool(looks)
        )
        label.set_text(f"{times[row]:.1f} s")
        picture = pixels(canvas)
        if looks:
            (zoom, _, column), (_, _, above), _ = axes.transData.get_affine().get_matrix()
            turn = zoom * np.array([right, -up, np.cross(up, right)])
            shift = column, len(picture) - above, -turn[2] @ qpos[row, :3]
            looks.paint(picture, qpos[row], np.c_[turn, shift])
        yield picture


def _looks(robot: Robot) -> Looks | None:
    if not any(body.looks for body in robot.bodies):
        return None
    return looks if (looks := Looks(robot)).has_meshes else None


def write_gif(run: Recording, rows: slice, path: Path) -> None:
    """Write some rows of a run as a GIF."""
    from PIL import Image

    if (seconds := np.ptp(run.trajectory["time"][rows])) > LONGEST_GIF:
        raise ConfigError(
            f"A GIF holds {LONGEST_GIF:g} s at most, not {seconds:.0f}. Give a start and an end, "
            "or write an .mp4."
        )
    # One palette, from a few frames, keeps the colours steady.
    strip = np.vstack([*_frames(run, rows, 100, _SAMPLED / max(seconds, 1))])
    palette = Image.fromarray(strip).quantize(_COLORS, Image.Quantize.MAXCOVERAGE, kmeans=2)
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
