import json
from dataclasses import replace
from html import escape

import numpy as np
import pytest
from verdicts import check_verdict, random_run

from robot_dynamics import Goal, Mpc, MujocoPlant, Run, Velocity, load_run, run
from robot_dynamics.cli import main
from robot_dynamics.evaluation import judge_walk
from robot_dynamics.runs import judged, verdict_of
from robot_dynamics.terrain import Terrain, built_in_terrain, parse_terrain

UNSTABLE = """[lqr]
tolerances.torque = 50
tolerances.pitch = 0.002
speed_bandwidth = 1
tilt_bandwidth = 10
"""


def glide(robot, speed, asked, seconds=8.0):
    """Return the verdict on a base that glides along x. Speeds are functions of time."""
    time = np.arange(0, seconds, 0.01)
    qpos, qvel = np.tile(robot.standing_qpos, (len(time), 1)), np.zeros((len(time), robot.nv))
    qvel[:, 0] = speed(time)
    qpos[:, 0] = np.cumsum(qvel[:, 0]) * 0.01
    rows = {"time": time, "qpos": qpos, "qvel": qvel, "ctrl": 0 * qvel[:, 6:]}
    if isinstance(asked, Goal):
        rows["target_position"] = np.tile([asked.x, asked.y], (len(time), 1))
    elif asked:
        rows["target_velocity"] = np.outer(asked(time) + 0 * time, [1, 0, 0])
    facts = {"settings": {"timestep": 0.01}, "metrics": {"seconds": seconds, "fell": False}}
    return verdict_of(judged(Run(robot=robot, mjcf="", trajectory=rows, **facts)))


@pytest.mark.parametrize(
    ("speed", "asked", "is_done", "words"),
    [
        (lambda t: 0.45, lambda t: 0.5, True, "followed its command, at 0.45 of 0.5 m/s"),
        (lambda t: 0.3, lambda t: 0.5, False, "from 4 s it averaged 0.30 of 0.5 m/s"),
        (lambda t: -0.5, lambda t: 0.5, False, "-0.50 of 0.5 m/s"),
        (lambda t: 0.0, lambda t: 0.05, False, "stuck from 0.0 s, at 0.00 of 0.05 m/s"),
        (lambda t: 0.5 * (t < 2.8), lambda t: 0.5, False, "stuck from 2.8 s"),
        (lambda t: 0.3, lambda t: 0.0, False, "did not stand still"),
        (lambda t: 0.0, lambda t: 0.0, True, "stayed up for 8 s, and stood"),
        (lambda t: 0.0, None, True, "stayed up for 8 s."),
        (lambda t: 0.0, lambda t: 0.5 * (t < 4), False, "0.00 of 0.5 m/s"),  # an earlier command
        (lambda t: 0.5, lambda t: 0.5 * (t < 7.5), True, "0.50 of 0.5"),  # no time for the last
        (lambda t: np.sin(t - 0.05), np.sin, True, "followed a changing command"),
        (lambda t: 0.0, np.sin, False, "missed a changing command"),
        (lambda t: 0.25, Goal(2, 0), True, "reached the goal at (2, 0)"),
        (lambda t: 0.25, Goal(3, 0), False, "1.00 m away, after 8 s. It may only need more time"),
        (lambda t: 0.5 * (t < 2), Goal(3, 0), False, "2.00 m away, stuck from 1.9 s"),
    ],
)
def test_a_motion_is_judged_against_what_was_asked(go2, speed, asked, is_done, words):
    verdict = glide(go2, speed, asked)
    assert verdict.is_done == is_done and words in str(verdict)


def test_getting_stuck_at_the_end_of_a_long_walk_is_not_averaged_away(go2):
    verdict = glide(go2, lambda t: 0.5 * (t < 57), lambda t: 0.5, seconds=60.0)
    assert not verdict.is_done and verdict.time == pytest.approx(57, abs=0.03)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        (
            "walk go2 --vx 0.5 --terrain stairs:0.15 --seconds 5",
            0,
            ["stuck at a step from 2.", "of 0.5 m/s", "0.15 m high", "Try lower steps"],
        ),
        ("walk go2 --vx 5 --seconds 2", 0, ["of 5 m/s", "needs longer strides"]),
        ("walk go2 --vx 0.5 --gait stance --seconds 2", 0, ["0.00 of 0.5", "such as trot"]),
        ("walk go2 --goal 9 0 --seconds 1", 0, ["did not reach the goal at (9, 0)", "--seconds"]),
        (
            "walk go2 --vx 0.5 --push 3 0 2000 0.2",
            1,
            ["fell after 3.1", "push of 2000 N for 0.2 s came at 3 s", "at their limits"],
        ),
        ("balance --vx 2 --seconds 6", 0, ["0.89 of 2 m/s", "will go at 0.891 m/s"]),
        ("balance --vx 5 --true-delay 0.1", 1, ["delay of 100 ms", "delay margin of 46.2 ms"]),
    ],
)
def test_a_job_that_was_not_done_says_when_why_and_what_to_try(capsys, command, status, words):
    assert main([*command.split(), "--json"]) == status
    facts = json.loads(capsys.readouterr().out)
    assert facts["followed"] is False and "stayed up" not in facts["verdict"]
    assert [x for x in words if x not in facts["verdict"]] == []


def test_an_unstable_design_is_red_on_the_screen_in_json_and_on_the_page(tmp_path, capsys):
    (config := tmp_path / "lqr.toml").write_text(UNSTABLE, encoding="utf-8")
    flags = ["--config", str(config), "--seconds", "1", "--push", "5", "1", "0", "0.1"]
    assert main(["balance", *flags, "--out", str(tmp_path / "run")]) == 1
    printed, verdict = capsys.readouterr(), verdict_of(stored := load_run(tmp_path / "run"))
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert stored.metrics["followed"] is False and "not stable" in stored.metrics["verdict"]
    assert f'<h1 class="fell">{verdict.outcome}' in page and verdict.outcome in printed.out
    assert "A push comes after the end of the run." in verdict.warnings
    assert all(x in printed.err and escape(x) in page for x in verdict.unsaid_warnings)
    assert all(f"<h2>{x}</h2>" in page for x in ("Margins", "Gains", "Firmware"))


def test_a_run_from_before_verdicts_is_judged_as_it_is_shown(go2):
    walk = run(Mpc(go2), MujocoPlant(go2), seconds=0.1)
    rows = {name: x for name, x in walk.trajectory.items() if name != "target_velocity"}
    old = replace(walk, trajectory=rows, metrics={"seconds": 0.1, "fell": False})
    assert str(verdict_of(old)) == "go2 stayed up for 0.1 s."


def test_a_goal_that_was_replaced_is_not_the_one_measured_to(go2):
    mpc = Mpc(go2, target=Goal(5, 0))

    def steer(now):
        mpc.target = Goal(0.2, 0) if now.time > 0.2 else mpc.target

    metrics = run(mpc, MujocoPlant(go2), seconds=2.5, on_step=steer).metrics
    assert metrics["followed"] and metrics["goal_distance"] < 0.05


def test_the_edge_of_a_users_map_is_named(go2):
    plant = MujocoPlant(go2, terrain=Terrain(np.zeros((21, 21)), 0.1, (-1, -1)))
    walk = run(Mpc(go2, target=Velocity(0.8)), plant, seconds=4)
    assert walk.fell and "left the map, which spans x from -1 to 1 m" in walk.metrics["verdict"]


@pytest.mark.parametrize("text", ["rough:0.05", "slope:5", "slope:-5", "stairs:0.1"])
@pytest.mark.parametrize("end", [(15.6, 0), (-60, 0), (0, 150), (-50, 50), (600, 0)])
def test_built_in_ground_reaches_as_far_as_the_walk_and_stays_the_same(text, end):
    usual, grown = parse_terrain(text, 3), built_in_terrain(text, 3, np.array([(0, 0), end]))
    low, high = grown.bounds
    if end[0] < 400 or text.startswith("slope"):
        assert (low + 2 < end).all() and (high - 2 > end).all()
    x, y = np.random.default_rng(0).uniform(-4, 9, (2, 100))
    assert grown.height(x, y) == pytest.approx(usual.height(x, y), abs=1e-9)
    if text == "slope:5":
        assert grown.height(*end) == pytest.approx(max(end[0] - 1, 0) * np.tan(np.radians(5)))


@pytest.mark.slow
def test_a_long_walk_does_not_run_out_of_built_in_ground(capsys):
    assert (
        main(["walk", "go2", "--vx", "1.2", "--terrain", "rough:0.01", "--seconds", "13", "--json"])
        == 0
    )
    facts = json.loads(capsys.readouterr().out)
    assert facts["followed"] and facts["final_position"][0] > 14


@pytest.mark.slow
def test_the_walking_test_measures_from_the_ground(go2):
    command = Velocity(0.8)
    level, sloped = (
        judge_walk(run(Mpc(go2, target=command), MujocoPlant(go2, terrain=x), seconds=4), command)
        for x in (None, Terrain.slope(3))
    )
    assert sloped.failures == [] and sloped.run.trajectory["qpos"][-1, 2] > 0.45
    assert sloped.figures["clearance"] == pytest.approx(level.figures["clearance"], rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_on_a_random_run_agrees_with_its_trajectory(seed):
    assert check_verdict(*random_run(seed))
