"""What we raise when the input is at fault. Messages say where, what and how to fix it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

__all__ = [
    "ConfigError",
    "InputError",
    "InputWarning",
    "MeasurementError",
    "MissingExtraError",
    "ModelError",
]


class InputError(ValueError):
    """Bad input of any kind. The command line prints the message and exits with status 2."""


class ModelError(InputError):
    """A robot that cannot be read, or does not suit the job asked of it."""


class ConfigError(InputError):
    """A setting, or a file of settings, that cannot be used."""


class MeasurementError(InputError):
    """A measurement that no controller may act on, such as one that holds a NaN."""


class MissingExtraError(InputError, ImportError):
    """A job that needs an optional library, which is not installed."""


class InputWarning(UserWarning):
    """Input that was accepted, but probably does not mean what its author intended."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """Return the sentence that ends a failed lookup: the likeliest match and the valid names."""
    names = list(choices)
    closest = difflib.get_close_matches(name, names, n=1)
    guess = f"Did you mean {closest[0]!r}? " if closest else ""
    more = ", ..." if len(names) > 30 else ""
    return f"{guess}Use one of: {', '.join(names[:30])}{more}."


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into a message that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {error.name}. In your clone of robot-dynamics, run: "
            f"pip install -e '.[{extra}]'"
        ) from error


def check_types(**arguments: tuple[object, Any]) -> None:
    """Raise an `InputError` for the first argument, given as (value, type), of a wrong type."""
    for name, (value, kind) in arguments.items():
        if not isinstance(value, kind):
            wanted = (get_args(kind) or (kind,))[0].__name__
            source = ", such as load_robot returns" if wanted == "Robot" else ""
            raise InputError(f"{name} is a {type(value).__name__}; give a {wanted}{source}.")
