"""A training's report.html: its result, and its learning curves."""

import json

import numpy as np

from robot_dynamics.learning import Worlds
from robot_dynamics.reports import learning_curves, page, replay
from robot_dynamics.training.history import CLOCKS
from robot_dynamics.training.result import Training, summary_lines

_REPLAY, _MAX_STEPS = 4.0, 200  # s
_PPO_METRICS = ("deviation", "kl", "value_loss", "learning_rate", "skipped", "blowups")


def _replay(training: Training, worlds: Worlds) -> str:
    """Run the policy without exploration from a reset, and return a replay of the first world."""
    task, network, qpos = worlds.task, training.policy.definition.network, []
    worlds.reset()
    for _ in range(min(round(_REPLAY / task.settings.period), _MAX_STEPS)):
        qpos.append(worlds.arrays.read("qpos")[0].copy())
        worlds.step(network(worlds.view(worlds.observed)))
    times = task.settings.period * np.arange(len(qpos))
    terrain = task.course.terrain if task.course else None
    return replay(task.robot, times, np.array(qpos), terrain, worlds.program.obstacles)


def write_report(training: Training, worlds: Worlds) -> str:
    """Return the page's text. Making its replay resets and steps the worlds."""
    rest = dict(training.history)
    steps, *_ = (rest.pop(name) for name in CLOCKS)
    terms = {name[7:]: rest.pop(name) for name in list(rest) if name.startswith("reward.")}
    ppo_metrics = {name: rest.pop(name) for name in _PPO_METRICS}
    rest["falls"] = rest["falls"] / np.maximum(rest["falls"] + rest.pop("timeouts"), 1e-12)
    figures = (
        ("Progress", "Against millions of steps. Falls are a share of the episodes.", rest),
        ("Reward terms", "Each term's mean per step, with its weight.", terms),
        (
            "The learner",
            "Its exploration, its change per update, and the critic's error.",
            ppo_metrics,
        ),
    )
    return page(
        training.verdict,
        is_bad=bool(training.advice),
        rows=[*(("Trouble", note) for note in training.advice), *summary_lines(training.metrics)],
        figures=[
            (title, text, learning_curves(steps, curves))
            for title, text, curves in figures
            if curves
        ],
        replays=[
            ("One world of our engine, with its noise and pushes.", _replay(training, worlds))
        ],
        details={"Settings": json.dumps(training.settings, indent=1, ensure_ascii=False)},
    )
