"""Ground that is not flat."""

from robot_dynamics.terrain import boxes as boxes
from robot_dynamics.terrain.ground import (
    TREAD as TREAD,
    Terrain,
    height_field as height_field,
    surface as surface,
)
from robot_dynamics.terrain.names import (
    built_in_terrain as built_in_terrain,
    can_grow as can_grow,
    parse_terrain,
)

__all__ = ["Terrain", "parse_terrain"]
