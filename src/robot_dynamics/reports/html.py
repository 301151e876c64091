"""The frame of every report.html: a verdict, replays and plots, in one file that opens offline."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from matplotlib.figure import Figure

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.reports.drawing import png
from robot_dynamics.reports.player import script

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 1em auto; padding: 0 1em;
  overflow-wrap: break-word; }
h1 { font-size: 1.45em; line-height: 1.25; margin: 0.4em 0; } h1.fell { color: #b3261e; }
h2 { font-size: 1.15em; margin: 1.2em 0 0; } p { margin: 0 0 0.3em; color: #555; }
header { margin-bottom: 1.2em; } header p { color: inherit; font-size: 1.05em; }
.warning { border-left: 4px solid #e69f00; background: #fff8e6; padding: 0.2em 0.6em; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; }
tr:nth-child(even) { background: #f5f6f7; } .missed { background: #fde3e1; color: #b3261e; }
th, td { text-align: left; padding: 0.1em 0.8em 0.1em 0.3em; vertical-align: top; }
table:has(thead) td, table:has(thead) tbody th { white-space: nowrap; }
img { width: 100%; } details { margin-top: 2em; } pre { white-space: pre-wrap; }
.top { display: flex; flex-wrap: wrap; gap: 1.5em; align-items: start; }
.top > * { flex: 1 1 330px; margin: 0; min-width: 0; } .top > :has(thead) { flex-basis: 100%; }
.plots { columns: 2 420px; gap: 2.5em; } .plots section { display: inline-block; width: 100%; }
canvas { width: 100%; height: 320px; border-radius: 6px; cursor: grab; touch-action: none; }
.replay div { display: flex; gap: 1em; } .replay input { flex: 1; min-width: 0; }
.replay output, .replay button { width: 5em; } figcaption { color: #555; }
"""


class Cell(NamedTuple):
    """A table's cell that is highlighted as a miss, or that links to a file beside the page."""

    text: str
    is_missed: bool = False
    link: str | None = None


class Table(NamedTuple):
    """A table under its own heading."""

    heading: str
    caption: str
    header: Sequence[str]
    rows: Iterable[Sequence[str | Cell]]


def page(
    verdict: Verdict,
    *,
    rows: Iterable[Sequence[str | Cell]],
    figures: Iterable[tuple[str, str, Figure]],
    details: Mapping[str, str],
    header: Sequence[str] = (),
    replays: Sequence[tuple[str, str]] = (),
    tables: Iterable[Table] = (),
) -> str:
    """Return a page. A figure comes with its heading and caption, and a replay with its caption."""
    title = escape(verdict.outcome)
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">',
        f"<title>{title}</title><style>{_STYLE}</style>",
        f'<header><h1 class="{"up" if verdict.is_done else "fell"}">{title}</h1>',
        *(f"<p>{escape(text)}</p>" for text in (verdict.why, verdict.advice) if text),
        *(f'<p class="warning">{escape(text)}</p>' for text in verdict.unsaid_warnings),
        f'</header><div class="top">{_table(header, rows)}',
        *(
            f"<figure>{html}<figcaption>{escape(text)}</figcaption></figure>"
            for text, html in replays
        ),
        "</div>",
        *(_section(x.heading, x.caption, _table(x.header, x.rows)) for x in tables),
        '<div class="plots">',
    ]
    for heading, caption, figure in figures:
        encoded = base64.b64encode(png(figure)).decode()
        image = f'<img alt="{escape(heading)}" src="data:image/png;base64,{encoded}">'
        parts.append(_section(heading, caption, image))
    parts.append("</div>")
    for heading, text in details.items():
        if text:
            parts.append(
                f"<details><summary>{heading}</summary><pre>{escape(text)}</pre></details>"
            )
    return "\n".join([*parts, script() if replays else "", "</html>\n"])


def _section(heading: str, caption: str, html: str) -> str:
    return f"<section><h2>{escape(heading)}</h2><p>{escape(caption)}</p>{html}</section>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str | Cell]]) -> str:
    head = "".join(f"<th>{escape(text)}" for text in header)
    body = "".join(
        f"<tr>{_cell('th', label)}{''.join(_cell('td', cell) for cell in cells)}"
        for label, *cells in rows
    )
    head = f"<thead><tr>{head}</thead>" * bool(header)
    return f'<div class="scroll"><table>{head}<tbody>{body}</table></div>'


def _cell(tag: str, cell: str | Cell) -> str:
    text, is_missed, link = Cell(cell) if isinstance(cell, str) else cell
    html = f'<a href="{quote(link)}">{escape(text)}</a>' if link else escape(text)
    return f'<{tag} class="missed">{html}' if is_missed else f"<{tag}>{html}"
