"""Which error in a balancer's description topples it first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, to_table
from robot_dynamics.balancer.design import Design
from robot_dynamics.balancer.electronics import ImuErrors
from robot_dynamics.balancer.mistakes import MAX_MULTIPLE, MISTAKES, possible
from robot_dynamics.errors import check_types
from robot_dynamics.jobs import usable_cpus

_ALONE = 0.75  # of the robots have one error each; the others have all at once


@dataclass(frozen=True)
class Limit:
    """The least error of one parameter, in one direction, that toppled the robot."""

    parameter: str
    label: str
    value: float  # a factor or an amount
    text: str  # the value, as text
    size: float  # in multiples of the usual error


@dataclass(frozen=True)
class Sweep:
    """What a sweep found. An error that never toppled the robot has no limit."""

    robots: int
    limits: tuple[Limit, ...]  # the smallest first
    survival: float  # the share that stayed up with every usual error at once

    @property
    def verdict(self) -> str:
        """One sentence on which error topples the robot first."""
        if not self.limits:
            return f"No error topples it, up to {MAX_MULTIPLE:g} times the usual."
        if not (first := self.limits[0]).size:
            return "It topples with no error at all."
        return (
            f"The {first.label} topples it first, at {first.text}: {first.size:.2g} times the "
            "usual error."
        )

    def to_table(self) -> dict[str, Any]:
        """Return the result as plain values."""
        return {"verdict": self.verdict, **to_table(self)}


@dataclass(frozen=True)
class _Sizes(Settings):
    robots: int = bounded(4096, 128, 1_000_000)
    seconds: float = bounded(5.0, 1, 60)
    seed: int = bounded(0, 0)
    threads: int = bounded(1, 1, 1024)


def sweep(
    design: Design,
    robots: int = 4096,
    seconds: float = 5.0,
    *,
    imu: ImuErrors | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Sweep:
    """Try the design's firmware on robots that differ from its own, in our engine.

    Each is let go leaning, drives a curve, stops and is pushed. Errors are compared as multiples
    of what is usual for each parameter.
    """
    from robot_dynamics.balancer.fleet import Fleet

    check_types(design=(design, Design), imu=(imu, ImuErrors | None))
    given = _Sizes(robots, seconds, seed, usable_cpus() if threads is None else threads)
    names, rng = possible(design), np.random.default_rng(given.seed)
    ways = [(name, sign) for name in names for sign in MISTAKES[name].directions]
    levels = np.linspace(0, MAX_MULTIPLE, int(_ALONE * given.robots / len(ways)))
    alone = len(ways) * len(levels)

    sizes = {name: np.zeros(given.robots) for name in MISTAKES}
    for index, (name, sign) in enumerate(ways):
        sizes[name][index * len(levels) :][: len(levels)] = sign * levels
    for name in names:
        signs = rng.choice(MISTAKES[name].directions, given.robots - alone)
        sizes[name][alone:] = signs * rng.random(len(signs))
    errors = {name: MISTAKES[name].value(size) for name, size in sizes.items()}
    fell = Fleet(design, imu or ImuErrors()).falls(errors, given.seconds, given.seed, given.threads)

    limits = []
    for (name, sign), falls in zip(ways, fell[:alone].reshape(len(ways), -1), strict=True):
        if falls.any():
            mistake, size = MISTAKES[name], float(levels[falls.argmax()])
            value, text = float(mistake.value(sign * size)), mistake.text(sign * size)
            limits.append(Limit(name, mistake.label, value, text, size))
    ordered = tuple(sorted(limits, key=lambda limit: limit.size))
    return Sweep(given.robots, ordered, 1 - float(fell[alone:].mean()))
