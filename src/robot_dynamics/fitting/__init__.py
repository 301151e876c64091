"""Fitting a robot's motors and joints to logs of the real one."""

from robot_dynamics.fitting.procedure import fit
from robot_dynamics.fitting.report import fit_report as fit_report
from robot_dynamics.fitting.result import HEADER as HEADER, Fit

__all__ = ["Fit", "fit"]
