"""Finding a task by its name, or in a user's own file."""

import inspect
import os
from contextlib import AbstractContextManager
from pathlib import Path

from robot_dynamics._base import user_code
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.learning.tasks.balance import BalanceTask
from robot_dynamics.learning.tasks.getup import GetUpTask
from robot_dynamics.learning.tasks.goal import GoalTask, StandTask
from robot_dynamics.learning.tasks.running import RunTask
from robot_dynamics.learning.tasks.task import Task
from robot_dynamics.learning.tasks.unitree import UnitreeTask
from robot_dynamics.learning.tasks.velocity import VelocityTask

TASKS: dict[str, type[Task]] = {
    task.name: task
    for task in (VelocityTask, RunTask, UnitreeTask, GetUpTask, GoalTask, StandTask, BalanceTask)
}
_MODULE = "robodyn_user_task"


def find_task(name: str | os.PathLike[str]) -> type[Task]:
    """Return a built-in task, or run FILE.py and return its task; FILE.py:CLASS picks one."""
    text = os.fspath(name)
    if text in TASKS:
        return TASKS[text]
    path, wanted = split_task(text)
    if path.suffix.lower() != ".py":
        raise ConfigError(f"The task is {text!r}. {suggest(text, [*TASKS, 'FILE.py'])}")
    module = user_code.run_file(path, _MODULE)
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


def split_task(text: str) -> tuple[Path, str]:
    """Return the file and the class of FILE.py:CLASS; the class may be ""."""
    file, _, name = text.rpartition(":")
    return (Path(file), name) if file.lower().endswith(".py") else (Path(text), "")


def locating_errors(task: str) -> AbstractContextManager[None]:
    """Turn an exception raised in a task's own file into a `ConfigError` with file and line."""
    return user_code.locating_errors(split_task(task)[0])
