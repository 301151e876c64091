"""A sweep's report.html."""

from robot_dynamics.reports import page, trial_scatter
from robot_dynamics.sweeps.ranking import Ranking, describe, format_value

_ROWS = 50
_MEANINGS = {
    "walking": "The score is the share of the walking test's commands that passed. The margin is "
    "the room under the nearest mark, as a share of it.",
    "robustness": "The score is the mean share of each disturbance's scale that was walked "
    "through. The margin is the least such share.",
}


def sweep_report(ranking: Ranking) -> str:
    """Return the page: the best rows, and each trial's figures against each searched setting."""
    trials = [trial for trial in ranking.trials if not trial["error"]]
    columns = {key: [trial["values"][key] for trial in trials] for key in ranking.searched}
    if not columns or len({trial["robot"] for trial in trials}) > 1:
        columns["robot"] = [trial["robot"] for trial in trials]
    caption = f"{_MEANINGS[ranking.suite]} Each dot is a trial, and is blue if it passed."
    passed, figures = [trial["passed"] for trial in trials], []
    for name, limits in (("score", (-0.05, 1.05)), ("margin", None)) if trials else ():
        figure = trial_scatter(
            columns, [x[name] for x in trials], passed, name, format_value, limits
        )
        figures.append((name.capitalize(), caption * (name == "score"), figure))
    header, rows = ranking.table()
    errors = (f"{text}\n  " + "\n  ".join(where) for text, where in ranking.errors.items())
    missed = (f"{describe(x)}: {x['failures'][0]}" for x in trials[:1000] if x["failures"])
    best = (f"{x['rank']}: {x['policy']}" for x in ranking.rows[:_ROWS] if x["policy"])
    return page(
        ranking.judged(),
        header=header,
        rows=rows[:_ROWS],
        figures=figures,
        details={
            "Errors": "\n".join(errors),
            "The first mark that each trial missed": "\n".join(missed),
            "Policies, by rank": "\n".join(best),
        },
    )
