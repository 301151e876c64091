"""The real commands, driven through their pages. Waits are for states, never for times."""

import io
import json
import socket
from contextlib import closing
from dataclasses import replace
from xml.sax.saxutils import quoteattr

import browser
import numpy as np
import pytest
from browser import banner, enter, interrupt, numbers, row, serving, status, tab, until
from PIL import Image

from robot_dynamics import MujocoPlant, Velocity, load_run, run
from robot_dynamics.terrain import Terrain

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not browser.CHROMIUM, reason="chromium is not on the PATH"),
]
SMALL = {"viewport": {"width": 900, "height": 640}}  # WebGL is drawn by the CPU
HTML = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as launched:
        yield launched


@pytest.fixture
def open_tab(chromium):
    pages = []
    yield (
        lambda address, **options: (
            pages.append(tab(chromium, address, **SMALL | options)) or pages[-1]
        )
    )
    for page in pages:
        page.context.close()
        assert page.errors == []


def pixels(page, color, width=560):
    """Count those left of the panel that have roughly the hue of "orange", "red" or "violet"."""
    picture = Image.open(io.BytesIO(page.screenshot())).convert("HSV")
    hue, saturation, _ = np.array(picture)[160:, :width].transpose(2, 0, 1).astype(int)
    wanted = {"orange": 29, "red": 0, "violet": 185}[color]
    return int(((np.abs((hue - wanted + 128) % 256 - 128) < 8) & (saturation > 110)).sum())


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.long
def test_a_walk_is_drawn_steered_pushed_paused_and_reset(open_tab, tmp_path):
    with serving(
        "walk", "--gait", "stance", "--view", "--port", 0, "--json", "--out", tmp_path / "run"
    ) as process:
        page = open_tab(process.address)
        until(page, lambda: pixels(page, "orange") > 300 and pixels(page, "red") > 20)
        assert status(page)["Down"] == "LF RF LH RH"

        row(page, "Gait").locator("input:not([type=hidden])").click()
        page.get_by_role("option", name="trot", exact=True).click()
        until(page, lambda: status(page)["Down"] in ("LF RH", "RF LH"))
        enter(page, "Forward, m/s", 0.5)
        until(page, lambda: numbers(page, "Position")[0] > 1)
        press(page, "Stop")
        stopped = numbers(page, "Time")[0]
        until(page, lambda: numbers(page, "Time")[0] > stopped + 3)  # on the move, it sways by 2 cm

        assert abs(numbers(page, "Position")[1]) < 0.02
        enter(page, "Push, m/s", 0.9)
        press(page, "Left")
        until(page, lambda: status(page)["Pushes"].startswith("1"))

        # The camera follows the robot, so let that settle before aiming through it.
        until(page, lambda: numbers(page, "Time")[0] > numbers(page, "Pushes")[0] + 4)
        before = numbers(page, "Position")
        page.mouse.click(450, 560)
        until(page, lambda: "away" in status(page)["Goal"] and numbers(page, "Goal")[2] < 0.05)
        goal = numbers(page, "Goal")[:2]
        assert goal[1] < before[1] - 0.3

        press(page, "Pause")
        until(page, lambda: "Paused" in status(page)["Time"])
        paused = status(page)
        page.wait_for_timeout(500)
        assert status(page) == paused
        page.close()  # the run outlives its tab, and a new one finds it as it was
        page = open_tab(process.address)
        assert status(page) == paused
        press(page, "Finish")
        printed = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, printed["fell"]) == (0, False)
    assert printed["final_position"][:2] == pytest.approx(goal, abs=0.06)
    stored = load_run(tmp_path / "run")
    target, gait = stored.settings["steering"][:2]
    assert (target["time"], gait["time"]) == (0, 0) and "vx" in target["target"] and gait["gait"]
    assert printed["followed"] and printed["goal_distance"] < 0.06
    [push], rows = stored.settings["pushes"], stored.trajectory
    assert rows["qvel"][np.abs(rows["time"] - push["time"] - 0.1) < 0.05, 1].max() > 0.4


@pytest.mark.long
def test_a_balancer_on_a_busy_port_falls_is_reset_and_ends_at_ctrl_c(open_tab):
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        port = taken.getsockname()[1]
        with serving("balance", "--vx", 0.2, "--view", "--port", port, "--json") as process:
            assert not process.address.endswith(f":{port}")
            page = open_tab(process.address)
            until(page, lambda: pixels(page, "orange") > 100)
            enter(page, "Push, m/s", 3)
            press(page, "Forward")
            until(page, lambda: "It fell" in status(page)["Time"])
            press(page, "Reset")
            until(page, lambda: "real time" in status(page)["Time"])
            page.close()
            assert json.loads(interrupt(process))["fell"] is False


@pytest.mark.long
def test_inspect_moves_joints_and_shows_names_as_text(open_tab, go2, tmp_path):
    text = go2.to_mjcf()
    for name in ("go2", "FR_thigh_joint", go2.legs[0].foot_name):
        text = text.replace(f'"{name}"', quoteattr(HTML + name))
    (tmp_path / "robot.xml").write_text(text)
    with serving("inspect", tmp_path / "robot.xml", "--view", "--port", 0) as process:
        page = open_tab(process.address)
        assert HTML in status(page)["Feet"]
        assert page.get_by_text(HTML + "go2").is_visible()
        assert pixels(page, "violet") == 0
        page.get_by_label("Inertias, as boxes").click()
        until(page, lambda: pixels(page, "violet") > 300)
        before = page.screenshot(clip={"x": 0, "y": 160, "width": 560, "height": 480})
        enter(page, HTML + "FR_thigh_joint", -1)
        until(
            page,
            lambda: page.screenshot(clip={"x": 0, "y": 160, "width": 560, "height": 480}) != before,
        )


@pytest.fixture
def saved(go2, trot, tmp_path):
    trot.target = Velocity(0.5)
    result = run(trot, MujocoPlant(go2, terrain=Terrain.rough(0.02, size=8)), seconds=4)
    replace(result, robot=replace(go2, name=HTML)).save(tmp_path / "run")
    return tmp_path / "run", result.trajectory


@pytest.mark.long
def test_a_replay_scrubs(open_tab, saved):
    folder, rows = saved
    with serving("view", folder, "--port", 0) as process:
        page = open_tab(process.address)
        for label, time in (("Go to, s", 3.5), ("Time, s", 0.5)):  # the first stops it playing
            enter(page, label, time)
            # While it plays, it too may show that time, and be elsewhere a moment later.
            until(page, lambda: not page.get_by_label("Play", exact=True).is_checked())
            until(page, lambda t=time: numbers(page, "Time") == [t])
            expected = rows["qpos"][round(time / 0.0025), :2]
            assert numbers(page, "Position") == pytest.approx(expected, abs=0.006)
        until(page, lambda: pixels(page, "orange") > 300)


def test_a_report_opens_offline_and_replays(open_tab, saved):
    page = open_tab((saved[0] / "report.html").as_uri(), offline=True)
    assert page.locator("h1").inner_text().startswith("go2 stayed up for 4 s, and followed")
    assert page.evaluate("[...document.images].every(x => x.naturalWidth > 0)")
    pictures = set()
    for frame in ("40", "120"):
        page.get_by_label("Time").fill(frame)
        assert float(page.locator("output").inner_text()[:-2]) == pytest.approx(
            int(frame) / 40, abs=0.03
        )
        pictures.add(page.locator("canvas").screenshot())
    assert len(pictures) == 2 and pixels(page, "orange", 900) > 300


@pytest.mark.long
def test_typed_speeds_keep_their_sign_and_range_and_a_note_moves_no_button(open_tab, tmp_path):
    flags = "--vx", 0.5, "--view", "--port", 0, "--json", "--out", tmp_path / "run"
    with serving("balance", *flags) as process:
        page = open_tab(process.address)
        enter(page, "Forward, m/s", -0.3)
        until(page, lambda: numbers(page, "Speed")[0] < -0.25)
        place = page.get_by_role("button", name="Stop", exact=True).bounding_box()
        enter(page, "Forward, m/s", 5)
        until(page, lambda: "will go at 0.891 m/s" in banner(page))
        assert page.get_by_role("button", name="Stop", exact=True).bounding_box() == place
        assert page.locator("#banner").bounding_box()["x"] < 100
        enter(page, "Push, m/s", 3)
        press(page, "Forward")
        until(page, lambda: "fell after" in banner(page) and "push" in banner(page))
        interrupt(process)
    steering = load_run(tmp_path / "run").settings["steering"]
    speeds = [x["target"]["vx"] for x in steering]
    assert steering[0] == {"time": 0, "target": {"vx": 0.5, "vy": 0, "yaw_rate": 0}}
    assert -0.3 in speeds and 0.3 not in speeds and max(speeds) == 1.5


@pytest.mark.long
def test_a_joints_slider_spans_its_limits_and_takes_negative_angles(open_tab, go2):
    with serving("inspect", "go2", "--view", "--port", 0) as process:
        page = open_tab(process.address)
        thumb = row(page, "RL_thigh_joint").get_by_role("slider")
        assert thumb.get_attribute("aria-valuemax") == "4.538"
        enter(page, "RL_thigh_joint", -0.3)
        until(page, lambda: thumb.get_attribute("aria-valuenow") == "-0.3")


@pytest.mark.long
def test_a_click_on_a_playing_replays_slider_leaves_the_thumb_there(open_tab, saved):
    with serving("view", saved[0], "--port", 0) as process:
        page = open_tab(process.address)
        until(page, lambda: "stayed up" in banner(page))
        track, plays = (
            row(page, "Time, s").locator(".mantine-Slider-track"),
            page.get_by_label("Play"),
        )
        thumb = row(page, "Time, s").get_by_role("slider")
        for share in (0.3, 0.8, 0.5):
            plays.check()
            box = track.bounding_box()
            page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
            until(page, lambda: not plays.is_checked())
            until(page, lambda x=share: abs(numbers(page, "Time")[0] - 4 * x) < 0.2)
            shown = numbers(page, "Time")[0]
            until(page, lambda x=shown: abs(float(thumb.get_attribute("aria-valuenow")) - x) < 0.02)
