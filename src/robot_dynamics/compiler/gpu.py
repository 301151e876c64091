"""From LLVM IR to a kernel on an NVIDIA GPU, with one problem in each thread.

LLVM writes PTX, and the driver turns that into the card's own code. CuPy holds the memory and
launches the kernels.
"""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from robot_dynamics.errors import ConfigError, needing_extra

WARP = 32  # threads that run in step, and the lanes of a block
_TRIPLE = "nvptx64-nvidia-cuda"
_OLDEST_CARD = "sm_75"  # Turing, which is also the oldest that CUDA 13 takes
# Warps that start together share their fetching of the code, but a few are best spread out.
_MOST_TOGETHER, _FEWEST_GROUPS = 8, 256


@cache
def cupy() -> Any:
    """Return the module `cupy`, or raise an error that says what is missing."""
    with needing_extra("cuda", "The device cuda"):
        import cupy
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise ConfigError(
            f"No CUDA GPU can be used ({error}). The device cuda needs an NVIDIA card, from 2018 "
            "on, and a driver for CUDA 13. Leave it out to use the CPU."
        ) from None
    return cupy


def emit_ptx(ir: str) -> bytes:
    """Return the PTX for a module's text."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=_OLDEST_CARD, opt=2)
    module = llvm.parse_assembly(ir)
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    module.verify()
    return machine.emit_assembly(module).encode()


def link_ptx(code: bytes) -> Callable[..., None]:
    """Return a function that launches `main`, and does not wait for it.

    Its arguments are addresses and whole numbers. The fifth is the number of blocks.
    """
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "kernel.ptx")).write_bytes(code)
        main = cupy().RawModule(path=str(path)).get_function("main")

    def launch(*arguments: int) -> None:
        together = min(max(arguments[4] // _FEWEST_GROUPS, 1), _MOST_TOGETHER)
        if groups := -(-arguments[4] // together):
            main((groups,), (WARP * together,), tuple(map(np.int64, arguments)))

    return launch
