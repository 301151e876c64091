"""The result of a training."""

from dataclasses import dataclass, field
from typing import Any

from robot_dynamics._base.types import Array
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.policy import Policy


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """A trained policy and its history. Metrics are named as the columns of metrics.csv."""

    policy: Policy
    metrics: dict[str, float]  # at the end
    advice: list[str]  # on each sign of trouble
    history: dict[str, Array] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)

    @property
    def verdict(self) -> str:
        """One sentence on what was done."""
        definition, metrics = self.policy.definition, self.metrics
        return (
            f"Trained {definition.robot.name} on {definition.task} for "
            f"{metrics['steps']:,.0f} steps in {metrics['seconds']:.0f} s."
        )


def own_verdict(training: Training) -> Verdict:
    """Judge a training by its own figures, for a task that has no test in MuJoCo."""
    outcome = training.verdict + " It has not learnt the task well." * bool(training.advice)
    return Verdict(not training.advice, outcome, " ".join(training.advice))


def summary_lines(figures: dict[str, float]) -> list[tuple[str, str]]:
    """Return labels and texts for a row of figures."""
    ended, lines = figures["falls"] + figures["timeouts"], []
    if "speed" in figures:
        asked = f", asked {figures['asked_speed']:.2f}" if "asked_speed" in figures else ""
        lines.append(("Speed", f"{figures['speed']:z.2f} m/s{asked}"))
    lines.append(("Falls", f"{figures['falls'] / ended if ended else 0:.0%} of episodes"))
    if "goals" in figures:
        lines.append(("Goals", f"{figures['goals']:.2f} an episode"))
    if "level" in figures:
        mastered = f", {figures['mastered_cm']:.0f} cm mastered" if "mastered_cm" in figures else ""
        lines.append(("Ground", f"level {figures['level']:.0%}{mastered}"))
    terms = (f"{name[7:]} {x:z.3f}" for name, x in figures.items() if name.startswith("reward."))
    return [*lines, ("Reward", f"{figures['reward']:z.3f} a step: {', '.join(terms)}")]
