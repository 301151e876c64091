"""A program written against a release keeps working: nothing that it could use has gone."""

import json
from pathlib import Path

import pytest
import surface

from robot_dynamics import Mpc

RELEASED = json.loads((Path(__file__).parent / "data/surface_v1.json").read_text("utf-8"))


def marked(names, *slow):
    return [pytest.param(x, marks=[pytest.mark.slow] * x.endswith(slow)) for x in names]


def broken_call(old, new):
    """Return the parameter with which some call of the old signature would fail or differ."""
    old, new = ([x.split(" ", 2) for x in each or ()] for each in (old, new))
    places = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR"):
            if kind not in (x[1] for x in new):
                return name
            continue
        new_place, new_kind, new_default = places.pop(name, (None, None, None))
        is_in_place = kind == "KEYWORD_ONLY" or new_place == place
        is_as_free = new_kind in (kind, "POSITIONAL_OR_KEYWORD")
        if not (is_in_place and is_as_free and default in ("required", new_default)):
            return name
    added = (
        x for x, (_, kind, default) in places.items() if default == "required" and "VAR" not in kind
    )
    return next(added, None)


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, None),
        (lambda a=0, b=1, c=2: 0, None),
        (lambda a, *, b=1, c=2: 0, "b"),
        (lambda a, d=0, b=1, *, c=2: 0, "b"),
        (lambda a, b=2, *, c=2: 0, "b"),
        (lambda a, b=1: 0, "c"),
        (lambda a, b=1, *, c=2, d: 0, "d"),
    ],
)
def test_each_way_of_breaking_a_call_is_noticed(new, broken):
    old = surface.parameters(lambda a, b=1, *, c=2: 0)
    assert broken_call(old, surface.parameters(new)) == broken


@pytest.mark.parametrize("module", marked(RELEASED["names"], "sb3"))
def test_names_and_arguments(module):
    if module.endswith("sb3"):
        pytest.importorskip("stable_baselines3")
    released, today = RELEASED["names"][module], surface.names(module)
    assert not released.keys() - today.keys()
    calls = {
        name: broken_call(old, today[name]) for name, old in released.items() if old is not None
    }
    # An Mpc's default gait is now the body's own, which for the released bodies is still a trot.
    # A live run now waits longer for a measurement, since a real Go2 pauses for 57 ms.
    new_defaults = {("Mpc", "gait"), ("LiveSettings", "grace")}
    assert not {name: x for name, x in calls.items() if x and (name, x) not in new_defaults}


def test_a_quadrupeds_mpc_still_takes_a_gait_and_trots_by_default(anymal):
    signature = [x.replace("'trot'", "None") for x in RELEASED["names"]["robot_dynamics"]["Mpc"]]
    assert not broken_call(signature, surface.parameters(Mpc))
    assert Mpc(anymal).gait == "trot"


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_flags(command):
    assert not {*RELEASED["flags"][command]} - {*surface.flags(command)}


@pytest.mark.parametrize("job", marked(RELEASED["json"], "train", "evaluate"))
def test_json_keys(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not {*RELEASED["json"][job]} - {*surface.json_keys(job)}
