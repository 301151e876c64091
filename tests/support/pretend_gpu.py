"""Runs a GPU's kernels on the CPU, a thread at a time, for machines that have no card.

It takes the very IR that a card would get, so it checks the addressing and the moving of arrays.
It says nothing of PTX, of the driver or of CuPy: the same tests cover those on a real card.
"""

import ctypes
import re
from types import SimpleNamespace

import numpy as np

from robot_dynamics.compiler import gpu, machine


class DeviceArray(np.ndarray):
    """Like CuPy's, it takes no values from a host array."""

    __cuda_array_interface__ = None

    def __setitem__(self, index, values):
        assert isinstance(values, DeviceArray | int | float), "a host array was not uploaded"
        super().__setitem__(index, values)

    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)


def _upload(values):
    return values if isinstance(values, DeviceArray) else np.array(values).view(DeviceArray)


_ARRAYS = SimpleNamespace(
    zeros=lambda shape, dtype: np.zeros(shape, dtype).view(DeviceArray),
    asarray=_upload,
    asnumpy=np.array,
)


def _emit(ir):
    """Give `main` the thread's number as a first argument, and compile it for the host."""
    ir = ir.replace("ptx_kernel void @main(", "void @main(i32 %thread, ")
    for register, value in (("ctaid", "%thread"), ("ntid", "1"), ("tid", "0")):
        reading = rf"i32 @llvm\.nvvm\.read\.ptx\.sreg\.{register}\.x\(\)"
        ir = re.sub(f"declare {reading}", "", re.sub(f"call {reading}", f"add i32 0, {value}", ir))
    return machine.emit_object(ir, machine.host())


def _link(code):
    main = machine.link(code, [])

    def launch(*arguments):
        numbers = list(map(ctypes.c_int64, arguments))
        for thread in range((arguments[4] + 1) * gpu.WARP):  # a card starts too many, too
            main(thread, *numbers)

    return launch


def install(monkeypatch, cache_folder):
    """`cache_folder` keeps this code apart from a real card's."""
    monkeypatch.setenv("ROBODYN_CACHE_DIR", str(cache_folder))
    monkeypatch.setattr(gpu, "cupy", lambda: _ARRAYS)
    monkeypatch.setattr(gpu, "emit_ptx", _emit)
    monkeypatch.setattr(gpu, "link_ptx", _link)
