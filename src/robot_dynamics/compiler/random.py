"""Counter-based random numbers: each is a hash of its lane's keys and of its own number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_dynamics.compiler.constructs import Frame, Memory
from robot_dynamics.compiler.memory import Place

KEY_RANGE = 2**24  # keys are whole numbers below this, which a float32 holds exactly
_GOLDEN = 0x9E3779B9
# Shifts and multipliers of the hash "lowbias32", from Chris Wellons's Hash Prospector.
_ROUNDS = ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1))


def _hash(bits: Any) -> Any:
    for shift, factor in _ROUNDS:
        bits = (bits ^ (bits >> shift)) * factor
    return bits


@dataclass(frozen=True, eq=False)
class Draw:
    """Fills `targets` with numbers that are uniform in [0, 1). No two targets get the same ones."""

    keys: list[Place]
    targets: list[Place]

    def _bits(self, keys: Sequence[Any]) -> list[Any]:
        seed = _hash(keys[0] + _GOLDEN)  # the hash of zero is zero
        for key in keys[1:]:
            seed = _hash(seed ^ key)
        return [_hash(seed + slot * _GOLDEN % 2**32) >> 8 for _, slot in self.targets]

    def recipe(self) -> str:
        """Return text that determines the machine code."""
        return f"draw {self.keys} {self.targets}"

    def emit(self, frame: Frame) -> None:
        """Write the machine code."""
        keys = [frame.load(key).cast("fptosi", "i32") for key in self.keys]
        keys = [key.broadcast(frame.kind.lanes) if key.type.lanes == 1 else key for key in keys]
        for (space, slot), bits in zip(self.targets, self._bits(keys), strict=True):
            number = bits.cast("sitofp", frame.kind.element) * (1 / KEY_RANGE)
            frame.pointers[space].store(slot, number)

    def interpret(self, memory: Memory) -> None:
        """Do the same as the machine code."""
        keys = [memory[space][slot].astype(np.uint32) for space, slot in self.keys]
        for (space, slot), bits in zip(self.targets, self._bits(keys), strict=True):
            memory[space][slot] = bits / KEY_RANGE
