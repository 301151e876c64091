"""A training's folder. A kill damages none of its files, and a full disk replaces none."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from robot_dynamics._base.files import check_writable, leftovers, user_path, write_together
from robot_dynamics._base.locks import locked
from robot_dynamics.errors import InputError

FORMAT_VERSION = 1
FILES = ("checkpoint.npz", "policy.npz", "metrics.csv", "training.json", "report.html")


class Folder:
    """The output folder. Refuses a path that is unwritable, or whose files would be lost."""

    def __init__(self, path: str | os.PathLike[str], resume: bool, overwrite: bool) -> None:
        self.path = user_path(path)
        self.checkpoint = self.path / FILES[0]
        try:
            taken = [name for name in FILES if (self.path / name).exists()]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Give another folder.") from error
        check_writable(path)
        self.resumes = resume and FILES[0] in taken
        if taken and not (self.resumes or overwrite):
            more = ", --resume to go on with it" if FILES[0] in taken else ""
            raise InputError(
                f"{path} already holds {taken[0]}. Give another folder{more}, or --overwrite."
            )

    def write(self, contents: Mapping[str, bytes]) -> None:
        """Write some of the `FILES`, and remove temporary files left by a killed process."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            for name in contents:
                for leftover in leftovers(self.path / name):
                    leftover.unlink()
            write_together({self.path / name: content for name, content in contents.items()})
            if FILES[-1] not in contents:
                (self.path / FILES[-1]).unlink(missing_ok=True)  # the report is out of date
        except OSError as error:
            raise InputError(
                f"{self.path}: {error.strerror}. Fix that, and --resume from the last checkpoint."
            ) from error


@contextmanager
def held_folder(
    path: str | os.PathLike[str] | None, resume: bool, overwrite: bool
) -> Iterator[Folder | None]:
    """Lock a folder against other jobs, and then check what it holds. Without a path, give None."""
    if path is None:
        yield None
        return
    check_writable(path)
    with locked(user_path(path)):
        yield Folder(path, resume, overwrite)
