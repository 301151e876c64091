"""Per-world values as NumPy arrays that users may edit in place, or assign."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import Batch
from robot_dynamics.errors import InputError
from robot_dynamics.physics.world import CELL, JOINT_FIGURES

_MINIMA = {"masses": 1e-12, "friction": 0.0, "strength": 0.0}  # by field
_MINIMA |= dict.fromkeys(JOINT_FIGURES, 0.0)


def broadcast(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Broadcast values to a shape, or raise an error that lists the valid shapes."""
    try:
        return np.broadcast_to(np.asarray(values, dtype=float), shape)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} cannot be spread over the worlds; give numbers of shape {shape}, {shape[1:]} "
            f"or (), not {type(values).__name__} {getattr(values, 'shape', '')}."
        ) from None


def _check(name: str, values: Array) -> None:
    if name in _MINIMA and not (valid := values >= _MINIMA[name]).all():
        where, wanted = np.argwhere(~valid)[0], "above zero" if _MINIMA[name] else "zero or more"
        raise InputError(f"{name} of world {where[0]} is {values[*where]}; use values {wanted}.")


class Arrays:
    """Hands out copies of a batch's fields, and writes edits back before the next step."""

    def __init__(self, batch: Batch, warm_fields: list[str]) -> None:
        self._batch, self._warm_fields = batch, warm_fields
        self._lent: dict[str, tuple[Array, Array]] = {}  # each array, and its unedited copy

    def read(self, name: str) -> Array:
        """Return a field's values (worlds, n), in float64."""
        return self._batch.device.download(self.on_device(name))

    def on_device(self, name: str) -> Array:
        """Return what `read` does, as an array of the batch's device."""
        batch = self._batch
        values = batch.on_device(name, batch.layout[name].nnz()).astype(float)
        if name == "qpos":
            values[:, :3] += batch.on_device("cell", 3)
        values += 0.0  # the sign of a zero can depend on which rows were skipped
        return values[:, 0] if name == "friction" else values

    def lend(self, name: str) -> Array:
        """Return an editable copy of a field. Edits are written back until `recall`."""
        if name not in self._lent:
            values = self.read(name)
            self._lent[name] = values, values.copy()
        return self._lent[name][0]

    def commit(self) -> None:
        """Write the rows that were edited."""
        for name, (values, original) in self._lent.items():
            edited = (values.view(np.int64) != original.view(np.int64)).reshape(len(values), -1)
            if len(worlds := np.flatnonzero(edited.any(axis=1))):
                _check(name, values)
                self.write(name, worlds, values[worlds])
                original[:] = values

    def recall(self) -> None:
        """Write the edits, and freeze the arrays so that no later edit is silently lost."""
        self.commit()
        for values, _ in self._lent.values():
            values.flags.writeable = False
        self._lent.clear()

    def write(self, name: str, worlds: NDArray[Any], rows: Array) -> None:
        """Set a field in some worlds."""
        batch = self._batch
        rows = rows.reshape(len(worlds), batch.layout[name].numel()).copy()
        with np.errstate(
            invalid="ignore", over="ignore"
        ):  # such a world is reported after its step
            if name == "qpos":
                cell = (np.round(rows[:, :3] / CELL) * CELL).astype(batch.state.dtype)
                rows[:, :3] -= cell
                batch.put(worlds, "cell", cell)
                for field in self._warm_fields:  # the last impulses belong to another pose
                    batch.put(worlds, field, 0)
            batch.put(worlds, name, rows)


class _Owner(Protocol):
    _arrays: Arrays


class PerWorld:
    """An attribute that is a field's array."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, owner: _Owner | None, _: type | None = None) -> Array:
        return self if owner is None else owner._arrays.lend(self._name)  # type: ignore[return-value]

    def __set__(self, owner: _Owner, values: ArrayLike) -> None:
        array = owner._arrays.lend(self._name)
        _check(self._name, expanded := broadcast(self._name, values, array.shape))
        array[...] = expanded
