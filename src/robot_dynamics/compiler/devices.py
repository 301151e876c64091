"""Where a batch's memory is: in the host's, or in a GPU's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from robot_dynamics.compiler import gpu
from robot_dynamics.errors import ConfigError, suggest

DEVICES = ("cpu", "cuda")


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector load straddles two.

    Large arrays start on a huge page, which NumPy asks Linux for from 4 MiB: that fills the caches
    evenly.
    """
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    unit = 2**21 if size > 2**16 else 64
    raw = np.zeros(size + 2 * unit, np.uint8)
    start = -raw.ctypes.data % unit
    return raw[start : start + size].view(dtype).reshape(shape)


class Device:
    """Makes and moves the arrays of a device: NumPy's on "cpu", and CuPy's on "cuda"."""

    def __init__(self, name: str) -> None:
        if name not in DEVICES:
            raise ConfigError(f"device is {name!r}. {suggest(str(name), DEVICES)}")
        self.name, self.is_gpu = name, name == "cuda"
        self._cupy = gpu.cupy() if self.is_gpu else None

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Return a new array, aligned for kernels."""
        return self._cupy.zeros(shape, dtype) if self._cupy else aligned_zeros(shape, dtype)

    def upload(self, values: ArrayLike) -> NDArray[Any]:
        """Return values as an array of this device. One that is there already is not copied."""
        return (self._cupy or np).asarray(values)

    def download(self, array: NDArray[Any]) -> NDArray[Any]:
        """Return an array of this device as NumPy's, once the kernels have finished with it."""
        return self._cupy.asnumpy(array) if self._cupy else array

    def holds(self, values: Any) -> bool:
        """Return whether values are an array in this GPU's memory, of CuPy, PyTorch or JAX."""
        return self.is_gpu and hasattr(values, "__cuda_array_interface__")

    def address(self, array: Any) -> int:
        """Return where an array of this device starts."""
        return array.data.ptr if self.is_gpu else array.ctypes.data
