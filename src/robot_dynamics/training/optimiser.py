"""Adam over minibatches, as machine code for one network and one loss."""

from collections.abc import Callable, Sequence
from ctypes import c_int64, c_void_p
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from robot_dynamics.compiler import (
    FLOAT,
    INDEX,
    POINTER,
    Matrix,
    Module,
    Type,
    Value,
    WorkSpace,
    aligned_zeros,
    load_module,
)
from robot_dynamics.robot import Mirror
from robot_dynamics.training.networks import Mlp, Passes

_CHUNK = 64  # samples that go through the network together, and stay in the cache
_VECTOR = Type("float", 16)
_DECAYS, _EPSILON = (0.9, 0.99), 1e-8  # Adam's
_MAX_NORM = 1.0  # of a minibatch's gradient
_TINY = 1e-30  # keeps an idle weight's moments from becoming subnormal, which is slow


class TrainState(NamedTuple):
    """A network's parameters, and Adam's state. Checkpoints store these field names."""

    parameters: NDArray[np.float32]
    steps: NDArray[np.int32]
    mean: NDArray[np.float32]  # Adam's first moment
    square: NDArray[np.float32]  # Adam's second moment

    @staticmethod
    def of(parameters: NDArray[np.float32]) -> "TrainState":
        """Return a train state with these parameters and a new optimiser state."""
        return TrainState(parameters, np.zeros((), np.int32), 0 * parameters, 0 * parameters)


class Slopes(NamedTuple):
    """One sample's gradient of a loss, and a figure whose mean is reported."""

    outputs: Value
    extra: Value | None  # for the network's free parameters
    metric: Value


class Loss(Protocol):
    """Writes the gradient of one sample's loss. All but `outputs` are addresses of numbers."""

    def __call__(self, outputs: Value, extra: Value, targets: Value, settings: Value) -> Slopes:
        """`extra` is the network's free parameters, and `targets` the sample's own row."""


class Optimiser:
    """Takes steps of Adam, with the gradient's norm clipped. It does not hold the GIL."""

    def __init__(self, mlp: Mlp, loss: Loss, mirror: Mirror | None = None) -> None:
        """With a `mirror`, the parameters are averaged with their image after each step."""
        self._size = size = mlp.size
        self._state = aligned_zeros((4, -(-size // _VECTOR.lanes) * _VECTOR.lanes), np.float32)
        given = mlp, loss, self._state.shape[1], bool(mirror)
        self._main, work_size = load_module(_write_module, given, [c_void_p] * 9 + [c_int64] * 4)
        self._work = aligned_zeros((work_size,), np.float32)
        partners, signs = mirror[:2] if mirror else ((), ())
        self._mirror = np.array(partners, np.int64), np.array(signs, np.float32)

    def __call__(
        self,
        state: TrainState,
        samples: tuple[NDArray[Any], NDArray[Any]],
        rows: NDArray[Any],
        rate: float,
        settings: Sequence[float] = (0, 0),
    ) -> tuple[TrainState, float, bool]:
        """Take a step for each minibatch in `rows`, which index the samples' inputs and targets.

        `settings` are the bounds on the free parameters, and then the loss's own. Return the new
        state, the mean of the loss's metric, and whether the update was skipped. It is skipped
        whole if any result is not finite.
        """
        inputs, targets = (np.ascontiguousarray(x, np.float32) for x in samples)
        self._state[:] = 0
        self._state[:3, : self._size] = state.parameters, state.mean, state.square
        counts = int(state.steps) + 1.0 + np.arange(len(rows))
        factors = np.array([rate, 1] / (1 - np.power(_DECAYS, counts[:, None])), np.float32)
        numbers, rows = np.array([0, *settings], np.float32), np.ascontiguousarray(rows, np.int64)
        arrays = self._state, self._work, inputs, targets, rows, factors, numbers, *self._mirror
        self._main(*(x.ctypes.data for x in arrays), *rows.shape, inputs.shape[1], targets.shape[1])
        if not (np.isfinite(self._state).all() and np.isfinite(numbers[0])):
            return state, 0.0, True
        parameters, mean, square = self._state[:3, : self._size].copy()
        steps = np.array(min(counts[-1], np.iinfo(np.int32).max), np.int32)
        return TrainState(parameters, steps, mean, square), float(numbers[0]) / len(rows), False


def _write_module(mlp: Mlp, loss: Loss, length: int, is_mirrored: bool) -> tuple[Module, int]:
    """Return the machine code's module, and the size of its work space."""
    module = Module()
    main = module.function([POINTER] * 9 + [INDEX] * 4, "main")
    memory, work, inputs, targets, rows, factors, numbers, partners, signs = main.arguments[:9]
    minibatches, size, input_width, target_width = main.arguments[9:]
    state, space = Matrix(memory, 4, length, length), WorkSpace(work)
    gradient, first_extra = state.part(3, 0).address, mlp.size - mlp.extra
    extra, extra_gradient = memory.at(FLOAT, first_extra), gradient.at(FLOAT, first_extra)
    passes, share = Passes(mlp, memory, space, _CHUNK), 1 / size.cast("sitofp", "float")

    def each_sample(
        first: Value, start: Value, visit: Callable[[Value, Value, Value], None]
    ) -> None:
        # The last chunk is filled up with copies of a sample, which have no weight.
        with main.repeat(_CHUNK) as row:
            is_real = start + row < size
            sample = rows.load(INDEX, first + start.where(is_real, start + row))
            visit(row, sample, share.like(0).where(is_real, share))

    def fetch(row: Value, sample: Value, _: Value) -> None:
        given = inputs.at(FLOAT, sample * input_width).load(Type("float", mlp.widths[0]), 0)
        passes.inputs.store(row, 0, given)

    def differentiate(row: Value, sample: Value, weight: Value) -> None:
        outputs = passes.outputs.load(row, 0, mlp.widths[-1])
        slopes = loss(
            outputs, extra, targets.at(FLOAT, sample * target_width), numbers.at(FLOAT, 3)
        )
        passes.outputs.store(row, 0, weight.broadcast(outputs.type.lanes) * slopes.outputs)
        for total, term in ((numbers, slopes.metric), (extra_gradient, slopes.extra)):
            if term is not None:
                total.store(0, total.load(term.type, 0) + weight.broadcast(term.type.lanes) * term)

    with main.repeat(minibatches) as minibatch:
        passes.transpose()
        with main.loop(lambda done: done * _CHUNK < size) as chunk:
            each_sample(minibatch * size, chunk * _CHUNK, fetch)
            passes.forward()
            each_sample(minibatch * size, chunk * _CHUNK, differentiate)
            passes.backward(gradient)
        _adam_step(state, factors.at(FLOAT, minibatch * 2))
        with main.repeat(mlp.extra) as i:
            value, least, most = extra.load(FLOAT, i), *(numbers.load(FLOAT, k) for k in (1, 2))
            extra.store(i, value.where(value < least, least).where(value > most, most))
        if is_mirrored:  # the mirror swaps pairs, so each is averaged as its first is met
            with main.repeat(mlp.size) as i:
                partner, sign = partners.load(INDEX, i), signs.load(FLOAT, i)
                mean = (memory.load(FLOAT, i) + sign * memory.load(FLOAT, partner)) * 0.5
                memory.store(partner, sign * mean)
                memory.store(i, mean)
    return module, space.size


def _adam_step(state: Matrix, factors: Value) -> None:
    """Write a step on the rows of parameters, moments and gradient, and zero the gradient.

    `factors` points to the rate and to 1, each over its moment's correction of bias.
    """
    function, lanes = factors.function, _VECTOR.lanes

    def add_squares(number: Value, sums: list[Value]) -> list[Value]:
        slopes = state.load(3, number * lanes, lanes)
        return [sums[0] + slopes * slopes]

    [squares] = function.fold(state.columns // lanes, [function.constant(_VECTOR, 0)], add_squares)
    norm = squares.sum().intrinsic("sqrt")
    scale = (_MAX_NORM / norm).where(norm < _MAX_NORM, 1).broadcast(lanes)
    rate, correction = (factors.load(FLOAT, k).broadcast(lanes) for k in range(2))
    with function.repeat(state.columns // lanes) as number:
        values, mean, square, slopes = (state.load(k, number * lanes, lanes) for k in range(4))
        slopes = scale * slopes
        mean = _DECAYS[0] * mean + ((1 - _DECAYS[0]) * slopes + _TINY)
        square = _DECAYS[1] * square + ((1 - _DECAYS[1]) * slopes * slopes + _TINY)
        values = values - rate * mean / ((correction * square).intrinsic("sqrt") + _EPSILON)
        for k, result in enumerate((values, mean, square, slopes.like(0))):
            state.store(k, number * lanes, result)
