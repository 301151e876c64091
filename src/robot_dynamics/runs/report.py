"""A run's report.html."""

import json
from typing import TYPE_CHECKING

from robot_dynamics.page import page
from robot_dynamics.replay import LONGEST, replay
from robot_dynamics.runs import balancer_plots, plots
from robot_dynamics.runs.metrics import summary_lines, verdict

if TYPE_CHECKING:
    from robot_dynamics.runs.record import Run


FIGURES = *plots.FIGURES, *balancer_plots.FIGURES


def write_report(run: "Run") -> str:
    """Return the page's text."""
    rows = run.trajectory
    motion = replay(run.robot, rows["time"], rows["qpos"], run.terrain, run.obstacles)
    return page(
        verdict(run.robot.name, run.metrics),
        is_bad=run.fell or bool(run.metrics.get("fault")),
        rows=summary_lines(run.metrics),
        figures=((title, text, figure) for title, text, draw in FIGURES if (figure := draw(run))),
        replays=[
            (
                f"Drag to look around.{' The last minute.' * (run.metrics['seconds'] > LONGEST)}",
                motion,
            )
        ],
        details={
            "Repairs to the robot's file": "\n".join(run.robot.repairs),
            "Settings": json.dumps(run.settings, indent=1, ensure_ascii=False),
        },
    )
