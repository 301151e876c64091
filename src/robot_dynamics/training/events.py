"""A training's metrics as TensorBoard's event files, which Weights & Biases can also read."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from robot_dynamics.errors import InputError, needing_extra

FOLDER = "tensorboard"


@contextmanager
def event_log(out: Path, resumes: bool) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """Yield the function that logs a row. Readers drop the events that it replaces."""
    with needing_extra("tensorboard", "--tensorboard"):
        from tensorboardX import SummaryWriter

    writers: list[SummaryWriter] = []  # made at the first row, so that a refused job leaves nothing

    def log(row: Mapping[str, float]) -> None:
        try:
            if not writers:
                first = int(row["steps"]) * resumes
                writers.append(SummaryWriter(str(out / FOLDER), purge_step=first, flush_secs=5))
            for name, value in row.items():
                tag = name.replace(".", "/") if "." in name else f"training/{name}"
                writers[0].add_scalar(tag, value, int(row["steps"]))
        except OSError as error:
            raise InputError(
                f"{out / FOLDER}: {error.strerror}. Fix that, and --resume."
            ) from error

    try:
        yield log
    finally:
        for writer in writers:
            writer.close()
