"""Checking the size of an MJCF file and its includes before MuJoCo, which has no limits."""

import math
import os
import re
from collections import Counter
from pathlib import Path

from robot_dynamics._base.files import read_text
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import MAX_LINKS
from robot_dynamics.loading.markup import Element, parse_xml

MAX_DEPTH = 20  # of includes and attached models
_LIMITS = {
    "bodies": MAX_LINKS,
    "joints": MAX_LINKS,
    "keyframes": 10_000,
    "copies": 10_000,
    "flex points": 100_000,
    "geoms": 200_000,
}
_COUNTED = {"body": "bodies", "joint": "joints", "key": "keyframes", "geom": "geoms"}


def check_mjcf(path: Path) -> list[Path]:
    """Refuse a model that includes itself, or that is past a limit once all of it is expanded.

    Return the folders of its files, its own first.
    """
    (counter := _PartCounter(path)).of_file(path, path.parent, ())
    return list(dict.fromkeys([path.parent, *(file.parent for file in counter.files)]))


class _PartCounter:
    def __init__(self, main: Path) -> None:
        self._main = main
        self.files: dict[Path, Counter[str]] = {}
        self._models: dict[str | None, Counter[str]] = {}

    def of_file(self, path: Path, folder: Path, above: tuple[Path, ...]) -> Counter[str]:
        """Count a file's parts. `folder` is its model's, and `above` the files that led to it."""
        if (key := path.resolve()) not in self.files:
            read_text(path, ModelError)  # MuJoCo reads no UTF-16
            root, above = parse_xml(path), (*above, key)
            # A model's assets may come after the elements that attach them.
            for node in root.node.iterfind(".//{*}asset/{*}model"):
                if file := self._named(Element(node, path), folder, above):
                    self._models[node.get("name")] = self.of_file(file, file.parent, above)
            self.files[key] = self._count(root, folder, above)
        return self.files[key]

    def _named(self, element: Element, folder: Path, above: tuple[Path, ...]) -> Path | None:
        """Return the XML file that an element names. MuJoCo reports one that is missing."""
        name = element.node.get("file", "").replace("\\", "/")
        file = next(filter(os.path.isfile, (folder / name, element.path.parent / name)), None)
        if file is None or (element.tag == "model" and file.suffix != ".xml"):
            return None
        if file.resolve() in above:
            raise element.error(f"leads back to {file.name}. Break the cycle.")
        if len(above) > MAX_DEPTH:
            raise element.error(f"is past the limit of {MAX_DEPTH} nested files. Merge some.")
        return file

    def _count(self, root: Element, folder: Path, above: tuple[Path, ...]) -> Counter[str]:
        total: Counter[str] = Counter()
        pending = [(root, 1)]
        while pending:
            element, copies = pending.pop()
            for what, count in self._own(element, folder, above).items():
                total[what] += copies * count
                if total[what] > _LIMITS[what]:
                    raise element.error(
                        f"takes {self._main.name} past the limit of {_LIMITS[what]:,} {what}. "
                        "Give a file that holds only the robot."
                    )
            if element.tag == "replicate":
                copies *= _product(element, "count")
            if len(element.node):
                pending += [(child, copies) for child in reversed(element.children())]
        return total

    def _own(self, element: Element, folder: Path, above: tuple[Path, ...]) -> dict[str, int]:
        match element.tag:
            case "include":
                file = self._named(element, folder, above)
                return self.of_file(file, folder, above) if file else {}
            case "attach":
                return self._models.get(element.node.get("model"), self._models.get(None)) or {}
            case "replicate":
                return {"copies": _product(element, "count")}
            case "flexcomp":
                return {"flex points": _product(element, "count")}
            case "size":
                return {"keyframes": _product(element, "nkey")}
        return {_COUNTED[element.tag]: 1} if element.tag in _COUNTED else {}


def _product(element: Element, attribute: str) -> int:
    return math.prod(map(int, re.findall(r"[0-9]{1,18}", element.node.get(attribute, ""))[:3]))
