"""Attributes that cannot follow a later assignment, and so refuse it."""

from typing import Any, Generic, TypeVar

from robot_dynamics.errors import ConfigError

T = TypeVar("T")


class Fixed(Generic[T]):
    """An attribute that takes one value for good, such as one that is built into machine code."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner.__name__, name

    def __get__(self, instance: object, owner: type) -> T:
        value: Any = self if instance is None else vars(instance)[self._name]
        return value

    def __set__(self, instance: object, value: T) -> None:
        held = vars(instance).setdefault(self._name, value)
        if held is not value and held != value:
            raise ConfigError(
                f"A {self._owner}'s {self._name} cannot change. Make another {self._owner}."
            )
