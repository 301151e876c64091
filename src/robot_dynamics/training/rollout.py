"""Gathering experience: one call of machine code runs the networks and the worlds in turn.

Each block of worlds takes all its steps at once, so its state and the networks stay in the cache.
On a GPU, each thread runs the networks for its own world, and the two kernels are launched in turn.
"""

from ctypes import c_int64, c_void_p
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robot_dynamics.compiler import (
    FLOAT,
    INDEX,
    POINTER,
    Kernel,
    Matrix,
    Module,
    Type,
    Value,
    WorkSpace,
    aligned_zeros,
    each_block,
    load_module,
)
from robot_dynamics.learning import Worlds
from robot_dynamics.training.networks import Mlp, Passes

Floats = NDArray[np.float32]


class Rollout(NamedTuple):
    """Experience, by step and by world. Values are in the units of the returns' normaliser."""

    first: Floats  # (worlds, n): the first step's observations, and then the privileged ones
    inputs: Floats  # (steps, worlds, n): every step's, normalised
    noise: Floats  # (steps, worlds, joints): (action - mean) / standard deviation
    actions: Floats  # the same shape, in units of the task's `exploration`
    outcomes: Floats  # (steps, worlds, 3): the reward, terminated and truncated
    values: Floats  # (steps + 1, worlds)
    final_values: Floats  # (steps, worlds): where an episode is truncated, that of its last state


class Collector:
    """Runs an actor with noise in some worlds, for `steps` at a time."""

    def __init__(self, worlds: Worlds, actor: Mlp, critic: Mlp, steps: int) -> None:
        self._worlds, shape = worlds, (steps, worlds.count)
        layout, zeros = worlds.batch.layout, worlds.device.zeros
        given = layout.type, layout.device, {name: x.slots for name, x in layout.fields.items()}
        arguments = [c_void_p] * 4 + [c_int64] * 5 + [c_void_p] * 12
        self._main, work_size = load_module(_write_module, (*given, actor, critic), arguments)
        self._work = aligned_zeros((worlds.threads, work_size), np.float32)
        self._networks = [zeros((mlp.size,), np.float32) for mlp in (actor, critic)]
        widths = worlds.viewed, actor.widths[-1], actor.widths[-1], 3
        self._arrays = [zeros((*shape, width), np.float32) for width in widths]
        self._arrays += [zeros((steps + more, worlds.count), np.float32) for more in (1, 0)]

    def __call__(
        self,
        parameters: tuple[Floats, Floats],
        affine: Floats,
        deviations: Floats,
        rng: np.random.Generator,
    ) -> Rollout:
        """Return the next rollout, in memory that the next call writes over.

        `parameters` are the actor's and the critic's, and `affine` their inputs' normaliser.
        """
        worlds, device = self._worlds, self._worlds.device
        there = Rollout(worlds.view(), *self._arrays)
        there.noise[:] = device.upload(rng.standard_normal(there.noise.shape, np.float32))
        self._networks[0][:], self._networks[1][:] = map(device.upload, parameters)
        spread = np.array([worlds.task.settings.exploration, *deviations], np.float32)
        inputs = *self._networks, device.upload(affine), device.upload(spread), *self._arrays
        given = [device.address(x) for x in inputs]
        steps, count = there.final_values.shape
        works = dict(zip(worlds.batch.local_addresses, self._work, strict=True))

        def run(time: int, step: int | None, local: int, *block: Any) -> None:
            self._main(local, *block, time, steps, count, step, works[local].ctypes.data, *given)

        if device.is_gpu:
            for time in range(steps + 1):
                if time:
                    worlds.run(worlds.kernel)
                worlds.run(Kernel(partial(run, time, 0)))
        else:
            worlds.run(Kernel(partial(run, 0, worlds.kernel.address)))
        return Rollout(there.first, *map(device.download, self._arrays))


def _write_module(
    kind: Type, device: str, fields: dict[str, slice], actor: Mlp, critic: Mlp
) -> tuple[Module, int]:
    """Return the machine code's module, and the size of a thread's work space."""
    module, lanes, joints = Module(device), kind.lanes, actor.widths[-1]
    main = module.function([POINTER] * 4 + [INDEX] * 5 + [POINTER] * 12, "main")
    local, _, shared, _, _, stride, start, steps, count, step, work = main.arguments[:11]
    of_actor, of_critic, affine, spread = main.arguments[11:15]
    inputs, noise, actions, outcomes, values, final_values = main.arguments[15:]
    if device != "cpu":
        work = main.allocate(FLOAT, sum(width + 16 for width in (*actor.widths, *critic.widths)))
    space, own_counter = WorkSpace(work), main.allocate(INDEX, 1)
    acting, judging = Passes(actor, of_actor, space, lanes), Passes(critic, of_critic, space, lanes)
    viewed, zero = Type("float", critic.widths[0]), main.constant(INDEX, 0)

    def field(name: str) -> Matrix:
        """Return a field of the block, with a row for each world."""
        slots = fields[name]
        return Matrix(block.at(kind, slots.start), lanes, slots.stop - slots.start, 1, lanes)

    def evaluate(name: str, results: Value, first: Value) -> None:
        """Give the critic a field, normalised, and write each world's value."""
        with main.repeat(viewed.lanes) as i:
            mean, scale = (affine.load(FLOAT, i + k).broadcast(lanes) for k in (0, viewed.lanes))
            column = (field(name).transposed.load(i, 0, lanes) - mean) * scale
            for k in range(lanes):
                judging.inputs.store(k, i, column.lane(k))
        judging.forward()
        with main.repeat(present) as lane:
            results.store(first + lane, judging.outputs.load(lane))

    def act(first: Value) -> None:
        with main.repeat(present) as lane:
            inputs.at(FLOAT, (first + lane) * viewed.lanes).store(
                0, judging.inputs.load(lane, 0, viewed.lanes)
            )
            acting.inputs.store(lane, 0, judging.inputs.load(lane, 0, actor.widths[0]))
        acting.forward()
        with main.repeat(present) as lane, main.repeat(joints) as joint:
            at = (first + lane) * joints + joint
            stray = spread.load(FLOAT, joint + 1) * noise.load(FLOAT, at)
            action = acting.outputs.load(lane, joint) + stray
            actions.store(at, action)
            field("action").store(lane, joint, spread.load(FLOAT, 0) * action)

    def record(first: Value) -> None:
        with main.repeat(present) as lane:
            for k in range(3):
                outcomes.store((first + lane) * 3 + k, field("outcome").load(lane, k))
        with main.only_if((field("outcome").transposed.load(2, 0, lanes) > 0).any()):
            evaluate("final_view", final_values, first)

    with each_block(main, kind) as (number, block):
        left = count - number * lanes
        present = left.where(left > lanes, lanes)
        with main.repeat(steps + 1 if device == "cpu" else 1) as done:
            time = start + done
            first = time * count + number * lanes
            with main.only_if(time > 0):
                record(first - count)
            evaluate("view", values, first)
            with main.only_if(time < steps):
                act(first)
                if device == "cpu":
                    own_counter.store(0, zero)
                    main.call(step, local, block, shared, own_counter, zero + 1, stride)
    return module, space.size
