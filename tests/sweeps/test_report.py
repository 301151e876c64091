import pytest

from robot_dynamics.reports import trial_scatter


@pytest.mark.parametrize(("limits", "span"), [((-0.05, 1.05), 1.1), (None, 0.1)])
def test_a_plot_orders_numbers_and_does_not_magnify_rounding(limits, span):
    heights = [0.5 + 1e-9 * i for i in range(3)]
    [axes] = trial_scatter({"width": [64, 8, 128]}, heights, [True] * 3, "", str, limits).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["8", "64", "128"]
    assert axes.get_ylim()[1] - axes.get_ylim()[0] == pytest.approx(span)
