"""Several controllers' tries of the terrain suite, side by side."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.evaluation.crossing import LADDERS, LEVELS, Crossing, hardest
from robot_dynamics.reports import Cell, Table, page
from robot_dynamics.robot import Robot


class TerrainCard:
    """`limits` has, by controller and kind of ground, the hardest size that was crossed, m."""

    def __init__(self, robot: Robot, tries: Mapping[str, Sequence[Crossing]]) -> None:
        self.robot, self.tries = robot, tries
        self._kinds = [*dict.fromkeys(x.kind for each in tries.values() for x in each)]
        self.limits = {
            name: {kind: hardest(each, kind) for kind in self._kinds}
            for name, each in tries.items()
        }
        self.passed = {name: any(sizes.values()) for name, sizes in self.limits.items()}

    def _text(self, kind: str, size: float | None) -> str:
        is_last = size == LADDERS[kind].size(self.robot, LEVELS)
        return f"{100 * size:.1f} cm{'+' * is_last}" if size else "none"

    def rows(self) -> list[list[str]]:
        """Return the card as text: a label, and then a cell for each controller."""
        return [
            [LADDERS[kind].label, *(self._text(kind, x[kind]) for x in self.limits.values())]
            for kind in self._kinds
        ]

    def verdict(self) -> Verdict:
        """Judge the suite. A controller fails if it crosses nothing, however easy."""
        sentences = []
        for name, sizes in self.limits.items():
            found = (f"{LADDERS[k].label.lower()} {self._text(k, x)}" for k, x in sizes.items())
            what = f"crosses: {', '.join(found)}" if self.passed[name] else "crosses nothing"
            sentences.append(f"{self.robot.name} with {name} {what}.")
        failed = [name for name, passed in self.passed.items() if not passed]
        sentences += [self.tries[name][-1].verdict for name in failed[:1]]
        advice = "Give the MPC --perceptive, or train a policy with --terrain and --perceptive."
        return Verdict(not failed, sentences[0], " ".join(sentences[1:]), advice * bool(failed))

    def to_csv(self) -> str:
        """Return a row for each try."""
        rows = [{"controller": name, **asdict(x)} for name, all in self.tries.items() for x in all]
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def report(self, verdict: Verdict) -> str:
        """Return the suite's page."""
        header, caption = (
            ["Ground", "Seed", "Reached", ""],
            "Every try, in the order of the search.",
        )
        tables = [Table(name, caption, header, [*map(_row, x)]) for name, x in self.tries.items()]
        return page(
            verdict,
            header=["In every try", *self.tries],
            rows=[[Cell(x, x == "none") for x in row] for row in self.rows()],
            tables=tables,
            figures=[],
            details={},
        )


def _row(x: Crossing) -> list[Cell]:
    texts = f"{x.kind}:{x.size:g}", str(x.seed), f"{x.reached:.1f} m"
    return [*map(Cell, texts), Cell(x.verdict or "crossed", not x.crossed)]
