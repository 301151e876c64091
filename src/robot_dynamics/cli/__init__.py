"""The `robodyn` command. Each subcommand imports the heavy libraries only when it runs."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from robot_dynamics import __version__
from robot_dynamics.cli import clock
from robot_dynamics.cli.warning_log import showing_warnings
from robot_dynamics.errors import InputError, suggest

# Each is the class of that name in the module of that name.
_COMMANDS = {
    "inspect": "Show what was read from a robot's file, and what was repaired",
    "walk": "Walk a robot, by MPC or by a trained policy",
    "balance": "Design, try and export a two-wheeled robot's controller",
    "train": "Train a policy with PPO",
    "evaluate": "Put controllers through the walking test or the robustness suite",
    "fit": "Fit a robot's motors and joints to logs of the real one",
    "sweep": "Search over robots, seeds and settings, and rank them",
    "export": "Write a policy as ONNX, C or Python",
    "serve": "Simulate a robot that speaks Unitree's protocol, to rehearse with",
    "view": "Replay a run, or export it to GIF, MP4 or CSV",
}
_HELP = """usage: robodyn COMMAND [OPTIONS]

Give it a robot file; get a robot that balances and walks.

{}

`robodyn COMMAND --help` lists a command's options, and `robodyn --version` gives the version."""


def _parsed(name: str, words: list[str]) -> Any:
    import tyro

    if name not in _COMMANDS:
        raise InputError(f"There is no command {name!r}. {suggest(name, _COMMANDS)}")
    kind = getattr(import_module(f"{__name__}.{name}"), name.capitalize())
    config = (tyro.conf.FlagCreatePairsOff,)
    return tyro.cli(kind, args=words, prog=f"robodyn {name}", config=config)


def _start_quickly(words: list[str]) -> None:
    """Spare a process of our own some work that no command needs."""
    gc.set_threshold(100_000)  # importing and compiling make many objects, and little garbage
    if words[0] == "sweep" or any(".py" in word for word in words):
        return  # a user's own code may draw, or leave files to be closed
    os.environ.setdefault("MUJOCO_GL", "disable")  # looking for OpenGL takes 0.1 s
    atexit.register(gc.freeze)  # and so does the last collection


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0 when done, 1 for a fall or a failed test, and 2 for bad input."""
    clock.start(is_whole_process=arguments is None)
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if words == ["--version"]:
        print(f"robodyn {__version__}")
        return 0
    if words[0] in ("-h", "--help"):
        print(_HELP.format("\n".join(f"  {name:10}{text}" for name, text in _COMMANDS.items())))
        return 0
    if arguments is None:
        _start_quickly(words)
    try:
        with showing_warnings():
            return _parsed(words[0], words[1:]).run()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except MemoryError as error:
        detail = f" ({str(error).rstrip('.')})" if str(error) else ""
        print(
            f"error: {words[0]} ran out of memory{detail}. Ask for less at once, such as fewer "
            "worlds, threads or seconds, or allow it more memory.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # such as into `head`
        return 141
