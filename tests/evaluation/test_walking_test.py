from dataclasses import replace

import numpy as np
import pytest

from robot_dynamics import JointCommand, Mpc, MujocoPlant, Velocity, run
from robot_dynamics.evaluation import judge_walk, walking_commands
from robot_dynamics.mpc import derive_settings

COMMAND = Velocity(0.4)


def walk(robot, command=COMMAND, gait="trot", **changes):
    controller = Mpc(robot, derive_settings(robot)[0].updated(changes), gait=gait, target=command)
    return run(controller, MujocoPlant(robot), seconds=3.5)


def failures(result, command=COMMAND):
    return " ".join(judge_walk(result, command).failures)


@pytest.mark.parametrize("index", [0, 3, 5, 7])
def test_go2_passes(go2, index):
    command = walking_commands(go2)[index]
    assert failures(walk(go2, command), command) == ""


def test_standing_still_fails(go2):
    assert "speed was off by 0.400" in failures(walk(go2, gait="stance"))


def test_dragging_feet_fail_for_that_alone(go2):
    low = {"height": 0.02, "lift_off_speed": 0.05, "touchdown_speed": -0.1}
    [failure] = judge_walk(walk(go2, swing=low), COMMAND).failures
    assert "dragged" in failure


def test_crouching_fails(go2):
    assert "height was off" in failures(walk(go2, base_height=0.25))


def test_kneeling_fails_even_at_zero_command(go2):
    class Kneel:
        period = 0.0025

        def reset(self): ...

        def step(self, measurement):
            share = min(measurement.time, 1)
            pose = (1 - share) * go2.standing_joints + share * np.tile([0, -0.15, -1.7], 4)
            return JointCommand(position=pose, kp=60, kd=2)

    result = run(Kneel(), MujocoPlant(go2), seconds=3)
    assert "More than its feet touched the ground" in failures(result, Velocity())


def test_skating_and_drifting_fail(go2):
    still = walk(go2, Velocity(), gait="stance")
    assert failures(still, Velocity()) == ""
    rows = {name: values.copy() for name, values in still.trajectory.items()}
    rows["qpos"][:, 0] += 0.15 * rows["time"]
    rows["qvel"][:, 0] += 0.15
    trial = judge_walk(replace(still, trajectory=rows), Velocity())
    assert trial.figures["slip"] == pytest.approx(0.15, abs=0.005)
    assert all(word in " ".join(trial.failures) for word in ("skated", "drifted"))
