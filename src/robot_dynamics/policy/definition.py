"""A policy's definition, and its file: the whole way from sensors to joint targets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.archive import pack, unpack
from robot_dynamics._base.settings import to_table
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import COMMAND_FIELDS, Beams
from robot_dynamics.policy.fingerprint import Fingerprint
from robot_dynamics.policy.graph import Graph

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20
TARGETS = COMMAND_FIELDS  # what a policy puts out
POSTURE = "height", "orientation", "joint_positions"  # the inputs of a task's test for a fall

Follows: TypeAlias = Literal["velocity", "goal", "nothing"]


@dataclass(frozen=True, eq=False)
class Network:
    """Layers `x @ weights + biases` with ReLU between, after `(observation - mean) * scale`."""

    mean: NDArray[Any]
    scale: NDArray[Any]
    layers: list[tuple[NDArray[Any], NDArray[Any]]]

    def __call__(self, observation: NDArray[Any]) -> NDArray[Any]:
        """Return the action (..., joints), before it is limited to between -1 and 1."""
        values = (observation - self.mean) * self.scale
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        return values @ self.layers[-1][0] + self.layers[-1][1]

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return its arrays, by their names in the file."""
        arrays = {"mean": self.mean, "scale": self.scale}
        for number, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights{number}": weights, f"biases{number}": biases}
        return arrays


@dataclass(frozen=True, eq=False, kw_only=True)
class Definition:
    """`observe` gives the network's input. `act` gives the `TARGETS`, and the next memory."""

    task: str
    follows: Follows
    period: float  # s
    robot: Fingerprint
    observations: Mapping[str, int]  # the layout of the network's input: names and lengths
    memory: Array  # initial values; the last entry is 1 once the policy has stopped itself
    observe: Graph = field(repr=False)
    act: Graph = field(repr=False)
    network: Network = field(repr=False)
    training: Mapping[str, Any] = field(default_factory=dict, repr=False)  # for the record only
    beams: Beams | None = None  # the beams behind the input "ranges", if there is one
    falls: Graph | None = field(default=None, repr=False)  # from `POSTURE` to "fallen", if any
    # (n, 2) m from the base, in the heading's axes: the points behind the input "heights", if any
    scan: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        joints, network = len(self.robot.joint_names), self.network
        sizes = dict.fromkeys(("joint_positions", "joint_velocities", *TARGETS), joints)
        sizes["action"] = actions = self.actions
        sizes |= {"orientation": 4, "gyro": 3, "command": 3, "foot_contact": len(self.robot.feet)}
        sizes["accelerometer"] = 3
        sizes |= {"memory": len(self.memory), "observation": sum(self.observations.values())}
        sizes |= {"ranges": self.beams.count} if self.beams else {}
        if self.scan is not None:
            sizes["heights"] = len(self.scan)
            if self.scan.shape[1:] != (2,) or not (np.abs(self.scan) < 100).all():
                raise ValueError("the points at which it reads heights are not valid")
        given = [*self.observe.inputs.items(), *self.act.inputs.items()]
        if self.falls:
            lengths = dict(zip(POSTURE, (1, 4, joints), strict=True))
            if not (
                self.falls.inputs.items() <= lengths.items() and "fallen" in self.falls.outputs
            ):
                raise ValueError("its test for a fall takes an unknown input")
        given += [("observation", len(self.observe.outputs["observation"]))]
        given += [(name, len(self.act.outputs[name])) for name in (*TARGETS, "memory")]
        widths = [
            sizes["observation"],
            *(len(biases) for _, biases in network.layers[:-1]),
            actions,
        ]
        shapes = [(widths[0],)] * 2 + [s for i, j in pairwise(widths) for s in ((i, j), (j,))]
        arrays = network.arrays().values()
        if any(sizes[name] != size for name, size in given) or shapes != [a.shape for a in arrays]:
            raise ValueError("its parts are of sizes that do not fit together")
        if (
            not {*self.inputs} < {*sizes} - {"observation", *TARGETS}
            or "action" in self.observe.inputs
        ):
            raise ValueError("it has an unknown input")
        parts = ("standing_joints", "places", "axes", "feet", "signs", "offsets", "base_R_imu")
        numbers = (*arrays, self.memory, *(getattr(self.robot, name) for name in parts))
        if not all(np.isfinite(array).all() for array in numbers):
            raise ValueError("it holds a number that is not finite")
        if self.follows not in get_args(Follows) or not 1e-4 <= self.period <= 1:
            raise ValueError("its period, or what it follows, is unknown")

    @property
    def actions(self) -> int:
        """How many outputs the network has: one for each joint that it drives."""
        return len(self.network.layers[-1][1])

    @property
    def inputs(self) -> dict[str, int]:
        """The names and lengths of what one step needs."""
        both = {**self.observe.inputs, **self.act.inputs}
        return {name: size for name, size in both.items() if name != "action"}

    @property
    def is_for_servos(self) -> bool:
        """Whether its targets are for servos, which hold their own limits and tell no speeds."""
        return "joint_velocities" not in self.act.inputs

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Return one step's `TARGETS` and memory."""
        with np.errstate(all="ignore"):  # `act` stops the robot if anything is not finite
            action = self.network(self.observe(inputs)["observation"])
        return self.act({**inputs, "action": action})

    def to_bytes(self) -> bytes:
        """Return the content of a policy file."""
        parts = {name: x for name, x in vars(self).items() if name != "network" and x is not None}
        header = to_table(parts)
        return pack("policy", FORMAT_VERSION, header, self.network.arrays())

    @staticmethod
    def read(path: Path) -> "Definition":
        """Read a policy file."""
        with unpack(path, "policy", FORMAT_VERSION, MAX_BYTES) as (header, arrays):
            numbers = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
            count = sum(name.startswith("weights") for name in numbers)
            layers = [(numbers[f"weights{i}"], numbers[f"biases{i}"]) for i in range(count)]
            return Definition(
                task=str(header["task"]),
                follows=header["follows"],
                period=float(header["period"]),
                robot=Fingerprint(**header["robot"]),
                observations=dict(header["observations"]),
                memory=np.array(header["memory"], float).reshape(-1),
                observe=Graph(**header["observe"]),
                act=Graph(**header["act"]),
                network=Network(numbers["mean"], numbers["scale"], layers),
                training=dict(header["training"]),
                beams=_beams(header["beams"]) if "beams" in header else None,
                falls=Graph(**header["falls"]) if "falls" in header else None,
                scan=np.array(header["scan"], float) if "scan" in header else None,
            )


def _beams(table: Mapping[str, Any]) -> Beams:
    try:
        return Beams(**table)
    except ConfigError as error:
        raise ValueError("its beams are not valid") from error
