"""CasADi graphs to vector machine code, with one independent problem in each lane.

This package is internal: its names may change between releases.
"""

from robot_dynamics.compiler.function import BatchFunction
from robot_dynamics.compiler.memory import Batch, Layout, Records
from robot_dynamics.compiler.program import Kernel, Program

__all__ = ["Batch", "BatchFunction", "Kernel", "Layout", "Program", "Records"]
