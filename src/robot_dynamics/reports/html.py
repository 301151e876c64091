"""The frame of every report.html: a verdict, replays and plots, in one file that opens offline."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from matplotlib.figure import Figure

from robot_dynamics.reports.drawing import png
from robot_dynamics.reports.player import script

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 1em auto; padding: 0 1em; }
h1 { font-size: 1.6em; overflow-wrap: anywhere; } h1.fell { color: #b3261e; }
h2, p { margin-bottom: 0; } p { margin-top: 0; color: #555; }
table { border-collapse: collapse; } tr:nth-child(even) { background: #f5f6f7; }
th, td { text-align: left; padding: 0.1em 1.5em 0.1em 0.3em; vertical-align: top; }
th { white-space: nowrap; } thead th { white-space: normal; overflow-wrap: anywhere; }
img { width: 100%; } details { margin-top: 2em; } pre { white-space: pre-wrap; }
.top { display: flex; flex-wrap: wrap; gap: 1.5em; align-items: start; }
.top > * { flex: 1 1 330px; margin: 0; } .top > table:has(thead) { flex-basis: 100%; }
canvas { width: 100%; height: 320px; background: #fafbfc; border-radius: 6px; cursor: grab; }
.replay div { display: flex; gap: 1em; } .replay input { flex: 1; } .replay output { width: 5em; }
.replay button { width: 5em; } figcaption { color: #555; overflow-wrap: anywhere; }
"""


def page(
    title: str,
    *,
    is_bad: bool,
    rows: Iterable[Sequence[str]],
    figures: Iterable[tuple[str, str, Figure]],
    details: Mapping[str, str],
    header: Sequence[str] = (),
    replays: Sequence[tuple[str, str]] = (),
) -> str:
    """Return a page. A figure comes with its heading and caption, and a replay with its caption."""
    head = "".join(f"<th>{escape(text)}" for text in header)
    body = "".join(
        f"<tr><th>{escape(label)}{''.join(f'<td>{escape(text)}' for text in cells)}"
        for label, *cells in rows
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f'<h1 class="{"fell" if is_bad else "up"}">{escape(title)}</h1><div class="top">',
        f"<table>{f'<thead><tr>{head}</thead>' * bool(header)}<tbody>{body}</table>",
        *(
            f"<figure>{html}<figcaption>{escape(text)}</figcaption></figure>"
            for text, html in replays
        ),
        "</div>",
    ]
    for heading, caption, figure in figures:
        encoded = base64.b64encode(png(figure)).decode()
        image = f'<img alt="{escape(heading)}" src="data:image/png;base64,{encoded}">'
        parts.append(f"<h2>{escape(heading)}</h2><p>{escape(caption)}</p>{image}")
    for heading, text in details.items():
        if text:
            parts.append(
                f"<details><summary>{heading}</summary><pre>{escape(text)}</pre></details>"
            )
    return "\n".join([*parts, script() if replays else "", "</html>\n"])
