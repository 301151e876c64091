"""The scorecard: several controllers' trials of the robustness suite, side by side."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from robot_dynamics.evaluation.disturbances import DISTURBANCES, LEVELS
from robot_dynamics.evaluation.robustness import UNDISTURBED, Outcome
from robot_dynamics.robot import Robot


@dataclass(frozen=True)
class Interval:
    """A mean over seeds, and its 95% confidence interval."""

    mean: float
    low: float
    high: float


def mean_with_interval(samples: Sequence[float]) -> Interval:
    """Return Student's interval. A single sample has none, so it is given as both ends."""
    count, mean = len(samples), float(np.mean(samples))
    if count < 2:
        return Interval(mean, mean, mean)
    half_width = float(stdtrit(count - 1, 0.975) * np.std(samples, ddof=1) / np.sqrt(count))
    return Interval(mean, mean - half_width, mean + half_width)


class Scorecard:
    """`scores` has, by controller: passed, limits, cost_of_transport, peak_torques, rms_torques."""

    def __init__(self, robot: Robot, outcomes: Mapping[str, Iterable[Outcome]]) -> None:
        self.robot, self.outcomes = robot, {name: list(each) for name, each in outcomes.items()}
        tried = {x.disturbance for each in self.outcomes.values() for x in each}
        self._names = [name for name in DISTURBANCES if name in tried]
        self.scores = {name: self._score(each) for name, each in self.outcomes.items()}

    def _score(self, outcomes: list[Outcome]) -> dict[str, Any]:
        undisturbed = [x for x in outcomes if x.disturbance == UNDISTURBED]
        costs = [x.cost_of_transport for x in undisturbed if x.cost_of_transport is not None]
        peaks = np.max([x.peak_torques for x in undisturbed], axis=0).tolist()
        rms = np.sqrt(np.mean(np.square([x.rms_torques for x in undisturbed]), axis=0)).tolist()
        return {
            "passed": all(x.passed for x in undisturbed),
            "limits": {
                name: _limit(name, outcomes, [x.seed for x in undisturbed]) for name in self._names
            },
            "cost_of_transport": asdict(mean_with_interval(costs)) if costs else None,
            "peak_torques": dict(zip(self.robot.joint_names, peaks, strict=True)),
            "rms_torques": dict(zip(self.robot.joint_names, rms, strict=True)),
        }

    def rows(self) -> list[list[str]]:
        """Return the card as text: a label, and then a cell for each controller."""
        scores = list(self.scores.values())
        rows = [["Walks undisturbed", *("yes" if x["passed"] else "NO" for x in scores)]]
        for name in self._names:
            label = ", ".join(filter(None, (name.capitalize(), DISTURBANCES[name].unit)))
            rows.append(
                [label, *(_text(x["cost_of_transport"] and x["limits"][name]) for x in scores)]
            )
        rows.append(["Cost of transport", *(_text(x["cost_of_transport"]) for x in scores)])
        for joint in self.robot.joint_names:
            pairs = ((x["peak_torques"][joint], x["rms_torques"][joint]) for x in scores)
            rows.append([joint, *(f"{peak:.3g} peak, {rms:.3g} RMS" for peak, rms in pairs)])
        return rows

    def to_csv(self) -> str:
        """Return a row for each trial."""
        rows = []
        for controller, outcomes in self.outcomes.items():
            for row in ({"controller": controller, **asdict(x)} for x in outcomes):
                for kind in ("peak", "rms"):
                    pairs = zip(self.robot.joint_names, row.pop(f"{kind}_torques"), strict=True)
                    row |= {f"{kind}_torque.{joint}": torque for joint, torque in pairs}
                rows.append(row)
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()


def _limit(name: str, outcomes: list[Outcome], seeds: list[int]) -> dict[str, Any]:
    """Return the mean of the largest size that was passed with each seed, and its interval."""
    passes = [x for x in outcomes if x.disturbance == name and x.passed]
    levels = [max((x.level for x in passes if x.seed == seed), default=0) for seed in seeds]
    found, kind = mean_with_interval(levels), DISTURBANCES[name]
    # A seed's true limit is anywhere up to the next level, which it failed.
    low, high = sorted(map(kind.size, (max(found.low, 0), min(found.high + 1, LEVELS + 1))))
    interval = Interval(kind.size(found.mean), low, high)
    return asdict(interval) | {"unit": kind.unit, "off_scale": LEVELS in levels}


def _text(figure: Mapping[str, Any] | None) -> str:
    if not figure:
        return ""
    mean, low, high = (f"{figure[key]:.3g}" for key in ("mean", "low", "high"))
    return f"{mean}{'+' * figure.get('off_scale', False)} ({low} to {high})"
