"""The perceptive MPC on ground that is made of boxes, from varied starts."""

from dataclasses import replace

import numpy as np

from robot_dynamics import Mpc, MujocoPlant, Velocity, run
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.hardware import Mapper, Sensors
from robot_dynamics.mpc import derive_settings
from robot_dynamics.runs.loop import EndRun

NOISY = replace(Sensors.typical(), height_map=Mapper.typical())


def perceptive(robot):
    mpc = Mpc(robot, derive_settings(robot)[0].updated({"perceptive": True}))
    return Estimated(mpc, robot, EstimatorSettings(latency=NOISY.delay))


def cross(controller, robot, terrain, seed, speed, far, seconds=None, sensors=NOISY):
    """Return a run on the estimator, which ends once the base is past x = `far`."""
    random, start = np.random.default_rng(seed), robot.standing_qpos
    start[:2], yaw = random.uniform(-0.15, 0.15, 2), random.uniform(-0.08, 0.08)
    start[3:7], controller.target = (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)), Velocity(speed)

    def watch(measurement):
        if measurement.qpos[0] > far:
            raise EndRun

    options = {"sensors": sensors, "seed": seed, "self_collision": len(robot.legs) == 2}
    plant = MujocoPlant(robot, terrain=terrain, start=start, **options)
    return run(controller, plant, seconds=seconds or 1.3 * far / speed + 2, on_step=watch)


def has_crossed(result, far):
    return not result.fell and result.trajectory["qpos"][-1, 0] > far
