"""Live plots in the panel."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_dynamics.reports import LEG_COLORS
from robot_dynamics.viewer.window import Window

_POINTS, _SENT_EVERY = 180, 6  # frames


class Chart:
    """The last seconds of some signals. One named "asked" is dashed, in the colour before it."""

    def __init__(self, window: Window, names: Sequence[str], unit: str) -> None:
        self._rows: deque[tuple[float, ...]] = deque(maxlen=_POINTS)
        self._added = 0
        series: list[Any] = [{"label": "s"}]
        colors = iter(LEG_COLORS)
        for name in names:
            is_asked = name == "asked"
            stroke = series[-1]["stroke"] if is_asked else next(colors)
            label = f"{series[-1]['label']} asked" if is_asked else name
            series.append(
                {"label": label, "stroke": stroke, "width": 1.5, "dash": [4, 3] * is_asked}
            )
        plain = {"font": "10px sans-serif", "ticks": {"show": False}, "gap": 3}
        upright = {
            "size": 30,
            "space": 20,
            "label": unit,
            "labelSize": 14,
            "labelFont": plain["font"],
        }
        axes: Any = plain | {"size": 18}, plain | upright
        self._plot = window.gui.add_uplot(
            tuple(np.zeros((len(series), 1))),
            tuple(series),
            scales={"x": {"time": False}},
            axes=axes,
            legend={"live": False},
            height=122,
            padding=(8, 10, 0, 0),
        )

    def clear(self) -> None:
        """Start again."""
        self._rows.clear()

    def add(self, time: float, *values: float) -> None:
        """Append an instant, unless it is the last one again."""
        if self._rows and time <= self._rows[-1][0]:
            return
        self._rows.append((time, *values))
        self._added += 1
        if self._added % _SENT_EVERY == 0:
            self._plot.data = tuple(np.nan_to_num(np.transpose(self._rows)))
