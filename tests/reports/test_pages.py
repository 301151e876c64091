"""Each kind of page, as Chromium lays it out on a desk and on a phone."""

import re
from urllib.parse import urljoin

import browser
import pytest

from robot_dynamics.cli import main
from robot_dynamics.reports.axes import WIDTH
from robot_dynamics.sweeps.ranking import Ranking
from robot_dynamics.sweeps.report import sweep_report

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not browser.CHROMIUM, reason="chromium is not on the PATH"),
]
# The words of any cell that are broken over lines.
BROKEN = """() => [...document.querySelectorAll("td, th")].flatMap((cell) => {
  const text = cell.firstChild, range = document.createRange();
  return text?.data ? [...text.data.matchAll(/\\w+/g)].filter(({ index, 0: word }) => {
    range.setStart(text, index);
    range.setEnd(text, index + word.length);
    return range.getClientRects().length > 1;
  }).map(String) : [];
})"""


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def pages(tmp_path_factory, stored):
    home = tmp_path_factory.mktemp("pages")
    (limp := home / "limp.py").write_text(LIMP, encoding="utf-8")
    commands = {
        "walk": ["walk", "go2", "--vx", "0.5", "--terrain", "stairs:0.15", "--seconds", "5"],
        "balance": ["balance", "--vx", "2", "--seconds", "6"],
        "evaluate": ["evaluate", "go2", "--mpc", "--controller", str(limp), "--threads", "1"],
        "train": ["train", "balancer", "--steps", "20000"],
    }
    for name, words in commands.items():
        assert main([*words, "--out", str(home / name), "--json"]) == (name == "evaluate")
    trials = [
        {"trial": f"{rate}-{seed}", "robot": "go2", "values": {"mpc.rate": rate}, "seed": seed}
        | {"score": score, "margin": 0.1, "passed": score == 1, "error": None, "failures": []}
        for rate, scores in ((20, (0.25, 0.75)), (50, (1.0, 1.0)))
        for seed, score in enumerate(scores)
    ]
    (home / "sweep").mkdir()
    text = sweep_report(Ranking(home, "walking", ["mpc.rate"], trials))
    (home / "sweep/report.html").write_text(text, encoding="utf-8")
    return {name: (home / name / "report.html").as_uri() for name in [*commands, "sweep"]}


LIMP = """
from robot_dynamics import JointCommand

class Limp:
    period, target = 0.01, None
    def reset(self): pass
    def step(self, now): return JointCommand()

def make_controller(robot):
    return Limp()
"""


@pytest.fixture
def visit(chromium):
    contexts = []

    def visit(address, width=1280):
        options = {"viewport": {"width": width, "height": 800}, "has_touch": width < 500}
        contexts.append(chromium.new_context(offline=True, **options))
        (page := contexts[-1].new_page()).on("pageerror", lambda error: pytest.fail(str(error)))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("kind", ["walk", "balance", "evaluate", "train", "sweep"])
def test_a_page_fits_its_screen_and_can_be_read(pages, visit, kind, width):
    page = visit(pages[kind], width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(BROKEN) == []
    widths = page.evaluate("[...document.images].map(x => x.clientWidth)")
    assert min(widths) / WIDTH * 9 / 72 > 9  # px, of the plots' smallest text


def test_pages_answer_the_question(pages, visit):
    walk, balance, sweep = (visit(pages[kind]) for kind in ("walk", "balance", "sweep"))
    assert re.match(r"go2 was stuck at a step from 2\.. s", walk.locator("h1.fell").inner_text())
    text = balance.locator("body").inner_text()
    assert "0.89 of 2 m/s" in text and "enough: 46.2 ms more delay" in text and "--export" in text
    assert sweep.locator("h1.up").inner_text() == (
        "The best is go2 with mpc.rate = 50: a score of 1.000 (1.000 to 1.000 over 2 seeds)."
    )
    assert "It was asked: from 0.0 s" in visit(pages["train"]).locator("figcaption").inner_text()


def test_an_evaluation_names_the_best_and_links_to_each_failure(pages, visit):
    page = visit(pages["evaluate"])
    assert page.locator("h1").inner_text() == "The best is mpc. 1 of 2 did not pass."
    assert page.locator("td.missed", has_text="fell").count() == 8
    links = [urljoin(page.url, x.get_attribute("href")) for x in page.locator("a").all()]
    assert len(links) == 16
    assert "stayed up for 8 s" in visit(links[0]).locator("h1.up").inner_text()
    assert "fell after" in visit(links[8]).locator("h1.fell").inner_text()


def test_a_finger_turns_the_replay_and_not_the_page(pages, visit):
    page = visit(pages["walk"], 390)
    page.get_by_role("button", name="Pause").click()
    canvas, touch = page.locator("canvas"), page.context.new_cdp_session(page)
    before, box, scrolled = canvas.screenshot(), canvas.bounding_box(), page.evaluate("scrollY")
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
        point = {"x": box["x"] + 20 + 25 * step, "y": box["y"] + 200 - 15 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("scrollY") == scrolled and canvas.screenshot() != before
