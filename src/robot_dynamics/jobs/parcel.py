"""A user's Python file with all that it needs, for a process that cannot see the user's disk.

The code travels as files, since the libraries that send code use pickles.
"""

import hashlib
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from modulefinder import ModuleFinder
from pathlib import Path

from robot_dynamics._base.files import MAX_FILE_BYTES, read_bytes, write_new_files
from robot_dynamics._base.user_code import locating_errors
from robot_dynamics.errors import ConfigError, InputError


@dataclass(frozen=True)
class CodeBundle:
    """`files` are (path within the folder, content). The first is the one to run."""

    folder: str
    files: tuple[tuple[str, bytes], ...]

    @staticmethod
    def of(path: Path, data: Iterable[Path] = ()) -> "CodeBundle":
        """Pack a file, the modules in its folder that it imports, and some data files there."""
        read_bytes(path, ConfigError)
        folder = path.absolute().parent
        finder = ModuleFinder([str(folder)], excludes=["robot_dynamics"])
        with suppress(SyntaxError, ValueError, ImportError, AttributeError):  # reported on running
            finder.run_script(str(path.absolute()))
        modules = (Path(x.__file__) for x in finder.modules.values() if x.__file__)  # type: ignore[attr-defined]
        files, size = {}, 0
        for file in (path.absolute(), *sorted(modules), *(x.absolute() for x in data)):
            if not file.is_relative_to(folder) or ".." in file.relative_to(folder).parts:
                raise ConfigError(f"{file} is outside the folder of {path}. Move it there.")
            files[file.relative_to(folder).as_posix()] = content = read_bytes(file, ConfigError)
            if (size := size + len(content)) > 4 * MAX_FILE_BYTES:
                raise ConfigError(
                    f"{path} and its files are over {MAX_FILE_BYTES >> 18} MiB. Send fewer."
                )
        return CodeBundle(str(path.parent), tuple(files.items()))

    @property
    def digest(self) -> str:
        """A hash that changes with any of the files."""
        return hashlib.sha256(repr(self.files).encode()).hexdigest()

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Work in a copy of the folder, and yield the file to run. Errors name the original."""
        with tempfile.TemporaryDirectory(prefix="robodyn-") as temporary:
            copy = Path(temporary).resolve()
            write_new_files({copy / name: content for name, content in self.files}, overwrite=True)
            try:
                with chdir(copy), locating_errors(*(copy / name for name, _ in self.files)):
                    yield copy / self.files[0][0]
            except InputError as error:
                raise ConfigError(str(error).replace(str(copy), self.folder)) from None
            finally:
                _unimport(str(copy))


def _unimport(folder: str) -> None:
    """Undo the imports from a folder, so that the next job gets its own."""
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder):
            del sys.modules[name]


@contextmanager
def opened(code: CodeBundle | Path) -> Iterator[Path]:
    """Yield the file to run: a bundle's main file, or a file on this disk."""
    with code.opened() if isinstance(code, CodeBundle) else locating_errors(code) as unpacked:
        yield unpacked or code  # type: ignore[misc]
