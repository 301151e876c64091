"""Small networks whose parameters are one flat vector, which makes Adam a few long loops."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robot_dynamics.compiler import FLOAT, Matrix, Value, WorkSpace, multiply
from robot_dynamics.robot import Mirror


class Mlp:
    """The shape of a network with ReLU between its layers, followed by `extra` free parameters."""

    def __init__(self, widths: list[int], extra: int = 0) -> None:
        self.widths, self.extra = widths, extra
        self._shapes = [shape for i, j in pairwise(widths) for shape in ((i, j), (j,))] + [(extra,)]
        self._ends = np.cumsum([0, *map(np.prod, self._shapes)]).tolist()
        self.size = self._ends[-1]

    def split(self, parameters: Any) -> tuple[list[tuple[Any, Any]], Any]:
        """Return each layer's weights and biases, and the extra parameters."""
        spans = zip(pairwise(self._ends), self._shapes, strict=True)
        *parts, extra = (parameters[start:end].reshape(shape) for (start, end), shape in spans)
        return list(zip(parts[::2], parts[1::2], strict=True)), extra

    def layers_at(self, parameters: Value) -> list[Matrix]:
        """Return each layer's weights in machine code, with its biases as a last row."""
        return [
            Matrix(parameters.at(FLOAT, start), inputs + 1, outputs, outputs)
            for start, (inputs, outputs) in zip(
                self._ends[::2], pairwise(self.widths), strict=False
            )
        ]

    def initial(self, rng: np.random.Generator, last_gain: float) -> NDArray[np.float32]:
        """Return random parameters. The outputs start at about `last_gain` times the inputs."""
        parameters = np.zeros(self.size, np.float32)
        for weights, _ in self.split(parameters)[0]:
            weights[:] = rng.normal(0, len(weights) ** -0.5, weights.shape)
        weights *= last_gain
        return parameters

    def mirror(self, inputs: Mirror, outputs: Mirror) -> Mirror:
        """Return the mirror of the parameters, where each extra one belongs to an output.

        A network whose parameters equal their mirror image is equivariant: a mirrored input swaps
        the halves of each hidden layer, and gives the mirrored output. That rules out a limp and
        lets each sample train both sides, at the cost of an ordinary network.
        """
        swaps = [(np.roll(np.arange(n), n // 2), np.ones(n)) for n in self.widths[1:-1]]
        layers, extra = self.split(np.arange(self.size))
        partners, signs = [], []
        for (weights, biases), ((rows, above), (columns, below)) in zip(
            layers, pairwise([inputs[:2], *swaps, outputs[:2]]), strict=True
        ):
            partners += [weights[rows][:, columns].ravel(), biases[columns]]
            signs += [np.outer(above, below).ravel(), below]
        return Mirror(
            np.concatenate([*partners, extra[outputs.partners]]),
            np.concatenate([*signs, np.ones(len(extra))]),
            np.zeros(()),
        )


class Passes:
    """Writes the machine code that takes `rows` samples at once through a network, and back.

    A layer's biases follow its weights in memory, so they are one more row of that matrix, and
    its input has one more column, of ones.
    """

    def __init__(self, mlp: Mlp, parameters: Value, work: WorkSpace, rows: int) -> None:
        self._mlp, self._function, self._work = mlp, parameters.function, work
        self._layers = mlp.layers_at(parameters)
        self._values = [work.matrix(rows, layer.rows) for layer in self._layers]
        self.inputs, self.outputs = self._values[0], work.matrix(rows, mlp.widths[-1])
        self._transposes: list[Matrix] = []
        with self._function.repeat(rows) as row:
            for values in self._values:
                values.store(row, values.columns - 1, self._function.constant(FLOAT, 1))

    def forward(self) -> None:
        """Write `outputs`, from `inputs`."""
        for (values, results), layer in zip(pairwise(self._values), self._layers, strict=False):
            multiply(values, layer, partial(_store_positive, results))
        multiply(self._values[-1], self._layers[-1], self.outputs.store)

    def transpose(self) -> None:
        """Copy the weights as `backward` needs them. Repeat it whenever they change."""
        for layer in self._layers[1:]:
            copy = self._work.matrix(layer.columns, layer.rows - 1)
            with self._function.repeat(copy.rows) as i, self._function.repeat(copy.columns) as j:
                copy.store(i, j, layer.load(j, i))
            self._transposes.append(copy)

    def backward(self, gradient: Value) -> None:
        """Add to the parameters' gradient, given the outputs' gradient in place of `outputs`.

        Each hidden layer's values give way to their gradient, too.
        """
        slopes, totals = self.outputs, self._mlp.layers_at(gradient)
        for number, values in reversed(list(enumerate(self._values))):
            multiply(values.transposed, slopes, partial(_add, totals[number]))
            if number:
                multiply(slopes, self._transposes[number - 1], partial(_store_if_active, values))
                slopes = replace(values, columns=values.columns - 1)


def _store_positive(matrix: Matrix, row: Value, column: Value, numbers: Value) -> None:
    matrix.store(row, column, numbers.like(0).where(numbers > 0, numbers))


def _store_if_active(matrix: Matrix, row: Value, column: Value, numbers: Value) -> None:
    is_active = matrix.load(row, column, numbers.type.lanes) > 0
    matrix.store(row, column, numbers.like(0).where(is_active, numbers))


def _add(matrix: Matrix, row: Value, column: Value, numbers: Value) -> None:
    matrix.store(row, column, matrix.load(row, column, numbers.type.lanes) + numbers)
