"""CasADi graphs to vector machine code, with one independent problem in each lane.

This package is internal: its names may change between releases.
"""

from robot_dynamics.compiler.memory import Batch, Layout
from robot_dynamics.compiler.program import BatchFunction, Kernel, Program

__all__ = ["Batch", "BatchFunction", "Kernel", "Layout", "Program"]
