"""Rotations: quaternions, matrices and ZYX Euler angles.

Quaternions are (w, x, y, z) and need not be normalised. Matrices take body vectors to the world.
ZYX angles are (yaw, pitch, roll) in radians, with R = Rz(yaw) Ry(pitch) Rx(roll).

Functions take NumPy arrays, with any leading batch axes. All but `rotmat_to_quat` and
`unwrap_angles` also take CasADi symbols, so that compiled kernels share these formulas.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array, Expr, maths_for

__all__ = [
    "angular_velocity_from_zyx_rates",
    "quat_multiply",
    "quat_to_euler_wxyz",
    "quat_to_rotmat",
    "quat_to_yaw",
    "quat_to_zyx",
    "rotmat_to_quat",
    "unwrap_angles",
    "wrap_to_pi",
    "yaw_from_rotmat",
    "zyx_rates_from_angular_velocity",
    "zyx_to_quat",
    "zyx_to_rotmat",
]


def _parts(vector: Expr) -> list[Expr]:
    if maths_for(vector) is np:
        return list(np.moveaxis(np.asarray(vector, dtype=float), -1, 0))
    return [vector[i] for i in range(vector.numel())]


def _vector(*parts: Expr) -> Expr:
    maths = maths_for(*parts)
    return np.stack(np.broadcast_arrays(*parts), axis=-1) if maths is np else maths.vertcat(*parts)


def _matrix(*rows: Sequence[Expr]) -> Expr:
    vectors = [_vector(*row) for row in rows]
    maths = maths_for(*vectors)
    return np.stack(vectors, axis=-2) if maths is np else maths.horzcat(*vectors).T


def _sin_cos(angles: Expr) -> tuple[list[Expr], list[Expr]]:
    maths = maths_for(angles)
    return _parts(maths.sin(angles)), _parts(maths.cos(angles))


def wrap_to_pi(angle: Expr) -> Expr:
    """Return the same angle in [-pi, pi], rad."""
    maths = maths_for(angle)
    return maths.atan2(maths.sin(angle), maths.cos(angle))


def unwrap_angles(series: ArrayLike) -> Array:
    """Remove the 2 pi jumps from angles sampled along the first axis, rad."""
    return np.unwrap(np.asarray(series, dtype=float), axis=0)


def quat_to_rotmat(quat_wxyz: Expr) -> Expr:
    """Return the rotation matrix (..., 3, 3) of a quaternion (..., 4)."""
    w, x, y, z = _parts(quat_wxyz)
    s = 2 / (w * w + x * x + y * y + z * z)
    return _matrix(
        (1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)),
        (s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)),
        (s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)),
    )


def rotmat_to_quat(rotmat: ArrayLike) -> Array:
    """Return the unit quaternion (..., 4), with w >= 0, of a rotation matrix (..., 3, 3)."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(np.asarray(rotmat), (-2, -1), (0, 1))
    # This is 4 q qᵀ. Each row is a multiple of q; the one with the largest diagonal is safest.
    outer = _matrix(
        (1 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
        (zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx),
        (xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy),
        (yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz),
    )
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(axis=-1)
    quat = np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :]
    return quat / np.copysign(np.linalg.norm(quat, axis=-1, keepdims=True), quat[..., :1])


def yaw_from_rotmat(rotmat: Expr) -> Expr:
    """Return the heading of the body's x axis in [-pi, pi], rad.

    Takes matrices (..., 3, 3), or MuJoCo's flat row-major `xmat` (..., 9).
    """
    maths = maths_for(rotmat)
    if maths is not np:
        return maths.atan2(rotmat[1, 0], rotmat[0, 0])
    matrix = np.asarray(rotmat, dtype=float)
    if matrix.shape[-1] == 9:
        matrix = matrix.reshape(*matrix.shape[:-1], 3, 3)
    return np.atan2(matrix[..., 1, 0], matrix[..., 0, 0])


def quat_to_yaw(quat_wxyz: Expr) -> Expr:
    """Return the heading of the body's x axis in [-pi, pi], rad."""
    return yaw_from_rotmat(quat_to_rotmat(quat_wxyz))


def tilt_of(quat_wxyz: Expr) -> Expr:
    """Return the angle between the body's z axis and the vertical, from 0 to pi, rad."""
    is_one = isinstance(quat_wxyz, np.ndarray) and quat_wxyz.ndim == 1  # as at each step of a run
    maths = math if is_one else maths_for(quat_wxyz)
    w, x, y, z = quat_wxyz.tolist() if is_one else _parts(quat_wxyz)
    return 2 * maths.atan2(maths.sqrt(x * x + y * y), maths.sqrt(w * w + z * z))


def quat_to_zyx(quat_wxyz: Expr) -> Expr:
    """Return (yaw, pitch, roll), shaped (..., 3).

    Pitch is clamped to ±pi/2. There, at gimbal lock, only the sum or the difference of yaw and
    roll is defined; the angles returned still describe the same rotation.
    """
    maths = maths_for(quat_wxyz)
    w, x, y, z = _parts(quat_wxyz)
    # (w + y, z - x) has the angle (yaw - roll) / 2 and the length √2 sin(pitch / 2 + pi / 4);
    # (w - y, z + x) has (yaw + roll) / 2 and the cosine. At gimbal lock one pair vanishes, and
    # its angle is the one that does not matter.
    half_difference, half_sum = maths.atan2(z - x, w + y), maths.atan2(z + x, w - y)
    pitch = 2 * maths.atan2(maths.hypot(w + y, z - x), maths.hypot(w - y, z + x)) - np.pi / 2
    return _vector(
        wrap_to_pi(half_sum + half_difference), pitch, wrap_to_pi(half_sum - half_difference)
    )


def quat_to_euler_wxyz(quat_wxyz: Expr) -> Expr:
    """Return (roll, pitch, yaw), shaped (..., 3): the angles of `quat_to_zyx`, reversed."""
    return _vector(*reversed(_parts(quat_to_zyx(quat_wxyz))))


def zyx_to_quat(zyx: Expr) -> Expr:
    """Return the unit quaternion (..., 4) of (yaw, pitch, roll)."""
    (sz, sy, sx), (cz, cy, cx) = _sin_cos(_vector(*(angle / 2 for angle in _parts(zyx))))
    return _vector(
        cz * cy * cx + sz * sy * sx,
        cz * cy * sx - sz * sy * cx,
        cz * sy * cx + sz * cy * sx,
        sz * cy * cx - cz * sy * sx,
    )


def zyx_to_rotmat(zyx: Expr) -> Expr:
    """Return the rotation matrix (..., 3, 3) of (yaw, pitch, roll)."""
    (sz, sy, sx), (cz, cy, cx) = _sin_cos(zyx)
    return _matrix(
        (cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx),
        (sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx),
        (-sy, cy * sx, cy * cx),
    )


def angular_velocity_from_zyx_rates(zyx: Expr, rates: Expr) -> Expr:
    """Return the angular velocity in world axes, given the rates of (yaw, pitch, roll), rad/s."""
    (sz, sy, _), (cz, cy, _) = _sin_cos(zyx)
    yaw_rate, pitch_rate, roll_rate = _parts(rates)
    return _vector(
        cz * cy * roll_rate - sz * pitch_rate,
        sz * cy * roll_rate + cz * pitch_rate,
        yaw_rate - sy * roll_rate,
    )


def zyx_rates_from_angular_velocity(zyx: Expr, angular_velocity_in_world: Expr) -> Expr:
    """Return the rates of (yaw, pitch, roll), rad/s. They are unbounded at a pitch of ±pi/2."""
    (sz, sy, _), (cz, cy, _) = _sin_cos(zyx)
    x, y, z = _parts(angular_velocity_in_world)
    roll_rate = (cz * x + sz * y) / cy
    return _vector(z + sy * roll_rate, cz * y - sz * x, roll_rate)


def quat_multiply(first: Expr, second: Expr) -> Expr:
    """Return the quaternion (..., 4) of the rotation `second`, followed by `first`."""
    (w, x, y, z), (a, b, c, d) = _parts(first), _parts(second)
    return _vector(
        w * a - x * b - y * c - z * d,
        w * b + x * a + y * d - z * c,
        w * c - x * d + y * a + z * b,
        w * d + x * c - y * b + z * a,
    )


def heading_velocity(qpos: Array, qvel: Array) -> Array:
    """Return the base's forward and leftward speed in m/s and its yaw rate in rad/s: (n, 3)."""
    yaw = quat_to_yaw(qpos[:, 3:7])
    level = (qvel[:, 0] + 1j * qvel[:, 1]) * np.exp(-1j * yaw)
    turning = np.sum(quat_to_rotmat(qpos[:, 3:7])[:, 2] * qvel[:, 3:6], axis=1)
    return np.stack([level.real, level.imag, turning], axis=1)
