"""From LLVM IR to a callable function, for the CPU that we are running on."""

import ctypes
import gc
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from robot_dynamics.compiler import cache as disk, gpu


@dataclass(frozen=True)
class Cpu:
    """A target CPU, as LLVM names it."""

    triple: str
    name: str
    features: str

    @property
    def vector_bytes(self) -> int:
        """The width of its widest vector registers. SSE2 and NEON have 16 bytes."""
        features = self.features.split(",")
        return 64 if "+avx512f" in features else 32 if "+avx" in features else 16

    @property
    def vector_registers(self) -> int:
        """How many of them it has."""
        return 16 if self.triple.startswith("x86") and self.vector_bytes < 64 else 32


@cache
def host() -> Cpu:
    """Return this machine's CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return Cpu(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


@cache
def _compiler_identity() -> bytes:
    """Return a digest of the compiler itself: its source and LLVM's version."""
    digest = hashlib.sha256(f"{llvmlite.__version__} {llvm.llvm_version_info}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


def _target_machine(cpu: Cpu) -> Any:
    # These are the models under which MCJIT can relocate code on each architecture.
    # Without SSE4.1, rounding is a call into the C library. In the small model that needs a table
    # of addresses, for which llvmlite reserves no memory: it aborts the process instead.
    is_small = re.match(r"x86_64-.*linux", cpu.triple) and "+sse4.1" in cpu.features.split(",")
    return llvm.Target.from_triple(cpu.triple).create_target_machine(
        cpu=cpu.name,
        features=cpu.features,
        opt=2,
        reloc="pic" if is_small else "default",
        codemodel="small" if is_small else "jitdefault",
        jit=True,
    )


def emit_object(ir: str, cpu: Cpu) -> bytes:
    """Return the object file for a module's text."""
    module, machine = llvm.parse_assembly(ir), _target_machine(cpu)
    module.triple, module.data_layout = cpu.triple, str(machine.target_data)
    module.verify()
    return machine.emit_object(module)


def code_key(recipe: bytes) -> str:
    """Return the name under which a recipe's machine code is cached."""
    return hashlib.sha256(_compiler_identity() + repr(host()).encode() + recipe).hexdigest()


class _Pending:
    """Stands for a `main` that is being compiled."""

    def __init__(self, code: Future[bytes], arguments: Sequence[Any]) -> None:
        self._code, self._arguments = code, arguments

    @cached_property
    def _as_parameter_(self) -> Any:  # by this name, ctypes takes it for the function
        return link(self._code.result(), self._arguments)

    def __call__(self, *values: Any) -> None:
        self._as_parameter_(*values)


_background: ContextVar[tuple[Executor, list[_Pending]]] = ContextVar("background")


@contextmanager
def compiling_in_background() -> Iterator[None]:
    """Inside, LLVM works in another thread while this one traces on. All is ready on leaving."""
    pending: list[_Pending] = []
    with ThreadPoolExecutor(1, "llvm") as thread:
        token = _background.set((thread, pending))
        try:
            yield
        finally:
            _background.reset(token)
    for main in pending:
        assert main._as_parameter_


def load_main(
    recipe: bytes, write_ir: Callable[[], str], arguments: Sequence[Any], device: str = "cpu"
) -> Any:
    """Return a module's `main` as a function, compiling it only if it is not cached.

    `recipe` must determine, with the compiler's own source, all that `write_ir` writes.
    """
    key = code_key(recipe)
    if (code := disk.fetch(key)) is not None:
        return link(code, arguments, device)

    def make(ir: str) -> bytes:
        disk.store(key, code := emit_object(ir, host()) if device == "cpu" else gpu.emit_ptx(ir))
        return code

    ir = write_ir()
    gc.collect()  # the writer's objects form cycles, and LLVM needs the room
    if device != "cpu" or not (background := _background.get(None)):
        return link(make(ir), arguments, device)
    thread, pending = background
    pending.append(_Pending(thread.submit(make, ir), arguments))
    return pending[-1]


def link(code: bytes, arguments: Sequence[Any], device: str = "cpu") -> Any:
    """Return an object file's `main` as a ctypes function, or the launcher of a GPU's."""
    if device != "cpu":
        return gpu.link_ptx(code)
    cpu = host()
    empty = llvm.parse_assembly("")
    empty.triple = cpu.triple
    engine = llvm.create_mcjit_compiler(empty, _target_machine(cpu), use_lmm=True)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function: Any = ctypes.CFUNCTYPE(None, *arguments)(engine.get_function_address("main"))
    function.engine = engine  # it owns the code's memory
    return function
