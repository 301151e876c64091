"""Watching a simulation in real time, and steering it."""

import math
import os
import time
import warnings
from collections import deque
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np

from robot_dynamics._base.settings import to_table
from robot_dynamics.errors import InputError, check_types
from robot_dynamics.estimation import Estimated
from robot_dynamics.hardware import Controller, Goal, Measurement, Plant, Velocity, as_controller
from robot_dynamics.mpc import Mpc
from robot_dynamics.orientation import heading_velocity, quat_to_yaw
from robot_dynamics.policy import Recovering
from robot_dynamics.runs import (
    MAX_STEPS,
    EndRun,
    NativePlant,
    Push,
    Run,
    SimulatedPlant,
    run,
    verdict_of,
)
from robot_dynamics.viewer.charts import Chart
from robot_dynamics.viewer.overlays import Overlays, recent
from robot_dynamics.viewer.scene import Scene
from robot_dynamics.viewer.surroundings import Dents, add_obstacles
from robot_dynamics.viewer.window import FRAME_TIME, PORT, Window, opened, within_range

_MAX_SECONDS = 1800.0  # s of a run that was given no length
_PUSH_TIME = 0.1  # s
_PUSH_DIRECTIONS = {
    "Left": 0.5,
    "Right": -0.5,
    "Forward": 0,
    "Back": 1,
}  # half turns from the heading
_CATCH_UP = 0.25  # s behind the wall clock, past which the lost time is given up


def drive(
    controller: Controller,
    plant: Plant,
    *,
    seconds: float | None = None,
    port: int = PORT,
    scratch: str | os.PathLike[str] | None = None,
) -> Run:
    """Like `run` on a simulated plant, in real time and in a web page.

    With `seconds` it ends as `run` does. Without, it goes on until Finish or Ctrl-C, and after a
    fall waits for Reset. Returns the run since the last reset.
    """
    check_types(plant=(plant, SimulatedPlant))
    longest = min(_MAX_SECONDS, MAX_STEPS * plant.timestep) if seconds is None else seconds
    with opened(plant.robot.name, port) as window:
        cockpit = _Cockpit(window, controller, plant)
        while True:
            cockpit.restart()
            result = run(
                controller, plant, seconds=longest, on_step=cockpit.on_step, scratch=scratch
            )
            cockpit.is_over = True
            if not cockpit.wants_reset:
                then = "Press Reset, or Finish." * (seconds is None and window.is_open)
                window.show_verdict(verdict_of(result), then)
            if seconds is None:
                cockpit.wait(f"{'It fell' if result.fell else 'The time is up'}. Press Reset.")
            if not (cockpit.wants_reset and window.is_open):
                done = {
                    "seconds": seconds or result.metrics["seconds"],
                    "steering": cockpit.steering,
                }
                cockpit.restart()  # which gives the plant back its own pushes
                return replace(result, settings=result.settings | done)


class _Cockpit:
    def __init__(self, window: Window, controller: Any, plant: Any) -> None:
        self._window, self._outer, self._plant = window, as_controller(controller), plant
        self._controller: Any = (
            controller.controller if isinstance(controller, Estimated) else controller
        )
        if isinstance(self._controller, Recovering):
            self._controller = self._controller.walker
        self._scene, self._pushes = Scene(window, plant.robot, plant.terrain), plant.pushes
        add_obstacles(self._scene, plant.obstacles)
        is_soft = isinstance(plant, NativePlant) and plant.simulator.settings.soil
        self._dents = Dents(self._scene, plant.simulator) if is_soft else None
        self._is_paused, self._note, gui = False, "", window.gui
        ends = {"Reset": self._reset, "Finish": window.close}
        self._running = window.buttons("Run", {"Pause": self._pause, **ends})
        self._paused = window.buttons("Run", {"Resume": self._pause, **ends})
        self._sliders: dict[str, Any] = {}
        if self._outer.is_steered:
            self._add_steering()
        size = gui.add_slider(
            "Push, m/s", 0.1, 3.0, 0.1, 0.6 if plant.robot.is_statically_stable else 0.3
        )
        window.buttons("Push", {way: partial(self._push, way, size) for way in _PUSH_DIRECTIONS})
        self._speeds = Chart(
            window, ("forward", "asked", "left", "asked", "turn", "asked"), "m/s and rad/s"
        )
        self._costs = (
            Chart(window, ("MPC", "whole body"), "ms")
            if isinstance(self._controller, Mpc)
            else None
        )
        with gui.add_folder("Show", expand_by_default=False):
            self._follows = gui.add_checkbox("Follow", True)
            self._overlays = Overlays(window, self._scene, plant.friction, bool(self._costs))

    def _add_steering(self) -> None:
        window, controller, robot = self._window, self._controller, self._plant.robot
        first = controller.target if isinstance(controller.target, Velocity) else Velocity()
        labels = {"vx": "Forward, m/s", "vy": "Left, m/s", "yaw_rate": "Turn, rad/s"}
        trained = getattr(controller, "definition", None)
        top = trained and trained.training.get("task_settings", {}).get("top_speed")
        for name, most in (("vx", top or 1.5), ("vy", 0.6), ("yaw_rate", 2.0)):
            value = getattr(first, name)
            most, is_possible = max(most, abs(value)), name != "vy" or robot.abilities.goes_sideways
            slider = window.gui.add_slider(
                labels[name], -most, most, 0.05, value, visible=is_possible, marks=(0.0,)
            )
            window.on_change(slider, self._steer)
            self._sliders[name] = slider
        window.buttons("Speeds", {"Stop": partial(self._set_target, Velocity())})
        window.on_click(self._click)
        if isinstance(controller, Mpc) and isinstance(controller.gait, str):
            gait = window.gui.add_dropdown(
                "Gait", list(controller.settings.gaits), initial_value=controller.gait
            )
            window.on_change(gait, partial(self._set, "gait"))

    def _steer(self, _: object) -> None:
        values = {name: within_range(slider) for name, slider in self._sliders.items()}
        self._set_target(Velocity(**values), moves_sliders=False)

    def _click(self, origin: Any, direction: Any) -> None:
        if (point := self._scene.hit(origin, direction)) is not None:
            way = point[:2] - self._now.qpos[:2]
            heading = None if self._plant.robot.balances else math.atan2(way[1], way[0])
            self._set_target(Goal(point[0], point[1], heading))

    def _set_target(self, target: Velocity | Goal, moves_sliders: bool = True) -> None:
        """Set the target, and show in the page any warning or error from the controller."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                self._set("target", target)
                self._note = self._note or " ".join(str(warning.message) for warning in caught)
            except InputError as error:
                self._note = str(error)
        for slider in self._sliders.values() if moves_sliders else ():
            slider.value = 0.0

    def _set(self, name: str, value: object) -> None:
        setattr(self._controller, name, value)
        self.steering.append({"time": self._now.time, name: to_table(value)})
        self._note = self._outer.limitation() or ""

    def _push(self, way: str, size: Any) -> None:
        if self._is_paused or self.is_over:
            return
        angle = quat_to_yaw(self._now.qpos[3:7]) + math.pi * _PUSH_DIRECTIONS[way]
        force = self._plant.robot.mass * within_range(size) / _PUSH_TIME
        parts = force * math.cos(angle), force * math.sin(angle)
        self._plant.pushes += (Push(self._now.time, *parts, _PUSH_TIME),)

    def _pause(self) -> None:
        self._is_paused = not self._is_paused
        self._running.visible, self._paused.visible = not self._is_paused, self._is_paused

    def _reset(self) -> None:
        self.wants_reset, self._is_paused = True, False

    def restart(self) -> None:
        self.wants_reset, self._plant.pushes, self._next_frame = False, self._pushes, 0.0
        self._running.visible, self._paused.visible = True, False
        asked = {"target": self._outer.target} if self._outer.is_steered else {}
        if isinstance(self._controller, Mpc):
            asked["gait"] = self._controller.gait
        self.steering = [{"time": 0.0, name: to_table(value)} for name, value in asked.items()]
        self._note = self._outer.limitation() or ""
        self.is_over = False
        self._origin = time.perf_counter()  # when the run would have begun, had it kept time
        self._clocks: deque[tuple[float, float]] = deque(maxlen=60)
        for chart in filter(None, (self._speeds, self._costs)):
            chart.clear()

    def on_step(self, now: Measurement) -> None:
        """At each frame: draw, wait for the wall clock, and do as the user asks."""
        self._now, window = now, self._window
        if now.time <= self._next_frame:
            return
        self._next_frame += FRAME_TIME
        if (ahead := self._origin + now.time - time.perf_counter()) > 0:
            time.sleep(ahead)
        elif ahead < -_CATCH_UP:
            self._origin -= ahead + _CATCH_UP
        self._clocks.append((now.time, time.perf_counter()))
        simulated, real = np.subtract(self._clocks[-1], self._clocks[0])
        self._draw(f"{simulated / real if real else 1:.2f} times real time")
        window.act()
        if self._is_paused:
            self.wait("Paused", until_resumed=True)
            self._origin = time.perf_counter() - now.time
            self._clocks.clear()
        if self.wants_reset or not window.is_open:
            raise EndRun

    def wait(self, state: str, until_resumed: bool = False) -> None:
        """Keep the page alive until Reset or Finish."""
        while (
            self._window.is_open and not self.wants_reset and (self._is_paused or not until_resumed)
        ):
            self._draw(state)
            self._window.act(0.1)

    def _draw(self, state: str) -> None:
        now, controller, server = self._now, self._controller, self._window.server
        signals = self._plant.signals() | self._outer.signals()
        speeds, target = heading_velocity(now.qpos[None], now.qvel[None])[0], self._outer.target
        aimed_for = signals.get("reference_velocity", (math.nan,) * 3)
        asked = astuple(target) if isinstance(target, Velocity) else aimed_for
        self._speeds.add(now.time, *np.column_stack([speeds, asked]).ravel())
        if self._costs:
            self._costs.add(now.time, signals["mpc_ms"], signals["wbc_ms"])
        if not server.get_clients():
            return
        with server.atomic():
            self._scene.show(now.qpos, 0.2 * self._follows.value)
            down = self._overlays.show(
                now.qpos, signals, controller, recent(self._plant.pushes, now.time)
            )
            if self._dents:
                self._dents.show()
        rows = [
            ("Time", f"{now.time:.1f} s; {state}"),
            ("Position", f"{now.qpos[0]:z.2f}, {now.qpos[1]:z.2f} m"),
            ("Speed", "{:z.2f} forward, {:z.2f} left".format(*speeds)),
            ("Down", " ".join(down) or "none"),
        ]
        if self._sliders:
            rows.append(("Goal", _goal_text(controller.target, now)))
        pushes = [push for push in self._plant.pushes if push.time <= now.time]
        rows.append(
            ("Pushes", f"{len(pushes)}, the last at {pushes[-1].time:.1f} s" if pushes else "none")
        )
        self._window.show_status(rows)
        if not self.is_over:
            self._window.show_banner(self._note)


def _goal_text(target: object, now: Measurement) -> str:
    if not isinstance(target, Goal):
        return "click the ground to set one"
    distance = math.dist((target.x, target.y), now.qpos[:2])
    return f"{target.x:.2f}, {target.y:.2f}: {distance:.2f} m away"
