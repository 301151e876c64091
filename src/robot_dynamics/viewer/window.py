"""The server, and the hand-over from its threads to the one that owns the robot."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from html import escape
from importlib.resources import files
from queue import Empty, SimpleQueue
from typing import Any

import viser

from robot_dynamics._base.interrupts import handling
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.errors import ConfigError

PORT = 8080
_SIGNALS = "SIGINT", "SIGTERM", "SIGHUP"  # each ends it as Finish does, so that the run is kept
FRAME_TIME = 1 / 30  # s
_BANNER = (
    "position:fixed;bottom:1em;left:1em;max-width:min(34em,90vw);padding:.6em 1em;"
    "border-radius:6px;pointer-events:none;z-index:10"
)


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Never open viser's public tunnel, which any page could otherwise ask for."""


class Window:
    """A page. Its controls' actions wait until `act` is called, and run in the caller's thread."""

    def __init__(self, server: viser.ViserServer, title: str) -> None:
        self.server, self.gui, self.is_open = server, server.gui, True
        self._actions: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        self.gui.set_panel_label(title)
        script = files(__package__).joinpath("typing.js").read_text("utf-8")
        # A page runs no script tag that is added to it, but it does run an image's handler.
        self.gui.add_html(f'<img hidden src="data:," onerror="{escape(script)}">')
        self._status, self._banner = self.gui.add_html(""), self.gui.add_html("")
        self._banner_shown = "", False

    def on_change(self, control: Any, action: Callable[[Any], object]) -> None:
        """Queue `action(value)` whenever the user changes a control."""

        async def queue(event: Any) -> None:
            if event.client is not None:
                self._actions.put(partial(action, control.value))

        control.on_update(queue)

    def on_click(self, action: Callable[[Any, Any], object]) -> None:
        """Queue `action(origin, direction)` with the ray of each click in the scene."""

        async def queue(event: Any) -> None:
            self._actions.put(partial(action, event.ray_origin, event.ray_direction))

        self.server.scene.on_click()(queue)  # type: ignore[arg-type]

    def buttons(self, label: str, actions: dict[str, Callable[[], object]]) -> Any:
        """Add a row of buttons."""
        group = self.gui.add_button_group(label, list(actions))

        async def queue(_: Any) -> None:
            self._actions.put(actions[group.value])

        group.on_click(queue)
        return group

    def act(self, timeout: float = 0.0) -> None:
        """Do what the user has asked for. With nothing to do, wait up to `timeout`, s."""
        with suppress(Empty):
            self._actions.get(timeout=timeout)()
            while True:
                self._actions.get_nowait()()

    def show_status(self, rows: Iterable[tuple[str, str]]) -> None:
        """Show labels and texts at the top of the panel."""
        cells = "".join(
            f'<tr><td style="opacity:.6;width:28%;vertical-align:top">{escape(label)}'
            f"<td>{escape(text)}"
            for label, text in rows
        )
        style = "font-size:.8em;margin:0 .8em .5em;width:92%;overflow-wrap:anywhere"
        self._status.content = f'<table id="status" style="{style}">{cells}</table>'

    def show_banner(self, text: str, is_bad: bool = False) -> None:
        """Show a text over the scene, where it moves no control; or hide it, with no text."""
        if (text, is_bad) == self._banner_shown:
            return
        self._banner_shown, colors = (
            (text, is_bad),
            ("#b3261e", "#fff") if is_bad else ("#fff3cd", "#222"),
        )
        style = "background:{};color:{}".format(*colors)
        self._banner.content = (
            f'<div id="banner" style="{_BANNER};{style}">{escape(text)}</div>' * bool(text)
        )

    def show_verdict(self, verdict: Verdict, then: str = "") -> None:
        """Show a verdict and its warnings over the scene."""
        text = " ".join([str(verdict), *verdict.unsaid_warnings, then])
        self.show_banner(text.strip(), not verdict.is_done)

    def close(self, *_: object) -> None:
        """Ask whatever is showing to end."""
        self.is_open = False


def within_range(slider: Any) -> float:
    """Return a slider's value, held to its ends: its box takes any number that is typed."""
    return float(min(max(slider.value, slider.min), slider.max))


@contextmanager
def opened(title: str, port: int) -> Iterator[Window]:
    """Serve a page on loopback, at the first free port from `port` on. Ctrl-C closes it."""
    if not (isinstance(port, int) and (port == 0 or 1024 <= port <= 64_000)):
        raise ConfigError(f"port is {port}; use 1024 to 64000, or 0 for any that is free.")
    with redirect_stdout(io.StringIO()):  # viser prints a banner, where our JSON goes
        server = _Server("127.0.0.1", port, verbose=False)
    try:
        window = Window(server, title)
        with handling(_SIGNALS, window.close):
            address = f"http://127.0.0.1:{server.get_port()}"
            print(f"Open {address} to watch. Ctrl-C ends it.", file=sys.stderr, flush=True)
            yield window
    finally:
        server.flush()
        with redirect_stdout(io.StringIO()):
            server.stop()
