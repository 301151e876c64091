"""The MPC under the conditions of a real robot: sensors, rough handling, gaits and long runs."""

import os
import subprocess
import sys
import time

import numpy as np

from robot_dynamics import Mpc, MujocoPlant, Push, Velocity, load_robot, run
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.evaluation import walking_test
from robot_dynamics.hardware import Actuators, Sensors
from robot_dynamics.runs.simulated import timestep_for
from robot_dynamics.terrain import Terrain


class Walker:
    """The MPC on its estimator, with typical sensors, which are 10 ms late."""

    def __init__(self, source, foot_sensors=True, **options):
        self.mpc = Mpc(load_robot(source))
        self.robot, self.options = self.mpc.robot, {"sensors": Sensors.typical()} | options
        settings = EstimatorSettings(foot_sensors=foot_sensors, latency=0.01)
        self.controller = Estimated(self.mpc, self.robot, settings)

    def following(self, command):
        self.mpc.target = command
        return self.controller

    def trot(self, seconds, **options):
        """Return a run at 0.5 m/s that neither fell nor lagged."""
        options = self.options | options | {"timestep": timestep_for(self.controller.period)}
        plant = MujocoPlant(self.robot, **options)
        result = run(self.following(Velocity(0.5)), plant, seconds=seconds)
        assert not result.fell and result.metrics["mean_vx"] > 0.35, (options, result.metrics)
        return result


def passes_walking_test(walker):
    trials = list(walking_test(walker.robot, walker.following, **walker.options))
    assert all(trial.passed for trial in trials), [trial.failures for trial in trials]
    names = "speed_error", "turn_error", "slip", "drift"
    return {name: round(max(t.figures[name] or 0 for t in trials), 3) for name in names}


def worst_tilt(results):
    tilts = [result.metrics["max_tilt"] for result in results]
    return f"{len(tilts)} of {len(tilts)}, tilting by up to {max(tilts):.2f} rad"


def survives_pushes(walker, phases=12):
    period, force = walker.mpc.settings.gaits["trot"].period, walker.robot.mass * 0.8 / 0.1
    return worst_tilt(
        walker.trot(4, seed=i, pushes=[Push(1.5 + period * i / phases, 0, side * force, 0.1)])
        for i in range(phases)
        for side in (1, -1)
    )


def carries_a_payload(walker, seconds=10):
    return worst_tilt([walker.trot(seconds, payload=0.2 * walker.robot.mass)])


def climbs_slopes(walker, starts=(1, 1.1, 1.2, -np.inf), seconds=8):
    """Onto it from the flat, up and down, and starting on it."""
    grounds = (Terrain.slope(degrees, start) for degrees in (15, -15) for start in starts)
    return worst_tilt(walker.trot(seconds, terrain=ground) for ground in grounds)


def crosses_bumps(walker, seeds=6, seconds=10):
    height = walker.robot.standing_height / 10
    return worst_tilt(
        walker.trot(seconds, seed=i, terrain=Terrain.rough(height, i, 12)) for i in range(seeds)
    )


def runs_gait(robot, settings, gait, seconds=20):
    """From a trot to the gait and back, on the move. A change takes about 2 s to come."""
    mpc = Mpc(robot, *settings, target=Velocity(0.3))

    def steer(now):
        mpc.gait = gait if 2 < now.time < seconds + 4.5 else "trot"

    result = run(mpc, MujocoPlant(mpc.robot), seconds=seconds + 9, on_step=steer)
    rows, metrics = result.trajectory, result.metrics
    assert not result.fell and metrics["failed_solves"] == 0, metrics
    during = (rows["time"] > 5) & (rows["time"] < seconds + 5)
    planned, loaded = rows["planned_contacts"][during] > 0, rows["foot_forces"][during, :, 2] > 5
    modes = {"".join(map(str, row)) for row in planned.astype(int)}
    assert len(modes) == len(set(settings[0].gaits[gait].modes)), modes
    agreement = (planned == loaded).mean()
    assert agreement > 0.85, agreement
    return f"tilt {metrics['max_tilt']:.2f} rad; feet as planned {agreement:.0%} of the time"


def endures(source, folder, minutes=30):
    """In a process of its own, whose memory is then the run's."""
    command = [sys.executable, __file__, source, str(folder / "long"), str(minutes)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def _endure(source, folder, minutes):
    walker, rng, memory = Walker(source), np.random.default_rng(0), []
    gaits, due = ["trot", "trot", "standing_trot", "flying_trot", "stance"], [0.0]

    def megabytes():
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) // 1024

    def steer(now):
        if now.time >= due[0]:
            due[0] += rng.uniform(1, 5)
            walker.mpc.target = Velocity(*rng.uniform(-1, 1, 3) * (0.8, 0.3, 0.8))
            walker.mpc.gait = str(rng.choice(gaits))
        if now.time >= 6 * minutes * (len(memory) + 0.5):
            memory.append(megabytes())

    plant = MujocoPlant(walker.robot, timestep=timestep_for(walker.mpc.period), **walker.options)
    began = time.perf_counter()
    result = run(walker.controller, plant, seconds=60 * minutes, on_step=steer)
    result.save(folder, overwrite=True)
    assert not result.fell and memory[-1] < 1.02 * memory[0], (result.metrics, memory)
    print(
        f"{len(result.trajectory['time']):,} steps in {time.perf_counter() - began:.0f} s, tilt "
        f"{result.metrics['max_tilt']:.2f} rad, {result.metrics['failed_solves']} failed solves; "
        f"memory in MB {memory}, and {megabytes()} once saved"
    )


def field_checks(robot, settings, scratch):
    """Yield each check's name, and the function that runs it."""
    late_motors = {
        "sensors": Sensors.typical().updated({"delay": 0}),
        "actuators": Actuators(delay=0.01),
    }
    checks = passes_walking_test, survives_pushes, carries_a_payload, climbs_slopes, crosses_bumps
    for source in ("anymal_c", "go2"):
        for has_sensors, label in ((True, "foot sensors"), (False, "torques alone")):
            for check in checks:
                yield (
                    f"estimator {source} {label} {check.__name__}",
                    lambda c=check, s=source, h=has_sensors: c(Walker(s, h)),
                )
        yield (
            f"estimator {source} late motors",
            lambda s=source: passes_walking_test(Walker(s, False, **late_motors)),
        )
    for gait in sorted(settings[0].gaits.keys() - {"default"}):
        yield f"gait {gait}", lambda g=gait: runs_gait(robot, settings, g)
    yield "30 minutes", lambda: endures("go2", scratch)


if __name__ == "__main__":
    _endure(sys.argv[1], sys.argv[2], float(sys.argv[3]))
