"""Live runs against MuJoCo in another process, judged by what that process saw."""

import os
import signal
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from robot_dynamics import Mpc, Velocity, load_policy, load_robot
from robot_dynamics.live import Fault, LiveSettings, load_plant, run_live
from robot_dynamics.orientation import tilt_of

ROOT = Path(__file__).parents[1]
REHEARSAL = ROOT / "examples/plants/rehearsal.py"


def controller(kind, source="go2"):
    robot = load_robot(source)
    made = Mpc(robot) if kind == "mpc" else load_policy(ROOT / "tests/data/policy_v1.npz", robot)
    made.target = Velocity(0.4)
    return made


def up_and_down(kind, source="go2"):
    walker, truth = controller(kind, source), []
    with closing(load_plant(REHEARSAL, walker.robot)) as plant:
        result = run_live(
            walker, plant, seconds=5, on_step=lambda *_: truth.append(plant.state["qpos"])
        )
        end = plant.link.receive()
    qpos, metrics = np.array([*truth, end["qpos"]]), result.metrics
    first, top, last = (
        np.array([qpos[0, 2], qpos[:, 2].max(), qpos[-1, 2]]) / walker.robot.standing_height
    )
    assert max(first, last) < 0.5 < 0.9 < top and end["damped_since"], (first, top, last)
    way = qpos[-1, 0] - qpos[0, 0]
    assert tilt_of(qpos[:, 3:7]).max() < 0.3 and way > 1.5, qpos[-1]
    return (
        f"height {first:.0%}, {top:.0%}, {last:.0%}; {way:.2f} m; peak torque "
        f"{metrics['peak_torque']:.0f} N·m; of {len(truth)} steps {metrics['late_steps']} late; "
        f"{metrics['dropouts']} dropouts"
    )


def damping_delay(kind, fault):
    """Return the time from a fault, a second into the walk, to damping at the motors, ms."""
    walker, began, moments = controller(kind), [], []

    def interrupt():
        moments.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    def on_step(now, phase):
        began.extend([now.time] * (phase == "running"))
        if not began or now.time < began[0] + 1:
            return
        if fault == "tilt":  # from the last sight of it under the limit
            plant.link.shove[0] = 2 * walker.robot.weight * walker.robot.standing_height
            if tilt_of(plant.state["qpos"][3:7]) < LiveSettings().max_tilt:
                moments.append(plant.state["wall_time"])
        elif fault == "stale":
            moments.append(plant.state["wall_time"])
            plant.link.receive = lambda: plant.state
        elif fault == "exception":
            walker.step = lambda _: moments.append(time.perf_counter()) or 1 / 0
        elif fault == "stuck":
            moments.append(time.perf_counter())
            time.sleep(0.3)
        elif timer.ident is None:
            timer.start()

    timer = threading.Timer(0.0107, interrupt)
    with closing(load_plant(REHEARSAL, walker.robot)) as plant:
        receive = plant.link.receive
        try:
            run_live(walker, plant, seconds=5, on_step=on_step)
        except Fault as error:
            words = {
                "tilt": "tilted",
                "stale": "No new",
                "stuck": "held up",
                "exception": "Zero",
                "ctrl-c": "interrupt",
            }
            assert moments and words[fault] in str(error), error
            since = receive()["damped_since"]
            assert since, "the joints are not in damping"
            return 1000 * (since - moments[-1])
    raise AssertionError("the fault went unnoticed")


def damps_in_time(kind, fault, tries=3):
    delays = [round(float(damping_delay(kind, fault)), 1) for _ in range(tries)]
    assert max(delays) < 20, delays
    return f"{delays} ms"


def live_checks():
    """Yield each check's name, its function and its arguments."""
    yield "mpc anymal_c up and down", up_and_down, ("mpc", "anymal_c")
    for kind in ("mpc", "policy"):
        yield f"{kind} up and down", up_and_down, (kind,)
        for fault in ("stale", "stuck", "tilt", "exception", "ctrl-c"):
            yield f"{kind} {fault}", damps_in_time, (kind, fault)
