"""A training's metrics as TensorBoard's event files, which Weights & Biases can also read."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from robot_dynamics.errors import InputError, needing_extra

FOLDER = "tensorboard"


@contextmanager
def event_log(out: Path, resumes: bool) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """Yield the function that logs a row. Readers drop the events that it replaces."""
    with needing_extra("tensorboard", "--tensorboard"):
        # SummaryWriter writes in a thread, and waits for ever once a full disk has ended that.
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto.event_pb2 import Event, SessionLog
        from tensorboardX.proto.summary_pb2 import Summary

    folder = out.absolute() / FOLDER
    writers: list[EventsWriter] = []  # made at the first row, so that a refused job leaves nothing

    def log(row: Mapping[str, float]) -> None:
        event = partial(Event, wall_time=time.time(), step=int(row["steps"]))
        values = [
            Summary.Value(tag=x.replace(".", "/") if "." in x else f"training/{x}", simple_value=y)
            for x, y in row.items()
        ]
        try:
            if not writers:
                folder.mkdir(parents=True, exist_ok=True)
                writers.append(EventsWriter(str(folder / "events")))
                start = SessionLog(status=SessionLog.START)
                writers[0].write_event(event(step=int(row["steps"]) * resumes, session_log=start))
            writers[0].write_event(event(summary=Summary(value=values)))
            writers[0].flush()
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}. Fix that, and --resume.") from error

    try:
        yield log
    finally:
        for writer in writers:
            with suppress(OSError):  # each row was flushed, or `log` has said why not
                writer.close()
