"""The one file of measured figures, and the tables that it feeds in the README and the manual."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from sides import RELEASE, ROOT

FILE = Path(__file__).with_name("results.json")
_TABLE = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


@dataclass(frozen=True)
class Figure:
    """One measure of ours, beside the release's and a peer's in the same unit.

    None is for what was not measured, and a text for what never came about.
    """

    part: str
    label: str
    unit: str  # more is better of one that ends in "/s"
    ours: float | str
    release: float | str | None = None
    peer: tuple[str, float | str] | None = None
    is_headline: bool = False

    def shown(self, value):
        return value if isinstance(value, str) else f"{float(f'{value:.3g}'):,g} {self.unit}"

    def beside(self, value):
        """Return another's value, and how many times better ours is."""
        if value is None:
            return ""
        if str in (type(value), type(self.ours)):
            return self.shown(value)
        ratio = self.ours / value if self.unit.endswith("/s") else value / self.ours
        return f"{self.shown(value)} ({ratio:.{1 + (ratio < 3)}f}×)"

    def row(self):
        peer = f"{self.peer[0]}: {self.beside(self.peer[1])}" if self.peer else ""
        return f"| {self.label} | {self.shown(self.ours)} | {self.beside(self.release)} | {peer} |"


def table(figures):
    head = [f"| | Now | Release {RELEASE} | The peer |", "|---|---|---|---|"]
    return "\n".join([*head, *(figure.row() for figure in figures)]) + "\n"


def read():
    """Return the machine, and its figures."""
    stored = json.loads(FILE.read_text(encoding="utf-8"))
    return stored["machine"], [Figure(**figure) for figure in stored["figures"]]


def pages():
    """Yield each page's path, and its text with the stored figures in it."""
    machine, figures = read()

    def filled(match):
        if match[2] == "machine":
            return f"{match[1]}Measured on {machine}.\n{match[3]}"
        is_shown = (
            x.is_headline if match[2] == "headlines" else x.part == match[2] for x in figures
        )
        return (
            match[1]
            + table(x for x, shown in zip(figures, is_shown, strict=True) if shown)
            + match[3]
        )

    for path in (ROOT / "README.md", ROOT / "docs/benchmarks.md"):
        yield path, _TABLE.sub(filled, path.read_text(encoding="utf-8"))


def save(machine, figures):
    """Replace the stored parts that were measured, and write the pages."""
    before, kept = read() if FILE.exists() else (machine, [])
    kept = [figure for figure in kept if figure.part not in {x.part for x in figures}]
    if kept and before != machine:
        raise SystemExit(f"The other figures are from {before}. Run every part to replace them.")
    stored = {"machine": machine, "figures": [vars(figure) for figure in (*kept, *figures)]}
    FILE.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
