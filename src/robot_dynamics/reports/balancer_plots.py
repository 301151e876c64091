"""The figures of a balancer's report. Each returns None if the run lacks its signals."""

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics.orientation import quat_to_zyx
from robot_dynamics.reports.axes import legend, panels
from robot_dynamics.reports.drawing import LEG_COLORS
from robot_dynamics.reports.recording import Recording
from robot_dynamics.reports.run_plots import mark_events, thinned

_UNITS = {"torque": "torque (N·m)", "dc": "duty cycle", "stepper": "steps a second"}


def _balance(run: Recording) -> Figure | None:
    if "pitch_estimate" not in run.trajectory:
        return None
    data = thinned(run)
    figure, axes = panels(2, 3.5)
    axes[0].plot(data["time"], quat_to_zyx(data["qpos"][:, 3:7])[:, 1], lw=1, label="true")
    axes[0].plot(data["time"], data["pitch_estimate"], "k--", lw=1, label="estimate")
    axes[0].set_ylabel("pitch (rad)")
    if "motor_signals" in data:
        axes[1].plot(data["time"], data["motor_signals"], lw=0.6, label=["left", "right"])
        axes[1].set_ylabel(_UNITS[run.settings["motor"]["kind"]])
    else:
        wheels = [wheel - 1 for wheel in run.robot.wheels]
        axes[1].plot(data["time"], data["ctrl"][:, wheels], lw=0.6, label=["first", "second"])
        axes[1].set_ylabel(_UNITS["torque"])
    for panel in axes:
        legend(panel)
    mark_events(run, axes)
    return figure


def _poles(run: Recording) -> Figure | None:
    if "poles" not in run.metrics:
        return None
    figure, [axes] = panels(1, 2.4, "real part (1/s)")
    axes.plot(*np.transpose(run.metrics["poles"]), "x", color=LEG_COLORS[0])
    axes.axvline(0, color="black", lw=1)
    axes.set_ylabel("imaginary (rad/s)")
    axes.margins(0.05, 0.15)
    return figure


def _sweep(run: Recording) -> Figure | None:
    if not (limits := run.metrics.get("sweep", {}).get("limits")):
        return None
    figure, [axes] = panels(1, 1 + 0.36 * len(limits), "times the usual error")
    figure.subplots_adjust(left=0.45)
    names = [f"{limit['label']}\n{limit['text']}" for limit in limits]
    axes.barh(names, [limit["size"] for limit in limits], color=LEG_COLORS[0])
    axes.tick_params("y", labelsize=9)
    axes.invert_yaxis()
    return figure


BALANCER_FIGURES = (
    ("Balance", "The body's pitch, and what the motors were sent.", _balance),
    ("Poles", "The LQR's closed-loop poles, mapped to continuous time.", _poles),
    ("Sweep", "The least error of each parameter that topples it. The rest never did.", _sweep),
)
