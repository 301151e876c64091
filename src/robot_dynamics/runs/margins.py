"""Whether a balancer's margins are enough, from the metrics of its design."""

from collections.abc import Mapping
from typing import Any, NamedTuple

RETUNE = "Raise the rate, shorten the delay, or lower lqr.tolerances.torque."
_SMALL_LEAN, _SMALL_DELAY = 0.15, 0.005  # rad and s
_SMALL_GAIN = 1.3  # the factor, up or down, by which a real motor may well differ from its model


class Margin(NamedTuple):
    """One margin in words, with a warning if it is too small."""

    label: str
    text: str
    warning: str | None


def judged_margins(metrics: Mapping[str, Any]) -> list[Margin]:
    """Return the delay, gain and lean that a design bears; or else that it is not stable."""
    if not metrics["is_stable"]:
        return [
            Margin("Stability", "none: the loop is not stable", f"The loop is not stable. {RETUNE}")
        ]
    (least, most), lean = metrics["gain_margin"], metrics["largest_lean"]
    delay = f"{1000 * metrics['delay_margin']:.1f} ms more delay"
    gain = f"motors from {least:.2f} to {most:.1f} times as strong"
    return [
        _margin(
            "Delay",
            f"{delay}, against {1000 * _SMALL_DELAY:g} ms wanted",
            metrics["delay_margin"] >= _SMALL_DELAY,
            f"Only {delay} would topple it. {RETUNE}",
        ),
        _margin(
            "Gain",
            f"{gain}, against {1 / _SMALL_GAIN:.2f} to {_SMALL_GAIN:g} wanted",
            min(most, 1 / max(least, 1e-9)) >= _SMALL_GAIN,
            f"It balances only with {gain} as in its file. {RETUNE}",
        ),
        _margin(
            "Lean",
            f"recovers from {lean:.2f} rad, against {_SMALL_LEAN:g} wanted",
            lean >= _SMALL_LEAN,
            f"The robot recovers from a lean of only {lean:.2f} rad: its motors are too weak or "
            "too slow for its size, or the delay is too long.",
        ),
    ]


def _margin(label: str, text: str, is_enough: bool, warning: str) -> Margin:
    verdict = "enough" if is_enough else "too little"
    return Margin(label, f"{verdict}: {text}", None if is_enough else warning)
