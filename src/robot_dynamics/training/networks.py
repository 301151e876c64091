"""Small networks whose parameters are one flat vector, which makes Adam a few long loops."""

from itertools import pairwise
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from robot_dynamics.robot import Mirror


class Mlp:
    """The shape of a network with ReLU between its layers, followed by `extra` free parameters."""

    def __init__(self, widths: list[int], extra: int = 0) -> None:
        self._widths = widths
        self._shapes = [shape for i, j in pairwise(widths) for shape in ((i, j), (j,))] + [(extra,)]
        self._ends = np.cumsum([0, *map(np.prod, self._shapes)]).tolist()

    def split(self, parameters: Any) -> tuple[list[tuple[Any, Any]], Any]:
        """Return each layer's weights and biases, and the extra parameters."""
        spans = zip(pairwise(self._ends), self._shapes, strict=True)
        *parts, extra = (parameters[start:end].reshape(shape) for (start, end), shape in spans)
        return list(zip(parts[::2], parts[1::2], strict=True)), extra

    def __call__(self, parameters: Any, values: Any) -> Any:
        """Return the outputs for inputs that lie along the last axis."""
        *hidden, last = self.split(parameters)[0]
        for weights, biases in hidden:
            values = values @ weights + biases
            values = jnp.where(values > 0, values, 0)
        return values @ last[0] + last[1]

    def initial(self, rng: np.random.Generator, last_gain: float) -> NDArray[np.float32]:
        """Return random parameters. The outputs start at about `last_gain` times the inputs."""
        parameters = np.zeros(self._ends[-1], np.float32)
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
        swaps = [(np.roll(np.arange(n), n // 2), np.ones(n)) for n in self._widths[1:-1]]
        layers, extra = self.split(np.arange(self._ends[-1]))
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
