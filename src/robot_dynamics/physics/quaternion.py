"""A rotation as an object."""

import math
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputError
from robot_dynamics.orientation import quat_multiply, quat_to_rotmat, quat_to_zyx, zyx_to_quat


@dataclass(frozen=True)
class Quaternion:
    """A unit quaternion; it is normalised when made. `np.asarray` gives (w, x, y, z)."""

    w: float = 1.0
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    def __post_init__(self) -> None:
        parts = astuple(self)
        if not 0 < (length := math.hypot(*parts)) < math.inf:
            raise InputError(
                f"The quaternion {parts} is not a rotation; give finite, non-zero numbers."
            )
        for name, part in zip("wxyz", parts, strict=True):
            object.__setattr__(self, name, float(part) / length)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(astuple(self), dtype)

    @staticmethod
    def from_euler(pitch: float = 0.0, yaw: float = 0.0, roll: float = 0.0) -> "Quaternion":
        """Return Rz(yaw) Ry(pitch) Rx(roll), in radians."""
        return Quaternion(*zyx_to_quat([yaw, pitch, roll]))

    def to_euler(self) -> tuple[float, float, float]:
        """Return (pitch, yaw, roll), in radians."""
        yaw, pitch, roll = quat_to_zyx(np.asarray(self)).tolist()
        return pitch, yaw, roll

    def to_matrix(self) -> Array:
        """Return the rotation matrix (3, 3)."""
        return quat_to_rotmat(np.asarray(self))

    def rotate_vector(self, vector: ArrayLike) -> Array:
        """Return vectors (..., 3) of the body, in the world's axes."""
        return np.asarray(vector, dtype=float) @ self.to_matrix().T

    def inverse(self) -> "Quaternion":
        """Return the rotation that undoes this one."""
        return Quaternion(self.w, -self.x, -self.y, -self.z)

    def __mul__(self, other: "Quaternion") -> "Quaternion":
        if not isinstance(other, Quaternion):
            return NotImplemented
        return Quaternion(*quat_multiply(np.asarray(self), np.asarray(other)))

    def slerp(self, other: "Quaternion", fraction: float) -> "Quaternion":
        """Return the rotation a fraction of the way to another, at a steady rate the short way."""
        start, end = np.asarray(self), np.asarray(other)
        end = end * math.copysign(1, start @ end)
        turns = math.acos(min(float(start @ end), 1.0)) / math.pi
        # sin(f θ) / sin θ, with sinc so that it holds at θ = 0. The divisor normalises away.
        weights = [share * np.sinc(share * turns) for share in (1 - fraction, fraction)]
        return Quaternion(*(weights[0] * start + weights[1] * end))
