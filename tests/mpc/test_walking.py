import numpy as np
import pytest
from scenarios import SCENARIOS, walker

from robot_dynamics import Goal, Mpc, MujocoPlant, Velocity, run
from robot_dynamics.mpc import derive_settings
from robot_dynamics.orientation import quat_to_yaw


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.slow
def test_short_scenario(anymal, name):
    check, arguments = SCENARIOS[name]
    assert check(walker(anymal, *derive_settings(anymal)), short=True, **arguments)


@pytest.mark.parametrize("name", ["trot qp", "push"])
@pytest.mark.slow
def test_full_model_with_ocs2s_files(anymal_urdf, ocs2_settings, name):
    mpc, wbc = ocs2_settings
    check, arguments = SCENARIOS[name]
    assert check(walker(anymal_urdf, mpc.updated({"model": "full"}), wbc), short=True, **arguments)


def test_gaits_switch_on_the_move_and_end_standing(anymal):
    controller = Mpc(anymal, target=Velocity(0.3))

    def steer(measurement):
        time = measurement.time
        controller.gait = "trot" if time < 1 else "static_walk" if time < 3.5 else "stance"

    data = run(controller, MujocoPlant(anymal), seconds=7, on_step=steer).trajectory
    feet_down = (data["foot_forces"][:, :, 2] > 10).sum(axis=1)
    for start, end, count in ((0.6, 1.9, 2), (2.5, 4.4, 3), (4.7, 7, 4)):
        assert np.median(feet_down[(start < data["time"]) & (data["time"] < end)]) == count
    assert data["qpos"][-1, 0] > 0.9
    assert np.abs(data["qvel"][-1]).max() < 0.03


def test_a_goal_with_a_heading_turns_the_short_way(anymal):
    controller = Mpc(anymal, target=Goal(0, 0.3, yaw=2 * np.pi - 0.5))
    qpos = run(controller, MujocoPlant(anymal), seconds=4).trajectory["qpos"]
    np.testing.assert_allclose(
        [*qpos[-1, :2], quat_to_yaw(qpos[-1, 3:7])], (0, 0.3, -0.5), atol=0.03
    )


def test_a_raised_floor_is_found_under_the_feet(anymal):
    class Raised(MujocoPlant):
        def to_mjcf(self):
            return super().to_mjcf().replace('type="plane"', 'type="plane" pos="0 0 1.5"')

    plant = Raised(anymal)
    plant.model.key_qpos[0, 2] += 1.5
    result = run(Mpc(anymal, target=Velocity(0.4)), plant, seconds=3)
    assert np.abs(result.trajectory["qpos"][:, 2] - 1.5 - anymal.standing_height).max() < 0.03
    assert result.metrics["mean_vx"] == pytest.approx(0.4, abs=0.05)
