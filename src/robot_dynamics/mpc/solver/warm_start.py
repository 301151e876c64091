"""Machine code that gives each interval its times, its footfalls, its reference and a first guess.

The work is a hundred small copies and blends, which in NumPy take longer than linearising the
problem.
"""

from bisect import bisect_right
from collections.abc import Sequence
from ctypes import c_char_p, c_double, c_int64, c_void_p

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import (
    INDEX,
    POINTER,
    Batch,
    Function,
    Layout,
    Module,
    Type,
    Value,
    load_main,
)
from robot_dynamics.errors import ConfigError
from robot_dynamics.mpc.problem.plan import Plan, Reference
from robot_dynamics.mpc.solver.intervals import Sizes, interval_address

_REAL = Type("double")
_ARRAYS, _COUNTS = 9, 5


class WarmStart:
    """Writes the fields "iterate" and "node" of a `Node`'s layout."""

    def __init__(self, layout: Layout, weight: float) -> None:
        """`weight` is the robot's, N."""
        self._sizes, self._weight, ir = Sizes.of(layout), weight, str(_write_module(layout))
        arguments = [c_void_p, *[c_char_p] * _ARRAYS, *[c_int64] * _COUNTS, c_double]
        self._main = load_main(ir.encode(), lambda: ir, arguments)

    def __call__(
        self,
        batch: Batch,
        grid: tuple[Array, Array],
        footfalls: Array,
        reference: Reference,
        start: Array,
        guess: Plan | None,
    ) -> None:
        """Follow an earlier plan while it lasts; then hold the state, and carry the weight."""
        times, phases = grid
        earlier: Sequence[Array] = times, start, start, phases
        knots, known = 1, 0
        if guess is not None and (end := guess.times.item(-1)) > times.item(0):
            earlier = guess.times, guess.states, guess.inputs, guess.phases
            knots, known = len(guess.times), max(bisect_right(times.data, end) - 1, 0)
            states, inputs, _ = self._sizes
            shapes = [(knots,), (knots, states), (knots - 1, inputs), (knots - 1,)]
            if [(x.shape, x.itemsize) for x in earlier] != [(shape, 8) for shape in shapes]:
                raise ConfigError("The guess's arrays do not fit together. Give a solver's plan.")
        arrays = times, phases, footfalls, reference.times, reference.states, *earlier
        counts = batch.state.shape[1], batch.count, len(reference.times), knots, known
        self._main(batch.state_address, *[x.tobytes() for x in arrays], *counts, self._weight)


def _minimum(a: Value, b: Value) -> Value:
    return a.where(b < a, b)


class _Cursor:
    """Finds where times that never go backwards lie among some knots."""

    def __init__(self, main: Function, knots: Value, count: Value) -> None:
        self._main, self._knots, self._last = main, knots, count - 1
        self._index = main.allocate(INDEX, 1)
        self._index.store(0, main.constant(INDEX, 0))

    def locate(self, time: Value) -> tuple[Value, Value, Value]:
        """Return the knots before and after a time, and the share of the second."""

        def is_behind(_: Value) -> Value:
            after = self._index.load(INDEX, 0) + 1
            is_passed = ~(time < self._knots.load(_REAL, _minimum(after, self._last)))
            return (after < self._last) & is_passed

        with self._main.loop(is_behind):
            self._index.store(0, self._index.load(INDEX, 0) + 1)
        before = self._index.load(INDEX, 0)
        after = _minimum(before + 1, self._last)
        first, second = (self._knots.load(_REAL, index) for index in (before, after))
        share = ((time - first) / (second - first)).where(~(time > first), 0)
        return before, after, share.where(~(time < second), 1)


def _row(rows: Value, size: int, index: Value) -> Value:
    return rows.at(_REAL, index * size).load(Type("double", size), 0)


def _blend(rows: Value, size: int, before: Value, after: Value, share: Value) -> Value:
    first = _row(rows, size, before)
    return first + share.broadcast(size) * (_row(rows, size, after) - first)


def _write_module(layout: Layout) -> Module:
    module, (states, inputs, _) = Module(), Sizes.of(layout)
    legs = layout["foot_velocities"].numel() // 3
    main = module.function([POINTER] * (1 + _ARRAYS) + [INDEX] * _COUNTS + [_REAL], "main")
    memory, times, phases, footfalls, wanted_times, wanted_states = main.arguments[:6]
    old_times, old_states, old_inputs, old_phases = main.arguments[6:10]
    stride, count, wanted_knots, old_knots, known, weight = main.arguments[10:]
    wanted, old = _Cursor(main, wanted_times, wanted_knots), _Cursor(main, old_times, old_knots)

    with main.repeat(count) as index:
        node = interval_address(memory, layout, stride, index)

        def write(name: str, first: int, *values: Value) -> None:
            numbers = (value.lane(k) for value in values for k in range(value.type.lanes))
            for slot, number in enumerate(numbers, layout.fields[name].start + first):
                node.store(slot * layout.lanes, number)

        time, end = times.load(_REAL, index), times.load(_REAL, index + 1)
        feet = _row(footfalls, layout["node"].numel() - states - 2, phases.load(INDEX, index))
        write(
            "node", 0, _blend(wanted_states, states, *wanted.locate(time)), time, end - time, feet
        )

        before, after, share = old.locate(times.load(_REAL, _minimum(index, known)))
        write("iterate", 0, _blend(old_states, states, before, after, share))
        with main.only_if(index < known):  # as in `Plan.at`, an input is held up to an event
            after = _minimum(after, old_knots - 2)
            is_event = old_phases.load(INDEX, before).compare("ne", old_phases.load(INDEX, after))
            write(
                "iterate",
                states,
                _blend(old_inputs, inputs, before, after.where(is_event, before), share),
            )
        with main.only_if(~(index < known)):
            down = [feet.lane(k) for k in range(legs)]
            total, zero = sum(down[1:], down[0]), weight.like(0)
            load = weight / total.where(total < 1, 1)
            forces = [force for foot in down for force in (zero, zero, foot * load)]
            write("iterate", states, *forces, *[zero] * (inputs - len(forces)))
        located = old.locate(times.load(_REAL, _minimum(index + 1, known)))
        write("iterate", states + inputs, _blend(old_states, states, *located))
    return module
