import json
from pathlib import Path

import pytest

from robot_dynamics import load_run
from robot_dynamics.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples/my_balancer.toml"


def test_the_example_gives_json_a_run_and_a_header(tmp_path, capfd):
    out = tmp_path / "run"
    flags = ["--rate", "250", "--lean", "0.2", "--seconds", "2", "--json", "--out", str(out)]
    assert main(["balance", str(EXAMPLE), *flags, "--export", str(out / "balance.h")]) == 0
    printed, stored = json.loads(capfd.readouterr().out), load_run(out)
    assert printed["fell"] is False and len(printed["gain"]) == 2 and printed["delay_margin"] > 0.01
    assert stored.metrics == printed and stored.robot.kind == "balancer"
    assert (stored.settings["lqr"]["rate"], stored.settings["true_delay"]) == (250, 0.005)
    assert "BALANCE_PERIOD 4.0" in (out / "balance.h").read_text()
    assert "Delay margin" in (out / "report.html").read_text(encoding="utf-8")


def test_a_fall_exits_with_one_and_too_much_speed_is_pointed_out(capsys):
    assert (
        main(["balance", "--push", "0.1", "60", "0", "0.2", "--vx", "5", "--engine", "model"]) == 1
    )
    printed = capsys.readouterr()
    assert "fell after" in printed.out and "robot will go at 0.8" in printed.err


def test_an_existing_header_is_kept(tmp_path, capsys):
    (header := tmp_path / "balance.h").write_text("mine")
    assert main(["balance", "--export", str(header)]) == 2
    assert header.read_text() == "mine" and "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("go2", "no balancer"),
        ("--delay 5", "0.005"),
        ("--lean 10", "radians"),
        ("--rate 0", "at least 20"),
        ("--export a.py", ".h"),
        ("--seconds 0", "seconds"),
    ],
)
def test_bad_input_exits_with_two(flags, words, capsys):
    assert main(["balance", *flags.split()]) == 2
    assert words in capsys.readouterr().err
