"""A balancer's regulator, with the analysis of the whole loop that it closes."""

import math
from functools import cached_property
from typing import Any

from robot_dynamics._base.settings import to_table
from robot_dynamics.balancer.analysis import Margins, find_largest_lean, find_margins
from robot_dynamics.balancer.regulator import INPUTS, STATES, Regulator
from robot_dynamics.robot import floor_lean


class Design(Regulator):
    """A balancer's controller, u = -`gain` x for the `STATES` and `INPUTS`, and its margins.

    `A`, `B`, `Q` and `R` are the discrete problem that the gain solves. `settings` has every
    tolerance filled in. By default, settings are those of the robot's own TOML.
    """

    @cached_property
    def margins(self) -> Margins:
        """The margins of the whole loop, with its estimator and its motors."""
        return find_margins(self)

    @cached_property
    def largest_lean(self) -> float:
        """The largest lean from which the model recovers when let go at rest, rad.

        That is no more than the lean at which its body meets the floor.
        """
        return min(find_largest_lean(self), floor_lean(self.robot, self.axle)[0])

    def summary(self) -> dict[str, Any]:
        """Return the "settings" and the "metrics" that a run records."""
        motor = {"kind": self.motor.kind, **to_table(self.motor)}
        metrics = {
            "gain": self.gain.tolist(),
            "gain_states": list(STATES),
            "gain_inputs": list(INPUTS),
            "poles": [[pole.real, pole.imag] for pole in self.poles.tolist()],
            "is_stable": self.margins.is_stable,
            "gain_margin": list(self.margins.gain),
            "delay_margin": self.margins.delay,
            "largest_lean": self.largest_lean,
            "balance_lean": self.axle.balance_lean,
            "top_speed": self.top_speed if math.isfinite(self.top_speed) else None,
        }
        settings = {"lqr": self.settings, "parameters": self.parameters, "motor": motor}
        return {"settings": to_table(settings), "metrics": metrics}
