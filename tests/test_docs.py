"""Every command and program in the README and the manual runs, and every link leads somewhere."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import manual
import pytest
from robot_files import REFERENCE_BODIES

from robot_dynamics import evaluation, sweeps  # noqa: F401 (before its imports are patched)
from robot_dynamics.cli import main
from robot_dynamics.evaluation import walking
from robot_dynamics.viewer.window import Window

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
# These pages compile, train or evaluate many times.
LONG = "README", "quadruped", "mpc", "training", "sweeps", "perception", "gpu"
LONG += "logs", "motors", "unitree", "humanoid", "servo-dog", "learner"
RUNNABLE = [
    pytest.param(page, id=page.stem, marks=[pytest.mark.long] * (page.stem in LONG))
    for page, text in PAGES.items()
    if BLOCK.search(text)
]
by_name = {"ids": lambda path: path.stem}


def shortened(words):
    """Return a command's arguments, with its budget cut to a few steps."""
    if "--seconds" in words:
        del words[words.index("--seconds") : words.index("--seconds") + 2]
    briefly = ["--seconds", "0.3"]
    walk = [] if words[-1] == "log" else briefly  # a fit needs all of it
    more = {"train": ["--steps", "1"], "walk": walk, "balance": briefly}.get(words[0], [])
    return [*words, *more, *["--port", "0"] * ("--view" in words or words[0] == "view")]


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE)
def test_its_commands_and_programs_run(page, data, stored, tmp_path, monkeypatch):
    if page.stem == "gpu":
        pytest.importorskip("cupy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(data / "ocs2/anymal_c", "config")
    shutil.copy("config/anymal.urdf", ".")
    shutil.copy(data / "robots/a1_urdf/a1.urdf", "my_dog.urdf")
    shutil.copy(data / REFERENCE_BODIES["t1"][0], "my_humanoid.urdf")
    sweep = 'robots = ["go2"]\n[train]\nsteps = 1\n[search]\nppo.worlds = [16]'
    Path("examples/sweep.toml").write_text(sweep)
    if not re.search(r"robodyn train .*--out go2\b", PAGES[page]):
        Path("go2").mkdir()
        shutil.copy(stored / "policy_v1.npz", "go2/policy.npz")
    monkeypatch.setattr(walking, "SECONDS", 3.0)
    monkeypatch.setattr(walking, "_COMMANDS", [(0.4, 0, 0)])
    small = partial(evaluation.RobustnessSettings, seeds=2, seconds=4, disturbances=[])
    monkeypatch.setattr(evaluation, "RobustnessSettings", small)
    few = partial(evaluation.CrossingSettings, tries=1, kinds=["gaps"])
    monkeypatch.setattr(evaluation, "CrossingSettings", few)
    monkeypatch.setattr(Window, "act", Window.close)

    namespace = {"__name__": "__main__"}
    for language, text in BLOCK.findall(PAGES[page]):
        if language == "python":
            if "stable_baselines3" in text:
                pytest.importorskip("stable_baselines3")
            exec(compile(text, str(page), "exec"), namespace)
        for command in re.findall(r"\brobodyn (.*)", text) if language == "sh" else ():
            # A policy of one update cannot walk, and a busy machine may trip a live run.
            may_fail = "--policy" in command or "--plant" in command
            assert main(shortened(shlex.split(command, comments=True))) <= may_fail, command


@pytest.mark.parametrize("page", PAGES, **by_name)
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
        assert not anchor or anchor in (
            re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings
        ), anchor


@pytest.mark.parametrize("page", manual.GENERATED, **by_name)
def test_a_generated_page_is_what_the_code_says(page):
    assert PAGES[page] == manual.GENERATED[page](), "Run python tests/support/manual.py"
