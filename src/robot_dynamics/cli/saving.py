"""Getting a run to its `--out` folder, whatever happens in between."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from robot_dynamics._base.interrupts import handling
from robot_dynamics._base.locks import locked
from robot_dynamics.cli.output import progress
from robot_dynamics.cli.warning_log import with_shown
from robot_dynamics.errors import InputError, InputWarning
from robot_dynamics.runs import (
    Run,
    check_destination,
    save_data,
    save_report,
    verdict_of,
    with_verdict,
    without_report,
)


class Destination:
    """A run's folder, locked from before the run. With no `folder`, nothing is saved."""

    def __init__(self, folder: Path | None, overwrite: bool, stack: ExitStack) -> None:
        self.folder, self._overwrite, self._stack = folder, overwrite, stack
        self._interrupts = stack.enter_context(ExitStack())
        self.scratch: Path | None = None  # where a long run may be recorded
        if folder:
            stack.enter_context(locked(target := check_destination(folder, overwrite)))
            self.scratch = next(parent for parent in target.parents if parent.exists())

    def protect(self) -> None:
        """Ignore Ctrl-C until the run's data is saved, and a closed terminal from now on."""
        if self.folder:
            self._stack.enter_context(handling(["SIGHUP"], lambda *_: None))
            names = ["SIGINT", "SIGTERM", "SIGBREAK"]
            self._interrupts.enter_context(handling(names, lambda *_: None))

    def keep(self, run: Run) -> Run:
        """Save a run's data. Return the run, whose verdict now has every warning that was shown."""
        self.protect()
        if self.folder:
            try:
                check_destination(self.folder, self._overwrite)
            except InputError:
                return self._keep_beside(run, self.folder)
        run = with_verdict(run, with_shown(verdict_of(run)))
        if self.folder:
            save_data(run, self.folder, self._overwrite)
        self._overwrite = True  # it is now this run's
        self._interrupts.close()
        return run

    def _keep_beside(self, run: Run, taken: Path) -> Run:
        others = (Path(f"{taken.resolve()}-{number}") for number in count(2))
        self.folder = next(other for other in others if not other.exists())
        self._stack.enter_context(locked(check_destination(self.folder, False)))
        run = self.keep(run)
        note = f"{taken} was taken during the run, so the run is saved in {self.folder}."
        warnings.warn(note, InputWarning, stacklevel=1)
        return run

    def draw(self, run: Run) -> None:
        """Add the report to a run that is kept."""
        if not self.folder:
            return
        try:
            with progress("Drawing the report"):
                save_report(run, self.folder)
        except KeyboardInterrupt:
            warnings.warn(without_report(self.folder), InputWarning, stacklevel=1)
            raise


@contextmanager
def destination(folder: Path | None, overwrite: bool) -> Iterator[Destination]:
    """Refuse a folder that is bad or in use, and else hold it."""
    with ExitStack() as stack:
        yield Destination(folder, overwrite, stack)
