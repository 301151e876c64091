"""The one answer to "did it work?", which the terminal, JSON, reports and the viewer all print."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_PARTS = ("is_done", "outcome", "why", "advice", "time")


@dataclass(frozen=True)
class Verdict:
    """Whether a job was done. `outcome`, `why` and `advice` are whole sentences, or empty."""

    is_done: bool
    outcome: str  # what happened, and when
    why: str = ""
    advice: str = ""  # what to try
    time: float | None = None  # s into a run at which it went wrong
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join(filter(None, (self.outcome, self.why, self.advice)))

    @property
    def unsaid_warnings(self) -> list[str]:
        """The warnings that the verdict's own sentences do not hold."""
        return [text for text in self.warnings if text not in str(self)]

    def to_table(self) -> dict[str, Any]:
        """Return the keys that a verdict has in JSON."""
        parts = {name: getattr(self, name) for name in _PARTS}
        return {"verdict": str(self), "verdict_parts": parts, "warnings": list(self.warnings)}

    @staticmethod
    def of_table(table: Mapping[str, Any]) -> "Verdict":
        """Return the verdict that `to_table` wrote."""
        is_done, *texts, time = (table["verdict_parts"][name] for name in _PARTS)
        outcome, why, advice = map(str, texts)
        time = None if time is None else float(time)
        return Verdict(bool(is_done), outcome, why, advice, time, (*map(str, table["warnings"]),))
