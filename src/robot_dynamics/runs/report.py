"""report.html: a verdict and plots, in one file that opens offline."""

import base64
import json
from html import escape
from typing import TYPE_CHECKING

from robot_dynamics.drawing import png
from robot_dynamics.runs.metrics import summary_lines, verdict
from robot_dynamics.runs.plots import FIGURES

if TYPE_CHECKING:
    from robot_dynamics.runs.record import Run

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h1.fell { color: #b3261e; } h2, p { margin-bottom: 0; } p { margin-top: 0; color: #555; }
th { text-align: left; padding-right: 2em; } img { width: 100%; } details { margin-top: 2em; }
"""


def write_report(run: "Run") -> str:
    """Return the page's text."""
    title = escape(verdict(run.robot.name, run.metrics))
    rows = (f"<tr><th>{label}<td>{escape(text)}" for label, text in summary_lines(run.metrics))
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{title}</title><style>{_STYLE}</style>",
        f'<h1 class="{"fell" if run.fell else "up"}">{title}</h1>',
        f"<table>{''.join(rows)}</table>",
    ]
    for heading, caption, draw in FIGURES:
        if figure := draw(run):
            encoded = base64.b64encode(png(figure)).decode()
            image = f'<img alt="{heading}" src="data:image/png;base64,{encoded}">'
            parts.append(f"<h2>{heading}</h2><p>{caption}</p>{image}")
    details = {
        "Repairs to the robot's file": "\n".join(run.robot.repairs),
        "Settings": json.dumps(run.settings, indent=1, ensure_ascii=False),
    }
    for heading, text in details.items():
        if text:
            parts.append(
                f"<details><summary>{heading}</summary><pre>{escape(text)}</pre></details>"
            )
    return "\n".join([*parts, "</html>\n"])
