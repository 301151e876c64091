import pytest

from robot_dynamics.sweeps import report


@pytest.mark.parametrize(("figure", "span"), [("score", 1.1), ("margin", 0.1)])
def test_a_plot_orders_numbers_and_does_not_magnify_rounding(figure, span):
    trials = [{"passed": False, figure: 0.5 + tiny} for tiny in (0, 1e-6, 2e-6)]
    [axes] = report._figure(trials, {"ppo.width": [64, 8, 128]}, figure).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["8", "64", "128"]
    assert axes.get_ylim()[1] - axes.get_ylim()[0] == pytest.approx(span)
