"""The one place where a run is judged, against what it was asked to do."""

from dataclasses import replace
from typing import TypeVar

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.orientation import tilt_of
from robot_dynamics.runs.causes import Cause, causes, failed_solves, faults_of_design, late_commands
from robot_dynamics.runs.data import RunData
from robot_dynamics.runs.following import following, goal_distance

R = TypeVar("R", bound=RunData)
_TIPPED = 0.5  # rad
_SLOWER = "Ask for less, or try another controller."


def judged(run: R) -> R:
    """Return a run with its verdict among its metrics."""
    distance = goal_distance(run.trajectory)
    run = replace(
        run, metrics=run.metrics | ({} if distance is None else {"goal_distance": distance})
    )
    verdict = _judge(run)
    doubts = [cause.why for cause in (*late_commands(run), *failed_solves(run))]
    warnings = (*run.metrics.get("limitations", ()), *doubts)
    return with_verdict(run, replace(verdict, warnings=warnings))


def with_verdict(run: R, verdict: Verdict) -> R:
    """Return a run that has another verdict."""
    return replace(run, metrics=run.metrics | {"followed": verdict.is_done} | verdict.to_table())


def verdict_of(run: RunData) -> Verdict:
    """Return the verdict that a run holds. One that holds none is judged now."""
    return Verdict.of_table(run.metrics) if "verdict_parts" in run.metrics else _judge(run)


def _judge(run: RunData) -> Verdict:
    name, metrics, rows = run.robot.name, run.metrics, run.trajectory
    seconds, end = f"{metrics['seconds']:.4g} s", float(rows["time"][-1])
    if metrics.get("fault"):
        return Verdict(False, f"{name} was stopped after {seconds}.", metrics["fault"], time=end)
    if metrics.get("got_up") is False:
        outcome = f"{name} started fallen, and did not get up in {seconds}."
        return Verdict(False, outcome, advice="Start it upright, or teach a policy to get up.")
    if run.fell:
        how = "It tipped over." if tilt_of(rows["qpos"][-1, 3:7]) > _TIPPED else "It sank down."
        found = causes(run, end, end) or [Cause(how, _SLOWER)]
        return _failure(f"{name} fell{found[0].place} after {seconds}.", found, end)

    timestep = run.settings.get("timestep") or metrics["seconds"] / len(rows["time"])
    if (up_since := metrics.get("up_since")) is not None:  # only the time since then is judged
        count, last = metrics.get("recoveries", 1), int(rows["time"].searchsorted(up_since))
        name += f" got up{f' {count} times, last' * (count > 1)} at {up_since:.2f} s, and then"
        rows, seconds = {k: x[last:] for k, x in rows.items()}, f"{end - rows['time'][last]:.3g} s"
    result = following(run.robot, rows, timestep)
    if found := [*faults_of_design(run)]:
        return _failure(f"{name} is not balanced, though it did not fall in {seconds}.", found)
    if result is None:
        return Verdict(True, f"{name} stayed up for {seconds}.")
    if result.is_followed:
        return Verdict(True, f"{name} stayed up for {seconds}, and {result.text}.")
    found = causes(run, result.start, result.end)
    if result.is_hurried:
        found.append(Cause("", "It may only need more time: raise --seconds."))
    if result.advice:
        found.insert(0, Cause("", result.advice))
    place = next((cause.place for cause in found if cause.place), "")
    return _failure(
        f"{name} {result.text.format(at=place)}.", found, result.start if result.is_stuck else None
    )


def _failure(outcome: str, found: list[Cause], time: float | None = None) -> Verdict:
    why = " ".join(cause.why for cause in found if cause.why)
    advice = next((cause.advice for cause in found if cause.advice), "" if found else _SLOWER)
    return Verdict(False, outcome, why, advice, time)
