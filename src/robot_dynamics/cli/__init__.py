"""The `robodyn` command. Each subcommand imports the heavy libraries only when it runs."""

import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import tyro

from robot_dynamics import __version__
from robot_dynamics.cli import clock
from robot_dynamics.cli.balance import Balance
from robot_dynamics.cli.evaluate import Evaluate
from robot_dynamics.cli.export import Export
from robot_dynamics.cli.inspect import Inspect
from robot_dynamics.cli.sweep import Sweep
from robot_dynamics.cli.train import Train
from robot_dynamics.cli.view import View
from robot_dynamics.cli.walk import Walk
from robot_dynamics.errors import InputError, InputWarning

_COMMANDS: Any = (
    Annotated[Inspect, tyro.conf.subcommand("inspect")]
    | Annotated[Walk, tyro.conf.subcommand("walk")]
    | Annotated[Balance, tyro.conf.subcommand("balance")]
    | Annotated[Train, tyro.conf.subcommand("train")]
    | Annotated[Evaluate, tyro.conf.subcommand("evaluate")]
    | Annotated[Sweep, tyro.conf.subcommand("sweep")]
    | Annotated[Export, tyro.conf.subcommand("export")]
    | Annotated[View, tyro.conf.subcommand("view")]
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0 when done, 1 for a fall or a failed test, and 2 for bad input."""
    clock.start(is_whole_process=arguments is None)
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if words == ["--version"]:
        print(f"robodyn {__version__}")
        return 0
    command = tyro.cli(
        _COMMANDS,
        args=words,
        prog="robodyn",
        description="Give it a robot file; get a robot that balances and walks.",
        config=(tyro.conf.FlagCreatePairsOff,),
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = _show_warning
            return command.run()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (MemoryError, RuntimeError) as error:
        # JAX has no class for it: only the text of its RuntimeError tells.
        if isinstance(error, RuntimeError) and "out of memory" not in str(error).lower():
            raise
        detail = f" ({str(error).rstrip('.')})" if str(error) else ""
        print(
            f"error: {words[0]} ran out of memory{detail}. Ask for less at once, such as fewer "
            "worlds, threads or seconds, or allow it more memory.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)
