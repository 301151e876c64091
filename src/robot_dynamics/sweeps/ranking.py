"""A sweep's results, best first."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics._base.verdict import Verdict


class Ranking:
    """`trials` are the records in the file's order, and `rows` their means over seeds, best first.

    A row has rank, robot, values, score, margin, seeds, passes, errors, figures and policy: that of
    its best seed, within `folder`. A trial that ended in an error counts as a score of 0.
    """

    def __init__(
        self, folder: Path, suite: str, searched: Sequence[str], trials: list[dict[str, Any]]
    ) -> None:
        self.folder, self.suite, self.searched, self.trials = folder, suite, list(searched), trials
        groups = defaultdict(list)
        for trial in trials:
            groups[trial["trial"].rpartition("-")[0]].append(trial)
        ranked = sorted(groups.values(), key=lambda group: _merit(_row(group)), reverse=True)
        self._scores = {i: [_merit(x)[0] for x in group] for i, group in enumerate(ranked, 1)}
        rows = map(_row, ranked)
        self.rows: list[dict[str, Any]] = [{"rank": rank} | row for rank, row in enumerate(rows, 1)]

    @property
    def errors(self) -> dict[str, list[str]]:
        """Each error's message, with the trials that ended in it."""
        found = defaultdict(list)
        for trial in self.trials:
            if trial["error"]:
                found[trial["error"]].append(describe(trial))
        return dict(found)

    def _spread(self, row: dict[str, Any]) -> str:
        scores = self._scores[row["rank"]]
        return f"{min(scores):.3f} to {max(scores):.3f}" if len(scores) > 1 else "one seed"

    def _setting(self, row: dict[str, Any]) -> str:
        values = (f"{key} = {format_value(value)}" for key, value in row["values"].items())
        return " with ".join(filter(None, (row["robot"], ", ".join(values))))

    def judged(self) -> Verdict:
        """Return the verdict: the best setting, with its spread over seeds."""
        best, scores, count = self.rows[0], self._scores[1], len(self.trials)
        passes, broken = (sum(row[key] for row in self.rows) for key in ("passes", "errors"))
        why = f"{passes} of {count} trials passed{f'; {broken} broke' * bool(broken)}."
        if broken == count:
            return Verdict(False, "Every trial broke.", next(iter(self.errors)))
        seeds = (
            f" ({self._spread(best)} over {len(scores)} seeds)" if scores[1:] else " on one seed"
        )
        outcome = f"The best is {self._setting(best)}: a score of {best['score']:.3f}{seeds}."
        if len(self.rows) > 1 and min(scores) < max(self._scores[2]):
            why += f" Its seeds overlap those of {self._setting(self.rows[1])}, so it may be luck."
        if not (is_passed := any(row["passes"] == row["seeds"] for row in self.rows)):
            outcome = f"No setting passed{' on every seed' * bool(passes)}. {outcome}"
        advice = "The same command tries those that broke again." * bool(broken)
        return Verdict(is_passed and not broken, outcome, why, advice)

    def facts(self) -> dict[str, Any]:
        """Return the ranking as one object for JSON."""
        passed = any(row["passes"] == row["seeds"] for row in self.rows)
        return {
            "suite": self.suite,
            "passed": passed,
            "verdict": str(self.judged()),
            "ranking": self.rows,
            "trials": self.trials,
        }

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and the rows of a table for people."""
        header = ["Rank", "Robot", *self.searched, "Score", "Over seeds", "Margin", "Passed"]
        return header, [
            [
                str(row["rank"]),
                row["robot"],
                *map(format_value, row["values"].values()),
                f"{row['score']:.3f}",
                self._spread(row),
                f"{row['margin']:z.3f}",
                f"{row['passes']} of {row['seeds']}"
                + f", {row['errors']} broke" * bool(row["errors"]),
            ]
            for row in self.rows
        ]

    def to_csv(self) -> str:
        """Return the rows, with a column for each setting and figure."""
        lines = []
        for row in self.rows:
            rest = {name: x for name, x in row.items() if name not in ("values", "figures")}
            lines.append(
                rest | {k: format_value(x) for k, x in row["values"].items()} | row["figures"]
            )
        columns = list(dict.fromkeys(name for line in lines for name in line))
        writer = csv.DictWriter(text := io.StringIO(), columns)
        writer.writeheader()
        writer.writerows(lines)
        return text.getvalue()


def format_value(value: Any) -> str:
    """Return a setting's value much as TOML spells it."""
    return value if isinstance(value, str) else json.dumps(value)


def describe(trial: dict[str, Any]) -> str:
    """Return a trial's label: its robot, searched values and seed."""
    values = (f"{key} = {format_value(value)}" for key, value in trial["values"].items())
    return ", ".join([trial["robot"], *values, f"seed {trial['seed']}"])


def _merit(record: dict[str, Any]) -> tuple[float, float]:
    return record.get("score", 0.0), record.get("margin", -1.0)


def _row(trials: list[dict[str, Any]]) -> dict[str, Any]:
    figures: dict[str, list[float]] = defaultdict(list)
    for trial in trials:
        for name, value in trial.get("figures", {}).items():
            figures[name] += [value] * (value is not None)
    score, margin = np.mean([_merit(trial) for trial in trials], axis=0).tolist()
    return {
        "robot": trials[0]["robot"],
        "values": trials[0]["values"],
        "score": score,
        "margin": margin,
        "seeds": len(trials),
        "passes": sum(trial.get("passed", False) for trial in trials),
        "errors": sum(bool(trial["error"]) for trial in trials),
        "figures": {name: float(np.mean(x)) if x else None for name, x in figures.items()},
        "policy": max(trials, key=_merit).get("policy"),
    }
