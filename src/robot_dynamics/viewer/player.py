"""Replaying a run in a web page."""

import time
from typing import Any

from robot_dynamics.errors import check_types
from robot_dynamics.robot import FLOOR_FRICTION
from robot_dynamics.runs import Push, Run, verdict_of
from robot_dynamics.viewer.overlays import Overlays, recent
from robot_dynamics.viewer.scene import Scene
from robot_dynamics.viewer.surroundings import add_obstacles
from robot_dynamics.viewer.window import FRAME_TIME, PORT, opened

_SPEEDS = "0.1", "0.25", "0.5", "1", "2", "10"


def show_run(run: Run, *, port: int = PORT) -> None:
    """Serve a replay with a time slider, until Finish or Ctrl-C."""
    check_types(run=(run, Run))
    rows, times = run.trajectory, run.trajectory["time"]
    first, last = float(times[0]), float(times[-1]) + 1e-9
    with opened(run.robot.name, port) as window:
        gui: Any = window.gui
        scene = Scene(window, run.robot, run.terrain)
        add_obstacles(scene, run.obstacles)
        verdict = verdict_of(run)
        window.show_verdict(verdict)
        now, before = first, time.perf_counter()

        def seek(to: float) -> None:
            nonlocal now
            now, plays.value = min(max(first, to), last), False
            # A frame that was on its way has moved the thumb, and only a new value is sent again.
            slider.value = round(now, 2) + 0.001
            slider.value = round(now, 2)

        slider = gui.add_slider(
            "Time, s", round(first, 2), round(last + 0.005, 2), 0.01, round(first, 2)
        )
        window.on_change(slider, seek)
        # Playing rewrites the slider's own box, so typing needs another.
        window.on_change(gui.add_number("Go to, s", round(first, 2), step=0.01), seek)
        plays, speed = (
            gui.add_checkbox("Play", True),
            gui.add_dropdown("Speed", _SPEEDS, initial_value="1"),
        )
        follows = gui.add_checkbox("Follow", True)
        overlays = Overlays(window, scene, run.settings.get("friction", FLOOR_FRICTION), False)
        pushes = [Push(**x) for x in run.settings.get("pushes", ())]
        window.buttons("Replay", {"Finish": window.close})
        while window.is_open:
            elapsed, before = time.perf_counter() - before, time.perf_counter()
            if plays.value and window.server.get_clients():
                now = first if now >= last else min(now + elapsed * float(speed.value), last)
                slider.value = round(now, 2)
            row = min(int(times.searchsorted(now - 1e-9)), len(times) - 1)
            qpos = rows["qpos"][row]
            with window.server.atomic():
                scene.show(qpos, follows.value * (0.2 if plays.value else 1))
                down = overlays.show(
                    qpos,
                    {name: values[row] for name, values in rows.items()},
                    None,
                    recent(pushes, now),
                )
            window.show_status(
                [
                    ("Run", verdict.outcome),
                    ("Time", f"{times[row]:.2f} s"),
                    ("Position", f"{qpos[0]:z.2f}, {qpos[1]:z.2f} m"),
                    ("Down", " ".join(down) or "none"),
                ]
            )
            window.act(FRAME_TIME)
