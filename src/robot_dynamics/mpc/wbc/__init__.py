"""Whole-body control: from a plan and a measurement to joint torques."""

from robot_dynamics.mpc.wbc.control import WholeBodyControl

__all__ = ["WholeBodyControl"]
