"""Controllers as plain data, from which a process on any machine can make them."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from robot_dynamics._base.user_code import load_controller
from robot_dynamics.jobs import CodeBundle, opened
from robot_dynamics.mpc import (
    Mpc,
    MpcSettings,
    Term,
    WbcSettings,
    named_terms,
    tuned_terms,
    usual_gait,
)
from robot_dynamics.policy import Definition, Policy
from robot_dynamics.robot import Robot


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The controller that the user's file in `code` makes. Subclasses make built-in controllers."""

    robot: Robot = field(compare=False)
    code: tuple[CodeBundle | Path, ...] = field(default=(), compare=False)
    token: str = field(default_factory=lambda: uuid4().hex)  # equal in all copies of one recipe

    @property
    def may_need_readings(self) -> bool:
        """Whether the controller is a user's. Built-in ones can work from the true state."""
        return type(self) is Recipe

    def _make(self, files: list[Path]) -> Any:
        return load_controller(files[0], self.robot)

    @contextmanager
    def made(self) -> Iterator[Any]:
        """Yield the controller. A process makes it only once for consecutive jobs."""
        with ExitStack() as stack:
            yield _made(self, tuple(stack.enter_context(opened(code)) for code in self.code))


@lru_cache(maxsize=1)
def _made(recipe: Recipe, files: tuple[Path, ...]) -> Any:
    return recipe._make(list(files))


@dataclass(frozen=True, kw_only=True, eq=False)
class MpcRecipe(Recipe):
    """An MPC. `terms` has the parameters of each active term, built in or from `code`."""

    mpc: MpcSettings
    wbc: WbcSettings
    gait: str
    terms: Mapping[str, Mapping[str, Any]]

    @staticmethod
    def of(
        robot: Robot,
        mpc: MpcSettings,
        wbc: WbcSettings,
        terms: Mapping[str, Term],
        gait: str | None,
        code: tuple[CodeBundle | Path, ...],
    ) -> "MpcRecipe":
        """Return the recipe for an MPC whose own terms come from `code`."""
        values = {name: term.parameters for name, term in terms.items()}
        return MpcRecipe(
            robot=robot,
            code=code,
            mpc=mpc,
            wbc=wbc,
            gait=gait or usual_gait(robot, mpc),
            terms=values,
        )

    def _make(self, files: list[Path]) -> Mpc:
        terms = tuned_terms(named_terms(map(str, files)), self.terms)
        in_order = [terms[name] for name in self.terms]
        return Mpc(self.robot, self.mpc, self.wbc, gait=self.gait, terms=in_order)


@dataclass(frozen=True, kw_only=True, eq=False)
class PolicyRecipe(Recipe):
    """A trained policy."""

    definition: Definition

    def _make(self, files: list[Path]) -> Policy:
        (policy := Policy(self.definition)).fit(self.robot)
        return policy
