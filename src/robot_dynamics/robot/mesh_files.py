"""Reading a mesh file, in metres."""

from pathlib import Path
from typing import Any


def read_parts(path: Path) -> list[Any]:
    """Return a file's `trimesh.Trimesh` parts, each in its place. A COLLADA file's unit counts."""
    import trimesh

    scene: Any = trimesh.load(path, force="scene")
    parts = [x for x in scene.dump() if isinstance(x, trimesh.Trimesh) and len(x.faces)]
    if not parts:
        raise ValueError(f"{path} has no triangles.")
    metres = _collada_unit(path) if path.suffix.lower() == ".dae" else 1.0
    for part in parts:
        part.vertices = metres * part.vertices
    return parts


def _collada_unit(path: Path) -> float:
    from lxml import etree  # a policy imports this package, and needs only NumPy

    with path.open("rb") as file:
        for _, asset in etree.iterparse(file, tag="{*}asset", resolve_entities=False):
            unit = asset.find("{*}unit")
            return 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    return 1.0
