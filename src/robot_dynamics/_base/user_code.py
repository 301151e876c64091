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
    """Run a Python file as a module with the given name, and return the module."""
    source = read_bytes(path, ConfigError)
    module = sys.modules[name] = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(name, None)
    )
    module.__file__ = str(path)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it; last, so that they hide none of ours
    with locating_errors(path):
        exec(compile(source, str(path), "exec"), vars(module))
    return module


def call_factory(path: Path, kind: str, required: tuple[str, ...], robot: object) -> Any:
    """Return the result of a file's `make_KIND(robot)`, which must have `required` attributes."""
    maker = f"make_{kind}"
    function = getattr(run_file(path, f"robodyn_user_{kind}"), maker, None)
    if not (callable(function) and _takes_one_argument(function)):
        raise ConfigError(f"{path} has no {maker}(robot). Define it, to return your {kind}.")
    with locating_errors(path):
        made = function(robot)
        missing = [name for name in required if not hasattr(made, name)]
    if missing:
        raise ConfigError(
            f"{path}: {maker} returned a {type(made).__name__}, which lacks {', '.join(missing)}. "
            f"A {kind} has {', '.join(required)}."
        )
    return made


def load_controller(path: Path, robot: object) -> Any:
    """Run a Python file, and return the result of its `make_controller(robot)`."""
    controller = call_factory(path, "controller", ("period", "reset", "step", "target"), robot)
    if not (isinstance(controller.period, int | float) and 1e-4 <= controller.period <= 1):
        raise ConfigError(f"{path}: period is {controller.period!r}; use 0.0001 to 1 s.")
    return controller


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    return True


@contextmanager
def locating_errors(*paths: Path) -> Iterator[None]:
    """Turn an exception raised in one of these files into a `ConfigError` with file and line."""
    try:
        yield
    except InputError:
        raise
    except SyntaxError as error:
        if not error.lineno:
            raise ConfigError(f"{paths[0]}: {error.msg}. Save it as UTF-8 text.") from error
        raise ConfigError(
            f"{error.filename}:{error.lineno}: {error.msg}. Fix that line."
        ) from error
    except Exception as error:
        files = set(map(str, paths))
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
        if not frames:
            raise
        where = f"{frames[-1].filename}:{frames[-1].lineno}"
        if isinstance(error, ModuleNotFoundError) and error.name:
            raise ConfigError(
                f"{where}: {error.name} is not installed. Install it with `pip install` and its "
                "package's name, in the Python environment that runs robodyn."
            ) from error
        reason = str(error).strip().splitlines()[-1:] or [""]
        advice = "Fix that line."
        if "truth value" in reason[0]:
            advice = "Use casadi.if_else, fmin and fmax in place of if, min and max."
        raise ConfigError(
            f"{where}: {type(error).__name__}: {reason[0].rstrip('.')}. {advice}"
        ) from error
