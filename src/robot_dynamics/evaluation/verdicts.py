"""An evaluation's verdict: whether the robot walks, and with which controller it walks best."""

from collections.abc import Mapping, Sequence

import numpy as np

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.evaluation.disturbances import DISTURBANCES
from robot_dynamics.evaluation.scorecard import Scorecard
from robot_dynamics.evaluation.walking import Trial, command_label, commands_left_out
from robot_dynamics.robot import Robot


def walking_verdict(robot: Robot, results: Mapping[str, Sequence[Trial]]) -> Verdict:
    """Judge the walking test. The best passes most commands, and then keeps its speed best."""
    passes = {name: sum(x.passed for x in trials) for name, trials in results.items()}
    count, left_out = len(next(iter(results.values()))), commands_left_out(robot)
    sentences = [
        f"{robot.name}{f' with {name}' * (list(results) != ['mpc'])} "
        f"{'passes' if passed == count else 'fails'} the walking test: "
        f"{passed} of {count} commands."
        for name, passed in passes.items()
    ]
    if len(results) > 1:
        errors = {name: _speed_error(trials) for name, trials in results.items()}
        best = max(results, key=lambda name: (passes[name], -errors[name]))
        is_tied = [*passes.values()].count(passes[best]) > 1
        reason = f", with the least speed error: {errors[best]:.3f} m/s on average" * is_tied
        failing = f" {sum(x < count for x in passes.values())} of {len(results)} did not pass."
        headline = f"The best is {best}{reason}." + failing * (min(passes.values()) < count)
        sentences.insert(0, headline if passes[best] else f"{robot.name} walks with none of them.")
    for name, trials in results.items():
        if first := next((trial for trial in trials if not trial.passed), None):
            lead = f"With {name}, at" if len(results) > 1 else "At"
            sentences.append(f"{lead} ({command_label(first.command)}): {first.failures[0]}")
    is_done = min(passes.values()) == count
    advice = "" if is_done else "Watch a command that failed, in its run's report."
    return Verdict(is_done, sentences[0], " ".join([*sentences[1:], *left_out]), advice)


def _speed_error(trials: Sequence[Trial]) -> float:
    return float(np.mean([x.figures["speed_error"] or 0.0 for x in trials if x.passed] or [0.0]))


def scorecard_verdict(card: Scorecard) -> Verdict:
    """Judge the robustness suite. The best bears the most, over each disturbance's scale."""
    name, failed = card.robot.name, [x for x, score in card.scores.items() if not score["passed"]]
    outcome = f"{name} does not walk with {', '.join(failed)}." if failed else ""
    advice = "The walking test shows why: leave out --suite robustness." * bool(failed)
    if not (walkers := [x for x in card.scores if x not in failed]):
        return Verdict(False, outcome, advice=advice)

    def borne(controller: str) -> float:
        limits = card.scores[controller]["limits"].items()
        return float(
            sum((x["mean"] - DISTURBANCES[k].first) / DISTURBANCES[k].step for k, x in limits)
        )

    best = max(walkers, key=borne)
    tied = [x for x in walkers if np.isclose(borne(x), borne(best))]
    if len(card.scores) == 1:
        return Verdict(True, f"{name} walks, up to these limits.")
    if len(tied) > 1:
        return Verdict(
            not failed, f"{name} bears as much with {' as with '.join(tied)}.", outcome, advice
        )
    return Verdict(
        not failed, f"The best is {best}: with it, {name} bears the most.", outcome, advice
    )
