"""A run as a GIF, an MP4 or a CSV file. None needs a display."""

import csv
import io
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from robot_dynamics.drawing import OBSTACLE_TONES, SEE_THROUGH, VIEW, body_color, draw_robot, pixels
from robot_dynamics.errors import ConfigError, InputError, needing_extra
from robot_dynamics.files import temporary_beside
from robot_dynamics.orientation import quat_to_yaw
from robot_dynamics.runs.recorder import blocks

if TYPE_CHECKING:
    from robot_dynamics.runs.record import Run

LONGEST_GIF = 60.0  # s; all its frames are in memory at once
_RATE = 25  # frames per second


def export(run: "Run", path: Path, start: float, end: float, overwrite: bool) -> None:
    """Write the part of a run between two times, whole or not at all."""
    write = {".gif": _gif, ".mp4": _mp4, ".csv": _csv}.get(path.suffix.lower())
    if not write:
        raise ConfigError(f"{path}: end the name in .gif, .mp4 or .csv.")
    times = run.trajectory["time"]
    rows = slice(int(times.searchsorted(start - 1e-9)), int(times.searchsorted(end + 1e-9)))
    if not (start <= end and rows.start < rows.stop):
        raise ConfigError(
            f"Nothing lies from {start:g} to {end:g} s. Give times from {times[0]:g} to "
            f"{times[-1]:g}."
        )
    draft = temporary_beside(path)
    try:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Give another place, or use --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write(run, rows, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a place that can be written.") from error


def _frames(run: "Run", rows: slice, dpi: int) -> Iterator[Any]:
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


def _gif(run: "Run", rows: slice, path: Path) -> None:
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


def _mp4(run: "Run", rows: slice, path: Path) -> None:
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


def _csv(run: "Run", rows: slice, path: Path) -> None:
    names = ["time", "qpos", "qvel", "ctrl"]
    columns = {name: run.trajectory[name][rows] for name in [*names, *run.trajectory]}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(x for name, column in columns.items() for x in _headings(run, name, column))
        for pieces in zip(*map(blocks, columns.values()), strict=True):
            writer.writerows(np.hstack([x.reshape(len(x), x[0].size) for x in pieces]).tolist())


def _headings(run: "Run", name: str, column: Any) -> list[str]:
    joints, legs = run.robot.joint_names, [leg.name for leg in run.robot.legs]
    pose = [*"xyz", "qw", "qx", "qy", "qz"]
    labels: dict[str, Any] = {
        "qpos": [pose + joints],
        "qvel": [["vx", "vy", "vz", "wx", "wy", "wz", *joints]],
        "ctrl": [joints],
        "reference_velocity": [["vx", "vy", "yaw_rate"]],
        "estimated_pose": [pose],
        "estimated_velocity": ["xyz"],
        **dict.fromkeys(("foot_forces", "planned_forces"), (legs, "xyz")),
        **dict.fromkeys(("planned_contacts", "estimated_contacts"), (legs,)),
    }
    axes = labels.get(name, ())
    if tuple(map(len, axes)) != column.shape[1:]:
        axes = [list(map(str, range(size))) for size in column.shape[1:]]
    return [".".join((name, *parts)) for parts in product(*axes)]
