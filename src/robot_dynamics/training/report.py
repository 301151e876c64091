"""A training's report.html: its result, and its learning curves."""

import json

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.learning import Worlds
from robot_dynamics.reports import learning_curves, page, replay
from robot_dynamics.training.history import CLOCKS
from robot_dynamics.training.result import Training, summary_lines

_REPLAY, _MAX_STEPS, _MAX_COMMANDS = 4.0, 200, 4  # s, and counts
_PPO_METRICS = ("deviation", "kl", "value_loss", "learning_rate", "skipped", "blowups")
_TITLES = {  # by column of metrics.csv
    "reward": "reward per step",
    "falls": "share of episodes that end in a fall",
    "speed": "speed (m/s)",
    "asked_speed": "speed asked for (m/s)",
    "speed_error": "speed error (m/s)",
    "turn_error": "turn error (rad/s)",
    "success": "share of success",
    "goals": "goals per episode",
    "level": "share of the ground's full difficulty",
    "mastered_cm": "size that three robots in four master (cm)",
    "deviation": "noise in its actions",
    "kl": "change per update (KL divergence, nats)",
    "value_loss": "the critic's squared error",
    "skipped": "share of updates skipped",
    "blowups": "worlds that blew up, per step",
}


def _replay(training: Training, worlds: Worlds) -> tuple[str, str]:
    """Run the policy without exploration from a reset. Return one world's caption and replay."""
    task, network = worlds.task, training.policy.definition.network
    field = {"velocity": "task.command", "goal": "task.goal"}.get(task.follows or "")
    worlds.reset()
    try:
        asked = worlds.arrays.read(field) if field else None
    except KeyError:  # a task of the user's, which keeps its command in some other way
        asked = None
    # The first world that is asked to go ahead shows more than one that is asked to stand.
    world = 0 if asked is None else int(np.argmax(asked[:, 0] >= 0.6 * asked[:, 0].max()))
    qpos, commands = [], dict[str, float]()
    for step in range(min(round(_REPLAY / task.settings.period), _MAX_STEPS)):
        qpos.append(worlds.arrays.read("qpos")[world].copy())
        if field and asked is not None:
            words = _in_words(task.follows, worlds.arrays.read(field)[world].tolist())
            commands.setdefault(words, step * task.settings.period)
        worlds.step(network(worlds.view(worlds.observed)))
    times = task.settings.period * np.arange(len(qpos))
    terrain = task.course.terrain if task.course else None
    parts = [f"from {time:.1f} s, {words}" for words, time in commands.items()][:_MAX_COMMANDS]
    job = f"It was asked: {'; '.join(parts)}." if parts else f"Its task is {task.name}."
    motion = replay(task.robot, times, np.array(qpos), terrain, worlds.obstacles)
    return f"One world of our engine, with its noise and pushes. {job}", motion


def _in_words(follows: str | None, asked: list[float]) -> str:
    if follows == "goal":
        return f"to go to ({asked[0]:z.1f}, {asked[1]:z.1f})"
    units = ["m/s forward", *["m/s left"] * (len(asked) > 2), "rad/s of turn"]
    parts = [f"{x:z.2f} {unit}" for x, unit in zip(asked, units, strict=False) if x]
    return ", ".join(parts) or "to stand"


def _titled(curves: dict[str, Array]) -> dict[str, Array]:
    return {_TITLES.get(name, name.replace("_", " ")): values for name, values in curves.items()}


def write_report(training: Training, worlds: Worlds, verdict: Verdict) -> str:
    """Return the page's text. Making its replay resets and steps the worlds."""
    rest = dict(training.history)
    steps, *_ = (rest.pop(name) for name in CLOCKS)
    terms = {name[7:]: rest.pop(name) for name in list(rest) if name.startswith("reward.")}
    ppo_metrics = {name: rest.pop(name) for name in _PPO_METRICS}
    rest["falls"] = rest["falls"] / np.maximum(rest["falls"] + rest.pop("timeouts"), 1e-12)
    figures = (
        ("Progress", "In our engine, with its noise and pushes.", _titled(rest)),
        ("Reward terms", "Each term's mean per step, with its weight.", terms),
        (
            "The learner",
            "Its exploration, its change per update, and the critic's error.",
            _titled(ppo_metrics),
        ),
    )
    return page(
        verdict,
        rows=summary_lines(training.metrics),
        figures=[
            (title, text, learning_curves(steps, curves))
            for title, text, curves in figures
            if curves
        ],
        replays=[_replay(training, worlds)],
        details={"Settings": json.dumps(training.settings, indent=1, ensure_ascii=False)},
    )
