"""The flags of `walk` and `balance` that add to the simulated world."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from tyro.conf import arg

from robot_dynamics.errors import ConfigError

if TYPE_CHECKING:
    from robot_dynamics.terrain import Terrain


@dataclass(frozen=True, kw_only=True)
class WorldFlags:
    """What the robot meets besides hard ground."""

    obstacles: Annotated[int, arg(metavar="N")] = 0
    """Scatter this many fixed boxes, spheres and cylinders around the start, by --seed."""
    self_collision: bool = False
    """Let the robot's own links collide with each other."""
    soil: Annotated[Literal["sand", "mud"] | None, arg(metavar="{sand,mud}")] = None
    """Soft ground that keeps its dents. It needs --engine native."""

    def world(self, engine: str, seed: int, terrain: "Terrain | None" = None) -> dict[str, Any]:
        """Return the options of a plant in this world."""
        from robot_dynamics.obstacles import MAX_OBSTACLES, Obstacles
        from robot_dynamics.physics import PhysicsSettings, Soil

        if self.soil and engine != "native":
            raise ConfigError("--soil is for our own engine. Add --engine native.")
        if not 0 <= self.obstacles <= MAX_OBSTACLES:
            raise ConfigError(f"--obstacles is {self.obstacles}; use from 0 to {MAX_OBSTACLES:,}.")
        options: dict[str, Any] = {"terrain": terrain}
        if self.obstacles:
            options["obstacles"] = Obstacles.scattered(self.obstacles, seed=seed, terrain=terrain)
        if self.self_collision:  # else a table of settings may still turn it on
            options["self_collision"] = True
        if engine == "native":
            options["physics"] = PhysicsSettings(soil=self.soil and getattr(Soil, self.soil)())
        return options
