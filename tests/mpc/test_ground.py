"""Slopes, feet that land early or late, late plans, and changes of gait."""

import numpy as np
import pytest

from robot_dynamics import Measurement, Mpc, MujocoPlant, Velocity, run
from robot_dynamics.mpc import Ground, WbcSettings, derive_settings
from robot_dynamics.mpc.problem.gait import GAITS, GaitScheduler, ModeSchedule
from robot_dynamics.mpc.timings import Timings
from robot_dynamics.mpc.wbc.footing import TouchdownTracker
from robot_dynamics.orientation import quat_to_zyx, zyx_to_rotmat
from robot_dynamics.terrain import Terrain


@pytest.mark.parametrize("seed", range(5))
def test_the_plane_is_the_least_squares_one_and_the_base_lies_parallel_to_it(seed):
    rng = np.random.default_rng(seed)
    places = np.add([(0.3, 0.2), (0.3, -0.2), (-0.3, 0.2), (-0.3, -0.2)], rng.normal(0, 50, 2))
    heights = places @ rng.uniform(-0.4, 0.4, 2) + rng.normal(0, 0.01, 4)
    ground = Ground().towards(np.c_[places, heights], 1, 1e-6)
    np.testing.assert_allclose(
        ground[:3], np.linalg.lstsq(np.c_[[1] * 4, places], heights)[0], atol=1e-6
    )
    up = zyx_to_rotmat(np.array([yaw := rng.uniform(-9, 9), *ground.attitude(yaw)]))[:, 2]
    np.testing.assert_allclose(-up[:2] / up[2], ground[1:3])


def test_it_turns_on_a_slope_at_its_own_height_and_parallel_to_it(go2):
    terrain, controller = Terrain.slope(15), Mpc(go2, target=Velocity(0.3, 0, 0.8))
    qpos = run(controller, MujocoPlant(go2, terrain=terrain), seconds=3).trajectory["qpos"][-1]
    assert qpos[2] - terrain.height(*qpos[:2]) == pytest.approx(go2.standing_height, rel=0.05)
    yaw, *angles = quat_to_zyx(qpos[3:7])
    assert yaw > 1.5
    np.testing.assert_allclose(angles, Ground(0, np.tan(np.radians(15))).attitude(yaw), atol=0.05)


def test_a_foot_that_lands_early_stays_and_one_that_is_late_reaches():
    footing = TouchdownTracker(WbcSettings())
    swinging, standing = [[0, 0, 1, 1], [0] * 4, [1] * 4], [[1] * 4, [0] * 4, [1] * 4]
    touching, clear = [True, False, True, True], [False, False, True, True]
    for time, footfalls, sensed, down, reaching in (
        (0.1, swinging, touching, [0, 0], 0),  # it is only leaving the ground
        (0.8, swinging, touching, [1, 0], 0),
        (0.99, swinging, clear, [1, 0], 0),  # a bounce
        (1.01, standing, clear, [1, 1], 0),
        (1.05, standing, clear, [1, 0], 1),
        (1.1, standing, [True] * 4, [1, 1], 0),
        (1.2, standing, clear, [1, 1], 0),
    ):
        assert footing.update(time, footfalls, sensed) == ([*down, 1, 1], [0, reaching, 0, 0])


def test_a_late_foot_takes_no_load(go2):
    controller = Mpc(go2, target=Velocity())
    sensed = np.array([True, False, True, True])
    for now in np.arange(0, 0.75, controller.period):  # the first swings end at 0.69 s
        controller.step(Measurement(now, go2.standing_qpos, np.zeros(go2.nv), contacts=sensed))
    assert controller.plan.forces[0, 1, 2] > 10
    assert controller.signals()["planned_forces"][1, 2] == 0


def test_a_plan_is_first_used_after_the_delay(anymal):
    settings = derive_settings(anymal)[0].updated({"delay": 0.03})
    controller, ages = Mpc(anymal, settings, target=Velocity(0.5)), []

    def watch(now):
        if now.time > 0.1:
            ages.append(now.time - controller.period - controller._active.plan.times[0])

    metrics = run(controller, MujocoPlant(anymal), seconds=3, on_step=watch).metrics
    assert (min(ages), max(ages)) == pytest.approx((0.03, 0.0475))
    assert metrics["mean_vx"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("name", GAITS)
def test_a_change_of_gait_cuts_no_swing_short(name):
    for time in np.linspace(2, 3.2, 41):
        scheduler = GaitScheduler(ModeSchedule([0.5], ["STANCE"] * 2), GAITS[name], 0, 0.4)
        scheduler.switch(GAITS["stance"], moment := scheduler.switch_time(time, 1))
        assert time <= moment < time + 1
        down, lift_offs, durations = scheduler.around(moment, 1).footfalls.transpose(1, 0, 2)
        assert (durations[(down == 0) & (lift_offs > moment - 0.5)] > 0.18).all()


def test_timings_give_numpys_percentiles():
    timings, samples = Timings(), np.random.default_rng(0).lognormal(size=5000)
    for sample in samples:
        timings.add(sample)
    assert list(timings.metrics("x").values()) == pytest.approx(
        np.percentile(samples, (50, 99)), rel=0.01
    )
    assert timings.count(over=2) == pytest.approx((samples > 2).sum(), abs=5)
