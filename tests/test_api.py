"""docs/api.md is the public surface: no more, and no less."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Their `__all__` serves the rest of the library alone.
INTERNAL = {f"robot_dynamics.{x}" for x in ("compiler", "loading", "mpc.wbc", "policy")}
NEEDS = {"sb3": "stable_baselines3", "rsl_rl": "rsl_rl", "unitree": "cyclonedds"}


def documented():
    """Return the entries of each module's first column, such as `run(controller, seconds=)`."""
    text, entries = (ROOT / "docs/api.md").read_text("utf-8"), {}
    for module, section in re.findall(r"^## `([\w.]+)`\n(.*?)(?=^## |\Z)", text, re.M | re.S):
        cells = re.findall(r"^\| (.*?) \|", section, re.M)
        entries[module] = re.findall(r"`(.*?)`", " ".join(cells))
    return entries


def exported():
    """Return every `__all__` by module, without importing the extras that some need."""
    names = {}
    for path in (ROOT / "src").rglob("*.py"):
        if found := re.search(r"^__all__ = (\[.*?\])", path.read_text("utf-8"), re.M | re.S):
            module = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
            names[module.removesuffix(".__init__")] = set(ast.literal_eval(found[1]))
    return names


ENTRIES = documented()
PUBLIC = {module: {re.match(r"\w+", x)[0] for x in each} for module, each in ENTRIES.items()}


def test_the_page_lists_exactly_what_each_module_exports():
    assert {module: x for module, x in exported().items() if module not in INTERNAL} == PUBLIC


@pytest.mark.parametrize(
    "name",
    [pytest.param(x, marks=[pytest.mark.slow] * (x.split(".")[-1] in NEEDS)) for x in ENTRIES],
)
def test_each_name_exists_and_takes_the_arguments_shown(name):
    if needed := NEEDS.get(name.split(".")[-1]):
        pytest.importorskip(needed)
    for entry in ENTRIES[name]:
        path, _, arguments = entry.partition("(")
        value = import_module(name)
        for part in path.split("."):
            value = getattr(value, part)
        if shown := set(re.findall(r"\w+", arguments)):
            assert shown <= parameters_of(value), entry


def parameters_of(value):
    """Return a callable's parameters, with those that a class hands on to its bases."""
    parameters = inspect.signature(value).parameters
    hands_on = any(x.kind == x.VAR_KEYWORD for x in parameters.values())
    inherited = parameters_of(value.__base__) if hands_on and inspect.isclass(value) else set()
    return {*parameters, *inherited}


def test_the_manual_and_the_examples_import_public_names_alone():
    for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.py")):
        pattern = r"^ *from (robot_dynamics\S*) import (\([^)]*|[\w, ]+)"
        for module, names in re.findall(pattern, path.read_text("utf-8"), re.M):
            assert set(re.findall(r"\w+", names)) <= PUBLIC.get(module, set()), path
