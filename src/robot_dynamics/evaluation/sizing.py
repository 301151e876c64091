"""The sizing suite: what the walking test asks of each motor, and of the battery."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Array
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.errors import ConfigError
from robot_dynamics.evaluation.verdicts import walking_verdict
from robot_dynamics.evaluation.walking import Trial, command_label
from robot_dynamics.hardware import Motors
from robot_dynamics.reports import Table, page, torque_speed_plot
from robot_dynamics.robot import Robot

_BATTERY = 15.0  # W·h for each kg of robot: a tenth of its mass in lithium cells
_SETTLING = 0.5  # s
JOINT_HEADER = "", "peak N m", "rms N m", "peak rad/s", "of limit", "at limit", "mean W"
POWER_HEADER = "vx, vy, turn", "W", "minutes"


@dataclass(frozen=True, kw_only=True)
class SizingSettings(Settings):
    """What `--suite sizing` assumes."""

    battery: float | None = positive(None, 1e6)  # W·h that can be used; by default 15 for each kg
    electronics: float = bounded(0.0, 0, 1e5)  # W, drawn whatever the motors do
    # N·m/√W, at the joint. By default, that of a DC motor with the joint's two limits.
    motor_constant: float | None = positive(None)


class Sizing:
    """`figures` has, by controller, those of each joint and of each command that did not fall."""

    def __init__(
        self, robot: Robot, results: Mapping[str, Sequence[Trial]], settings: SizingSettings
    ) -> None:
        self.robot, self._results, self._motors = robot, results, Motors(robot)
        self.battery, self._electronics = (
            settings.battery or _BATTERY * robot.mass,
            settings.electronics,
        )
        self._heat = heat_factors(robot, settings)
        self._walks = {
            name: {command_label(x.command): _samples(x) for x in trials if not x.run.fell}
            for name, trials in results.items()
        }
        self.figures = {name: self._figures(walks) for name, walks in self._walks.items() if walks}

    def _powers(self, samples: Array) -> Array:
        """Return each joint's mean electrical power, W. Braking charges nothing."""
        speeds, torques = samples
        return np.maximum(speeds * torques + self._heat * torques**2, 0).mean(axis=0)

    def _figures(self, walks: dict[str, Array]) -> dict[str, Any]:
        speeds, torques = samples = np.concatenate([*walks.values()], axis=1)
        least, most = self._motors.bounds(speeds)
        available = np.abs(np.where(torques > 0, most, least)).clip(1e-9)
        columns = {
            "peak_torque": np.abs(torques).max(axis=0),
            "rms_torque": np.max([np.sqrt((x[1] ** 2).mean(axis=0)) for x in walks.values()], 0),
            "peak_speed": np.abs(speeds).max(axis=0),
            "share_of_limit": np.percentile(np.abs(torques) / available, 99.9, axis=0).clip(0, 1),
            "at_limit": self._motors.at_limit(torques, speeds).mean(axis=0),
            "power": self._powers(samples),
        }
        watts = {k: float(self._powers(x).sum()) + self._electronics for k, x in walks.items()}
        return {
            "joints": {
                name: {key: float(values[i]) for key, values in columns.items()}
                for i, name in enumerate(self.robot.joint_names)
            },
            "commands": {
                label: {"power": x, "minutes": 60 * self.battery / max(x, 1e-3)}
                for label, x in watts.items()
            },
        }

    def rows(self, name: str) -> tuple[list[list[str]], list[list[str]]]:
        """Return a controller's tables, under `JOINT_HEADER` and `POWER_HEADER`."""
        forms = {"joints": (".3g", ".3g", ".3g", ".0%", ".1%", ".3g"), "commands": (".1f", ".0f")}
        joints, commands = (
            [
                [label, *map(format, row.values(), form)]
                for label, row in self.figures[name][key].items()
            ]
            for key, form in forms.items()
        )
        return joints, commands

    def verdict(self) -> Verdict:
        """Judge the motors: they are enough if the walking test is passed on them."""
        walking, sentences = walking_verdict(self.robot, self._results), []
        for name, figures in self.figures.items():
            joint, own = max(
                figures["joints"].items(), key=lambda x: (x[1]["at_limit"], x[1]["share_of_limit"])
            )
            minutes = [x["minutes"] for x in figures["commands"].values()]
            sentences.append(
                f"With {name}, {joint} works hardest: it takes up to {own['share_of_limit']:.0%} "
                f"of its torque, and is at its limit for {own['at_limit']:.1%} of the time. A "
                f"battery of {self.battery:.3g} W h lasts {min(minutes):.0f} to "
                f"{max(minutes):.0f} minutes."
            )
        why = " ".join([*sentences, walking.why]).strip()
        advice = "The walking test shows why: leave out --suite sizing." * (not walking.is_done)
        return Verdict(walking.is_done, walking.outcome, why, advice)

    def report(self, verdict: Verdict) -> str:
        """Return the suite's page."""
        tables, figures, joints = list[Table](), [], len(self.robot.joints)
        for name in self.figures:
            by_joint, by_command = self.rows(name)
            caption = (
                "The rms is that of the hardest command. Of limit: at the speed of the moment."
            )
            tables.append(Table(f"{name}: joints", caption, JOINT_HEADER, by_joint))
            tables.append(
                Table(f"{name}: battery", f"{self.battery:.3g} W h.", POWER_HEADER, by_command)
            )
        samples = {k: np.concatenate([*x.values()], axis=1) for k, x in self._walks.items() if x}
        for i, joint in enumerate(self.robot.joints if samples else ()):
            points = {name: each[:, :, i].T for name, each in samples.items()}
            fastest, strongest = np.abs(np.vstack([*points.values()])).max(axis=0)
            speeds = np.linspace(-1, 1, 101) * min(joint.speed_limit, 10 * fastest + 1)
            bounds = [x[:, i] for x in self._motors.bounds(speeds[:, None] * np.ones(joints))]
            curve = np.c_[
                speeds, np.transpose(bounds).clip(-20 * strongest - 1, 20 * strongest + 1)
            ]
            caption = "Torque over speed. The lines are the most that the motor gives." * (not i)
            figures.append((joint.name, caption, torque_speed_plot(curve, points)))
        return page(verdict, rows=[], tables=tables, figures=figures, details={})


def heat_factors(robot: Robot, settings: SizingSettings) -> Array:
    """Return the heat in each winding, W, for a torque of 1 N·m."""
    if settings.motor_constant:
        return np.full(len(robot.joints), settings.motor_constant**-2)
    speeds, torques = robot.joint_values("speed_limit"), robot.joint_values("torque_limit")
    if not (is_known := np.isfinite(speeds + torques)).all():
        raise ConfigError(
            f"{robot.joint_names[is_known.argmin()]} lacks a torque or a speed limit, from which "
            "its heat follows. Give both in the robot TOML, or give sizing.motor_constant."
        )
    return speeds / torques


def _samples(trial: Trial) -> Array:
    """Return the speeds and the torques: (2, rows, joints)."""
    rows, first = trial.run.trajectory, round(_SETTLING / trial.run.settings["timestep"])
    return np.array([rows["qvel"][first:, 6:], rows["ctrl"][first:]])
