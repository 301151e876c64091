"""The dynamics as compiled functions of NumPy arrays."""

from collections.abc import Callable

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import BatchFunction
from robot_dynamics.dynamics.floating import FloatingTree
from robot_dynamics.errors import InputError, check_types
from robot_dynamics.robot import Robot


class Dynamics:
    """A robot's kinematics and dynamics in float64, for one state or a batch in leading axes.

    Coordinates are MuJoCo's (see `Robot`). A generalised force is the force on the base in world
    axes, the torque on it in its own axes, then the joint torques. Armature is included; joint
    damping, friction and limits are not. Feet are ordered LF, RF, LH, RH.

    Each method is compiled when it is first called, and cached on disk.
    """

    def __init__(self, robot: Robot) -> None:
        check_types(robot=(robot, Robot))
        self.robot = robot
        self._functions: dict[tuple[str, ...], BatchFunction] = {}

    def inverse(
        self,
        qpos: ArrayLike,
        qvel: ArrayLike,
        qacc: ArrayLike,
        foot_forces: ArrayLike | None = None,
    ) -> Array:
        """Return the generalised force (..., nv) that gives `qacc`.

        `foot_forces` (..., 4, 3) act on the feet, in world axes, N.
        """
        given = {"qvel": qvel, "qacc": qacc, **self._foot_forces(foot_forces)}
        return self._evaluate("inverse", FloatingTree.inverse_dynamics, qpos, **given)

    def forward(
        self,
        qpos: ArrayLike,
        qvel: ArrayLike,
        qfrc: ArrayLike,
        foot_forces: ArrayLike | None = None,
    ) -> Array:
        """Return `qacc` (..., nv) under a generalised force, or under joint torques alone."""
        force = np.asarray(qfrc, dtype=float)
        if force.shape[-1:] == (len(self.robot.joints),):
            force = np.concatenate([np.zeros((*force.shape[:-1], 6)), force], axis=-1)
        given = {"qvel": qvel, "qfrc": force, **self._foot_forces(foot_forces)}
        return self._evaluate("forward", FloatingTree.forward_dynamics, qpos, **given)

    def mass_matrix(self, qpos: ArrayLike) -> Array:
        """Return the mass matrix (..., nv, nv)."""
        entries = self._evaluate("mass_matrix", FloatingTree.mass_matrix, qpos)
        return _split(entries, self.robot.nv, self.robot.nv)

    def center_of_mass(self, qpos: ArrayLike) -> Array:
        """Return the centre of mass (..., 3) in the world, m."""
        return self._evaluate("com", lambda at: at.in_world(at.tree.composites[0].com), qpos)

    def centroidal_momentum(self, qpos: ArrayLike, qvel: ArrayLike) -> Array:
        """Return linear, then angular momentum about the centre of mass (..., 6), in world axes."""

        def momentum(at: FloatingTree, velocity: Expr) -> Expr:
            return at.centroidal_momentum_matrix() @ velocity

        return self._evaluate("momentum", momentum, qpos, qvel=qvel)

    def centroidal_momentum_matrix(self, qpos: ArrayLike) -> Array:
        """Return the matrix (..., 6, nv) that takes `qvel` to `centroidal_momentum`."""
        entries = self._evaluate("momentum_matrix", FloatingTree.centroidal_momentum_matrix, qpos)
        return _split(entries, 6, self.robot.nv)

    def body_positions(self, qpos: ArrayLike) -> Array:
        """Return the origins (..., bodies, 3) of `Robot.bodies` in the world, m."""

        def origins(at: FloatingTree) -> Expr:
            return ca.vertcat(*map(at.in_world, at.tree.origins))

        return _split(self._evaluate("origins", origins, qpos), len(self.robot.bodies), 3)

    def body_rotations(self, qpos: ArrayLike) -> Array:
        """Return the rotations (..., bodies, 3, 3) from each of `Robot.bodies` to the world."""

        def rotations(at: FloatingTree) -> Expr:
            return ca.vertcat(*(at.world_R_base @ rotation for rotation in at.tree.rotations))

        return _split(self._evaluate("rotations", rotations, qpos), len(self.robot.bodies), 3, 3)

    def foot_positions(self, qpos: ArrayLike) -> Array:
        """Return the feet's frames (..., 4, 3) in the world, m; (..., 0, 3) without legs."""

        def feet(at: FloatingTree) -> Expr:
            return ca.vertcat(*map(at.in_world, at.tree.feet))

        return _split(self._evaluate("feet", feet, qpos), len(self.robot.legs), 3)

    def foot_jacobians(self, qpos: ArrayLike) -> Array:
        """Return the matrices (..., 4, 3, nv) that take `qvel` to the feet's world velocities."""
        entries = self._evaluate("foot_jacobians", FloatingTree.foot_jacobians, qpos)
        return _split(entries, len(self.robot.legs), 3, self.robot.nv)

    def _foot_forces(self, forces: ArrayLike | None) -> dict[str, Array]:
        if forces is None:
            return {}
        array, legs = np.asarray(forces, dtype=float), len(self.robot.legs)
        if array.shape[-2:] != (legs, 3):
            raise InputError(f"foot_forces has shape {array.shape}; give (..., {legs}, 3).")
        return {"foot_forces": array.reshape(*array.shape[:-2], 3 * legs)}

    def _evaluate(
        self, name: str, trace: Callable[..., Expr], qpos: ArrayLike, **others: ArrayLike
    ) -> Array:
        robot = self.robot
        arrays = {key: np.asarray(a, dtype=float) for key, a in {"qpos": qpos, **others}.items()}
        special = {"qpos": robot.nq, "foot_forces": 3 * len(robot.legs)}
        sizes = [special.get(key, robot.nv) for key in arrays]
        for (key, array), size in zip(arrays.items(), sizes, strict=True):
            if array.shape[-1:] != (size,):
                raise InputError(f"{key} has shape {array.shape}; this robot's is (..., {size}).")
        _check_batches(arrays)
        signature = (name, *arrays)
        if signature not in self._functions:
            self._functions[signature] = BatchFunction(_at_pose, sizes, robot, trace)
        return self._functions[signature](*arrays.values())


def _at_pose(robot: Robot, trace: Callable[..., Expr], qpos: Expr, *others: Expr) -> Expr:
    return trace(FloatingTree.at(robot, qpos), *others)


def _check_batches(arrays: dict[str, Array]) -> None:
    batches = {name: array.shape[:-1] for name, array in arrays.items()}
    if len(distinct := set(batches.values())) == 1:  # the usual case, kept quick
        return
    try:
        np.broadcast_shapes(*distinct)
    except ValueError:
        given = ", ".join(f"{name} {shape}" for name, shape in batches.items())
        raise InputError(
            f"The batch sizes do not match: {given}. Give each the same leading axes, or none."
        ) from None


def _split(entries: Array, *shape: int) -> Array:
    return entries.reshape(*entries.shape[:-1], *shape)
