"""Running a user's own Python file, and saying at which of its lines something went wrong."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from robot_dynamics._base.files import read_bytes
from robot_dynamics.errors import ConfigError, InputError


def run_file(path: Path, name: str) -> ModuleType:
    """Run a file as the module of a given name, and return that."""
    source = read_bytes(path, ConfigError)
    module = sys.modules[name] = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(name, None)
    )
    module.__file__ = str(path)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it; last, so that they hide none of ours
    with blaming(path):
        exec(compile(source, str(path), "exec"), vars(module))
    return module


def made_by(path: Path, kind: str, needs: tuple[str, ...], robot: object) -> Any:
    """Return what a file's function `make_KIND(robot)` does, which must have some attributes."""
    maker = f"make_{kind}"
    function = getattr(run_file(path, f"robodyn_user_{kind}"), maker, None)
    if not (callable(function) and _takes_one(function)):
        raise ConfigError(f"{path} has no {maker}(robot). Define it, to return your {kind}.")
    with blaming(path):
        made = function(robot)
        missing = [name for name in needs if not hasattr(made, name)]
    if missing:
        raise ConfigError(
            f"{path}: {maker} returned a {type(made).__name__}, which lacks {', '.join(missing)}. "
            f"A {kind} has {', '.join(needs)}."
        )
    return made


def users_controller(path: Path, robot: object) -> Any:
    """Run a Python file, and return what its `make_controller(robot)` does."""
    controller = made_by(path, "controller", ("period", "reset", "step", "target"), robot)
    if not (isinstance(controller.period, int | float) and 1e-4 <= controller.period <= 1):
        raise ConfigError(f"{path}: period is {controller.period!r}; use 0.0001 to 1 s.")
    return controller


def _takes_one(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    return True


@contextmanager
def blaming(*paths: Path) -> Iterator[None]:
    """Turn an exception that came through one of some files into an error at its line."""
    try:
        yield
    except InputError:
        raise
    except SyntaxError as error:
        if not error.lineno:
            raise ConfigError(f"{paths[0]}: {error.msg}. Save it as UTF-8 text.") from error
        raise ConfigError(
            f"{error.filename}:{error.lineno}: {error.msg}. Mend that line."
        ) from error
    except Exception as error:
        files = set(map(str, paths))
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
        if not frames:
            raise
        reason = str(error).strip().splitlines()[-1:] or [""]
        advice = "Mend that line."
        if "truth value" in reason[0]:
            advice = "Use casadi.if_else, fmin and fmax in place of if, min and max."
        where = f"{frames[-1].filename}:{frames[-1].lineno}"
        raise ConfigError(
            f"{where}: {type(error).__name__}: {reason[0].rstrip('.')}. {advice}"
        ) from error
