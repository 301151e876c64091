"""Users' ground, from a picture or an array."""

import io
import warnings
from pathlib import Path

import numpy as np

from robot_dynamics._base.files import read_bytes
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.terrain.ground import MAX_POINTS, Terrain

SPACING = 0.05  # m between cells
_TALLEST = 100.0  # m


def read_png(path: Path, height: float) -> Terrain:
    """Return a picture as seen from above, with x to its right: black is 0 and white `height`, m.

    No foot may go where it is transparent.
    """
    from PIL import Image

    if not 0 < height <= _TALLEST:
        raise ConfigError(f"White in {path} is {height:g} m high; use over 0, up to {_TALLEST:g}.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(read_bytes(path, ConfigError)), formats=["PNG"])
        _check_shape(path, image.size)
        is_deep = image.mode.startswith("I")
        both = np.array(image.convert("RGBA").convert("LA")) / 255
        shades = np.array(image) / 65535 if is_deep else both[..., 0]
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ConfigError(f"{path} cannot be read as a PNG: {error}. Save it again.") from None
    return _centred(height * shades[::-1].T, path, both[::-1, :, 1].T > 0.5)


def read_npy(path: Path) -> Terrain:
    """Return an array of heights (nx, ny), m."""
    try:
        heights = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise ConfigError(
            f"{path} cannot be read as an array: {error}. Write it with numpy.save."
        ) from None
    _check_shape(path, heights.shape)
    if heights.dtype.kind not in "fiu" or not (np.abs(heights) <= _TALLEST).all():
        raise ConfigError(f"{path} must hold finite heights in metres, within ±{_TALLEST:g}.")
    return _centred(np.array(heights, float), path)


def _check_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 2 or shape[0] * shape[1] > MAX_POINTS:
        raise ConfigError(
            f"{path} has the shape {shape}; give from 2×2 to {MAX_POINTS:,} cells, "
            f"{SPACING:g} m apart."
        )


def _centred(heights: Array, path: Path, allowed: Array | None = None) -> Terrain:
    x, y = (1 - np.array(heights.shape)) * SPACING / 2
    mask = None if allowed is None or allowed.all() else allowed
    return Terrain(heights, (SPACING, SPACING), (x, y), path.name, allowed=mask)
