"""A run's report.html."""

import json
from collections.abc import Iterator

from robot_dynamics.reports import (
    BALANCER_FIGURES,
    LONGEST,
    RUN_FIGURES,
    Cell,
    Recording,
    Table,
    page,
    replay,
)
from robot_dynamics.runs.margins import judged_margins
from robot_dynamics.runs.metrics import summary_lines

FIGURES = *RUN_FIGURES, *BALANCER_FIGURES


def write_report(run: Recording) -> str:
    """Return the page's text."""
    rows = run.trajectory
    motion = replay(run.robot, rows["time"], rows["qpos"], run.terrain, run.obstacles)
    return page(
        run.verdict,
        rows=summary_lines(run.metrics),
        tables=_design(run) if "gain" in run.metrics else (),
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


def _design(run: Recording) -> Iterator[Table]:
    """Yield what a builder needs of a balancer's design."""
    metrics = run.metrics
    margins = [(x.label, Cell(x.text, bool(x.warning))) for x in judged_margins(metrics)]
    yield Table("Margins", "How much error the design bears.", (), margins)
    gains = zip(metrics["gain_states"], *metrics["gain"], strict=True)
    yield Table(
        "Gains",
        "N·m at each wheel for a unit of each state, in m, rad and s.",
        ("State", *metrics["gain_inputs"]),
        [(state, *(f"{x:.4g}" for x in values)) for state, *values in gains],
    )
    way = (
        "Run the same command with --export balance.h. That writes this controller, with its "
        "filter, as one C header. Run the header's bench check before the first try."
    )
    yield Table(
        "Firmware", way if metrics["is_stable"] else "None, until the loop is stable.", (), ()
    )
