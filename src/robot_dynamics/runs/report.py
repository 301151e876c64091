"""A run's report.html."""

import json

from robot_dynamics.reports import BALANCER_FIGURES, LONGEST, RUN_FIGURES, Recording, page, replay
from robot_dynamics.runs.metrics import summary_lines, verdict

FIGURES = *RUN_FIGURES, *BALANCER_FIGURES


def write_report(run: Recording) -> str:
    """Return the page's text."""
    rows = run.trajectory
    motion = replay(run.robot, rows["time"], rows["qpos"], run.terrain, run.obstacles)
    return page(
        verdict(run.robot.name, run.metrics),
        is_bad=bool(run.metrics["fell"] or run.metrics.get("fault")),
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
