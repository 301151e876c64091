"""A training's report.html: what it came to, and its learning curves."""

import json

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics.learning.worlds import Worlds
from robot_dynamics.orientation import Array
from robot_dynamics.page import page
from robot_dynamics.replay import replay
from robot_dynamics.training.history import CLOCKS
from robot_dynamics.training.result import Training, summary_lines

_REPLAY, _MOST_STEPS = 4.0, 200  # s
_ACROSS = 5  # panels
_OF_PPO = ("deviation", "kl", "value_loss", "learning_rate", "skipped", "blowups")


def _curves(steps: Array, curves: dict[str, Array]) -> Figure:
    rows = -(-len(curves) // _ACROSS)
    figure = Figure(figsize=(11, 1.65 * rows + 0.2))
    grid = figure.add_gridspec(rows, _ACROSS, wspace=0.35, hspace=0.55)
    grid.update(left=0.055, right=0.99, bottom=0.25 / figure.get_figheight())
    grid.update(top=1 - 0.25 / figure.get_figheight())
    for place, (name, values) in enumerate(curves.items()):
        axes = figure.add_subplot(grid[place])
        axes.plot(steps / 1e6, values, lw=1.2, color="#0072b2", marker="." * (len(steps) == 1))
        axes.set_title(name, fontsize=9, pad=3, y=1, parse_math=False)
        axes.locator_params(nbins=3)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _replay(training: Training, worlds: Worlds) -> str:
    """Let the policy, with no exploration, begin new episodes, and show the first world's."""
    task, network, qpos = worlds.task, training.policy.definition.network, []
    worlds.reset()
    for _ in range(min(round(_REPLAY / task.settings.period), _MOST_STEPS)):
        qpos.append(worlds.arrays.read("qpos")[0].copy())
        worlds.step(network(worlds.view(worlds.observed)))
    times = task.settings.period * np.arange(len(qpos))
    terrain = task.course.terrain if task.course else None
    return replay(task.robot, times, np.array(qpos), terrain, worlds.program.obstacles)


def write_report(training: Training, worlds: Worlds) -> str:
    """Return the page's text. The worlds are stepped on, for its replay."""
    rest = dict(training.history)
    steps, *_ = (rest.pop(name) for name in CLOCKS)
    terms = {name[7:]: rest.pop(name) for name in list(rest) if name.startswith("reward.")}
    of_ppo = {name: rest.pop(name) for name in _OF_PPO}
    rest["falls"] = rest["falls"] / np.maximum(rest["falls"] + rest.pop("timeouts"), 1e-12)
    figures = (
        ("Progress", "Against millions of steps. Falls are a share of the episodes.", rest),
        ("Reward terms", "Each one's mean per step, with its weight.", terms),
        ("The learner", "Its exploration, its change per update, and the critic's error.", of_ppo),
    )
    return page(
        training.verdict,
        is_bad=bool(training.advice),
        rows=[*(("Trouble", note) for note in training.advice), *summary_lines(training.metrics)],
        figures=[
            (title, text, _curves(steps, curves)) for title, text, curves in figures if curves
        ],
        replays=[
            ("One world of our engine, with its noise and pushes.", _replay(training, worlds))
        ],
        details={"Settings": json.dumps(training.settings, indent=1, ensure_ascii=False)},
    )
