"""What import-linter cannot say of the layout. Lazy imports and those for typing count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "src").rglob("*.py")
}
# Their package's `__init__` leaves these out, since each loads CasADi, Matplotlib or an extra.
SIDE_DOORS = {"evaluation.report", "hardware.sensor_model", "policy.export", "policy.symbols"}
SIDE_DOORS |= {"live.unitree"}
SIDE_DOORS |= {"terrain.boxes"}  # the `__init__` offers this module whole


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in inner)


GRAPH = {module: set(imports(path)) & FILES.keys() for module, path in FILES.items()}


def test_no_files_import_each_other_in_a_circle():
    assert len([*TopologicalSorter(GRAPH).static_order()]) == len(FILES)


def test_a_package_is_used_through_its_init():
    reaching_in = [
        (module, name)
        for module, names in GRAPH.items()
        for name in names
        if len(parts := name.split(".")[1:]) > 1
        and parts[0] not in ("_base", *module.split(".")[1:2])
        and ".".join(parts) not in SIDE_DOORS
    ]
    assert not reaching_in
