"""Finding a task by its name, or in a user's own file."""

import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robot_dynamics.errors import ConfigError, InputError, suggest
from robot_dynamics.files import read_bytes
from robot_dynamics.learning.balance import BalanceTask
from robot_dynamics.learning.goal import GoalTask, StandTask
from robot_dynamics.learning.task import Task
from robot_dynamics.learning.velocity import VelocityTask

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (VelocityTask, GoalTask, StandTask, BalanceTask)
}
_MODULE = "robodyn_user_task"


def find_task(name: str | os.PathLike[str]) -> type[Task]:
    """Return a built-in task, or run FILE.py and return its task; FILE.py:CLASS picks one."""
    text = os.fspath(name)
    if text in TASKS:
        return TASKS[text]
    path, wanted = _split(text)
    if path.suffix.lower() != ".py":
        raise ConfigError(f"The task is {text!r}. {suggest(text, [*TASKS, 'FILE.py'])}")
    source = read_bytes(path, ConfigError)
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(_MODULE, None)
    )
    module.__file__ = str(path)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it; last, so that they hide none of ours
    with blaming(text):
        exec(compile(source, str(path), "exec"), vars(module))
    found = {
        key: value
        for key, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, Task) and value.__module__ == _MODULE
    }
    if not found:
        raise ConfigError(
            f"{path} defines no task. Write a subclass of Task or VelocityTask in it."
        )
    if wanted not in found and (wanted or len(found) > 1):
        raise ConfigError(
            f"Say which task of {path} to use, as {path}:CLASS. {suggest(wanted, found)}"
        )
    task = found[wanted or next(iter(found))]
    if missing := sorted(task.__abstractmethods__):
        raise ConfigError(f"{path}: {task.__name__} lacks {', '.join(missing)}. Define each.")
    return task


def _split(text: str) -> tuple[Path, str]:
    file, _, name = text.rpartition(":")
    return (Path(file), name) if file.lower().endswith(".py") else (Path(text), "")


@contextmanager
def blaming(task: str) -> Iterator[None]:
    """Turn an exception that came through a task's own file into an error at its line."""
    file = str(_split(task)[0])
    try:
        yield
    except InputError:
        raise
    except SyntaxError as error:
        raise ConfigError(
            f"{error.filename}:{error.lineno}: {error.msg}. Mend that line."
        ) from error
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        if not frames:
            raise
        reason = str(error).strip().splitlines()[-1:] or [""]
        advice = "Mend that line."
        if "truth value" in reason[0]:
            advice = "Use casadi.if_else, fmin and fmax in place of if, min and max."
        raise ConfigError(
            f"{file}:{frames[-1].lineno}: {type(error).__name__}: {reason[0].rstrip('.')}. {advice}"
        ) from error
