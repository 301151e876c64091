"""CasADi graphs to vector machine code, with one independent problem in each lane.

This package is internal: its names may change between releases.
"""

from robot_dynamics.compiler.devices import Device as Device, aligned_zeros as aligned_zeros
from robot_dynamics.compiler.function import BatchFunction
from robot_dynamics.compiler.ir import (
    INDEX as INDEX,
    POINTER as POINTER,
    Function as Function,
    Module as Module,
    Type as Type,
    Value as Value,
    transposed as transposed,
)
from robot_dynamics.compiler.machine import (
    compiling_in_background as compiling_in_background,
    load_main as load_main,
)
from robot_dynamics.compiler.matrices import (
    FLOAT as FLOAT,
    Matrix as Matrix,
    WorkSpace as WorkSpace,
    multiply as multiply,
)
from robot_dynamics.compiler.memory import Batch, Layout, Records
from robot_dynamics.compiler.parameters import Parameters as Parameters
from robot_dynamics.compiler.program import Kernel, Program, each_block as each_block
from robot_dynamics.compiler.random import KEY_RANGE as KEY_RANGE
from robot_dynamics.compiler.traces import (
    Traced as Traced,
    compiled as compiled,
    load_module as load_module,
    remembered as remembered,
)
from robot_dynamics.compiler.transcendentals import exp as exp

__all__ = ["Batch", "BatchFunction", "Kernel", "Layout", "Program", "Records"]
