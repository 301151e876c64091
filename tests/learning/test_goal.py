import numpy as np
import pytest

from robot_dynamics.learning import GoalTask, Stamina, StandTask
from robot_dynamics.learning.environments.worlds import Worlds
from robot_dynamics.orientation import zyx_to_quat


class Puppets:
    """Worlds at the goal task whose robots a test puts in place before each step."""

    def __init__(self, dog, count=1, **settings):
        self.worlds, self.dog = Worlds(GoalTask(dog, settings), count, autoreset=False), dog
        self.batch = self.worlds.batch
        self.goal = self.batch["task.goal"]

    def step(self, position=None, zyx=(0, 0, 0), action=0.0, joints=None, velocity=(0, 0)):
        count, everyone = self.worlds.count, np.arange(self.worlds.count)
        if position is not None:
            qpos = np.tile(self.dog.standing_qpos, (count, 1))
            qpos[:, : np.shape(position)[-1]], qpos[:, 3:7] = position, zyx_to_quat(zyx)
            qpos[:, 7:] = qpos[:, 7:] if joints is None else joints
            self.worlds.arrays.write("qpos", everyone, qpos)
            self.batch.fill("qvel", np.r_[velocity, np.zeros(16)])
        self.outcome = self.worlds.step(np.broadcast_to(action, (count, 12)))
        return dict(zip(self.worlds.figures, self.batch["outcome"][0], strict=True))

    def at_gap(self, gap):
        """Return the point on the way from the origin that is this far from the goal's edge."""
        return self.goal * (1 - (2 + gap) / np.linalg.norm(self.goal))


def test_it_starts_at_half_a_metre_and_sees_38_numbers_from_where_it_is(dog):
    puppet = Puppets(dog)
    np.testing.assert_allclose(puppet.worlds.arrays.read("qpos")[0, :7], [0, 0, 0.5, 1, 0, 0, 0])
    sizes = list(puppet.worlds.observations.values())
    assert (sizes, puppet.worlds.task.settings.episode_steps) == ([12, 12, 4, 3, 3, 3, 1], 500)

    puppet.step((7, -9, dog.standing_height + 0.025 + 0.0025), (np.pi / 2, 0, 0))  # it falls 2.5 mm
    seen, qpos = puppet.worlds.view(38)[0], puppet.worlds.arrays.read("qpos")[0]
    east, north = puppet.goal[0] - (7, -9)
    np.testing.assert_allclose(seen[:12], qpos[7:])
    np.testing.assert_allclose(seen[12:24], puppet.batch["qvel"][0, 6:])
    expected = [*[0.5] * 4, 0, 0, np.pi / 2, 0, 0, 0, north, -east, -0.025, 1]
    np.testing.assert_allclose(seen[24:], expected, atol=2e-3)


def test_every_reward_term_fires(dog):
    puppet = Puppets(dog)
    far = puppet.step(puppet.at_gap(0.8))
    assert far["reward.proximity"] == pytest.approx(-0.08, abs=1e-3)
    assert (far["reward.contact"], far["reward.stable"]) == pytest.approx((0.4, 2))
    near = puppet.step(puppet.at_gap(0.3))
    assert (near["reward.proximity"], near["reward.progress"]) == pytest.approx((0.4, 50), abs=0.1)
    assert puppet.step(puppet.at_gap(0.05))["reward.proximity"] == pytest.approx(0.8)
    steps = [far, near, puppet.step(puppet.at_gap(-0.05))]
    assert steps[-1]["reward.goal"] == 100

    steps.append(puppet.step((0, 0, 1), action=0.05))
    assert steps[-1]["reward.energy"] == pytest.approx(-0.01 * 12 * 0.25)
    steps.append(puppet.step((0, 0, 1), (0, 0.4, 0)))
    assert (steps[-1]["stable"], steps[-1]["marginal"], steps[-1]["falls"]) == (0, 1, 0)
    steps.append(puppet.step((0, 0, 1), (0, 0, 0.52)))
    assert (steps[-1]["reward.tilt"], puppet.outcome.terminated) == (-5, True)
    steps.append(puppet.step((33.5, -32.5), velocity=(1, 0)))
    assert steps[-1]["reward.bounds"] == pytest.approx(-0.2, abs=0.005)
    assert np.sign(puppet.batch["push_force"]).tolist() == [[-1, 1, 0]]
    puppet.batch["memory.stamina"] = 0.1
    steps.append(puppet.step((0, 0, 0.2), action=1.0, joints=[0, 2.1, -2.5] * 4))
    assert steps[-1]["reward.exhaustion"] == -1
    steps.append(puppet.step((0, 0, 0.1), (0, 0, np.pi)))
    assert steps[-1]["reward.stray"] == -1

    for step in steps:
        terms = {name: value for name, value in step.items() if name.startswith("reward.")}
        assert sum(terms.values()) == pytest.approx(step["reward"], rel=1e-4, abs=1e-5)
    assert [name for name in terms if not any(step[name] for step in steps)] == []


def test_a_robot_in_flight_beyond_the_world_comes_back_as_on_a_spring(dog):
    """Half a weight per metre gives ω² = g / 2. Over the top, gravity is worth 2 m more."""
    puppets, rate = Puppets(dog, 5), np.sqrt(dog.gravity / 2)
    outside = puppets.step([(33, 0, 20), (-33, 0, 20), (0, 33, 20), (0, -33, 20), (0, 0, 33)])
    assert outside["reward.bounds"] == pytest.approx(-0.1, abs=1e-3)
    assert puppets.batch["outcome"][4, puppets.worlds.figures.index("reward.bounds")] < -0.099
    seconds = np.zeros(5)
    for _ in range(50):
        seconds += 0.02 * (np.abs(puppets.worlds.arrays.read("qpos")[:, :3]).max(axis=1) > 32)
        puppets.step()
    np.testing.assert_allclose(seconds, np.arccos([0, 0, 0, 0, 2 / 3]) / rate, atol=0.04)
    assert not puppets.batch["push_force"].any()


def test_a_robot_on_the_ground_far_beyond_the_world_is_dragged_inside(dog):
    """From 7 m out the pull does 6 m times the weight of work, which friction spends in 7.5 m."""
    puppet = Puppets(dog)
    puppet.step((39, 0))
    for _ in range(200):
        puppet.step()
    assert puppet.worlds.arrays.read("qpos")[0, 0] == pytest.approx(39 - 6 / 0.8, abs=0.3)


@pytest.mark.parametrize("discount", [1, 0.98])
@pytest.mark.long
def test_reaching_a_goal_pays_more_than_waiting_beside_it_and_that_more_than_falling(dog, discount):
    def episode(speed=0.0, roll=0.0):
        puppet, total = Puppets(dog), 0
        place = puppet.at_gap(0.05)
        puppet.step(place)
        for step in range(499):
            way = puppet.batch["task.goal"] - place
            place = place + 0.02 * speed * way / np.linalg.norm(way)
            total += discount**step * puppet.step(place, (0, 0, roll * step))["reward"]
            if puppet.outcome.terminated:
                break
        return total

    assert episode(speed=0.5) > episode() > episode(roll=0.1)


def test_a_reached_goal_is_replaced_3_to_6_m_away_in_any_direction(dog):
    puppets = Puppets(dog, 500)
    puppets.step(puppets.goal)
    for way in (puppets.goal, puppets.batch["task.goal"] - puppets.goal):
        distances = np.linalg.norm(way, axis=1)
        assert 2.99 < distances.min() < 3.1 and 5.9 < distances.max() < 6.01
        assert np.histogram(np.arctan2(*way.T), 8, (-np.pi, np.pi))[0].min() > 35
    puppets.batch.fill("task.goal", (31, -31))
    puppets.step((31, -31))
    assert np.abs(puppets.batch["task.goal"]).max() <= 32


@pytest.mark.parametrize(
    ("before", "effort", "change", "strength"),
    [
        (100, 1, -0.5, 1),
        (60, 0.1001, -0.1, 1),
        (50, 0, 0.1, 1),
        (100, 0, 0, 1),
        (25, 1, -0.5, 0.75),
        (9, 1, -1, 0.59),
        (0, 1, 0, 0.5),
    ],
)
def test_stamina(dog, before, effort, change, strength):
    assert float(Stamina().after(before, effort)) == pytest.approx(before + change, abs=1e-3)
    puppet = Puppets(dog)
    puppet.batch["memory.stamina"] = before
    puppet.step((0, 0, 1), action=effort)
    assert puppet.worlds.view(38)[0, -1] == pytest.approx((before + change) / 100, abs=1e-5)
    np.testing.assert_allclose(puppet.batch["torque"], 5 * effort * strength, rtol=1e-5)


@pytest.mark.slow
def test_stand_has_no_goal_and_takes_a_taller_robot(anymal):
    worlds = Worlds(StandTask(anymal), 1)
    assert worlds.arrays.read("qpos")[0, 2] == pytest.approx(anymal.standing_height)
    assert not worlds.view(38)[0, 34:37].any()
    assert not {"goal", "progress", "proximity"} & {
        name.removeprefix("reward.") for name in worlds.figures if "." in name
    }
