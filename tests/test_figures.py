"""The README and the manual show the figures of the one results file."""

from importlib import import_module
from pathlib import Path


def test_the_pages_show_the_stored_figures(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    results = import_module("results")
    pages = dict(results.pages())
    assert all(path.read_text("utf-8") == text for path, text in pages.items())
    assert all(figure.row() in "".join(pages.values()) for figure in results.read()[1])
