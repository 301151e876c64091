"""Finding ROS packages, and the meshes in them, with no ROS."""

import re
from collections.abc import Mapping
from contextlib import suppress
from os.path import isdir, isfile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

_LEVELS = 5  # of folders above a robot's file that are searched
_MAX_PATH_PARTS = 64  # names in a path that is looked up


class Finder:
    """Finds packages near a robot's file. `known` gives the folders of any that are elsewhere."""

    def __init__(self, file: Path, known: Mapping[str, Path]) -> None:
        self._folders, self._known = file.resolve().parents[:_LEVELS], known

    def package(self, name: str) -> Path | None:
        """Return a folder above the file, or beside one of those, that is the package."""
        if name in self._known:
            return self._known[name]
        for folder in self._folders:
            if _declared_name(folder) == name:
                return folder
            if isdir(folder / name):  # noqa: PTH112 (Path.is_dir raises for an overlong name)
                return folder / name
        return None

    def mesh(self, reference: str) -> Path | None:
        """Return the file that a URDF's `filename` means, or None.

        Packages get renamed, and absolute paths often belong to another computer. So ever shorter
        tails of the path are looked up beside the robot's file and in the folders above it.
        """
        scheme, _, rest = reference.replace("\\", "/").rpartition("://")
        parts = PurePosixPath(unquote(rest) if scheme else rest).parts
        tails = [PurePosixPath(*parts[start:]) for start in range(len(parts))[-_MAX_PATH_PARTS:]]
        candidates = [folder / tail for tail in tails for folder in self._folders]
        if scheme == "package" and parts and (package := self.package(parts[0])):
            candidates.insert(0, package.joinpath(*parts[1:]))
        return next(filter(isfile, candidates), None)


def _declared_name(folder: Path) -> str | None:
    with suppress(OSError):
        manifest = (folder / "package.xml").read_text(encoding="utf-8", errors="replace")
        if match := re.search(r"<name>\s*(\S+?)\s*</name>", manifest):
            return match[1]
    return None
