"""The frame of every report.html: a verdict, a table and plots, in one file that opens offline."""

import base64
from collections.abc import Iterable, Mapping
from html import escape

from matplotlib.figure import Figure

from robot_dynamics.drawing import png

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h1.fell { color: #b3261e; } h2, p { margin-bottom: 0; } p { margin-top: 0; color: #555; }
th { text-align: left; padding-right: 2em; vertical-align: top; }
img { width: 100%; } details { margin-top: 2em; }
"""


def page(
    title: str,
    *,
    is_bad: bool,
    rows: Iterable[tuple[str, str]],
    figures: Iterable[tuple[str, str, Figure]],
    details: Mapping[str, str],
) -> str:
    """Return a page. Each figure comes with its heading and caption, which are ours, not text."""
    cells = (f"<tr><th>{label}<td>{escape(text)}" for label, text in rows)
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f'<h1 class="{"fell" if is_bad else "up"}">{escape(title)}</h1>',
        f"<table>{''.join(cells)}</table>",
    ]
    for heading, caption, figure in figures:
        encoded = base64.b64encode(png(figure)).decode()
        image = f'<img alt="{heading}" src="data:image/png;base64,{encoded}">'
        parts.append(f"<h2>{heading}</h2><p>{caption}</p>{image}")
    for heading, text in details.items():
        if text:
            parts.append(
                f"<details><summary>{heading}</summary><pre>{escape(text)}</pre></details>"
            )
    return "\n".join([*parts, "</html>\n"])
