"""What went wrong in a training, in plain words, and what to change."""

import numpy as np

from robot_dynamics.learning import Task
from robot_dynamics.training.history import History

_RECENT = 0.15  # the final fraction of a training that the advice is based on


def advise(task: Task, history: History) -> list[str]:
    """Return a sentence or two for each sign of trouble."""
    columns, now = history.columns(), history.latest(_RECENT)
    notes = task.advice(now)
    terms = {name[7:]: value for name, value in now.items() if name.startswith("reward.")}
    size = sum(map(abs, terms.values()))
    if len(history.rows) < 4:
        notes.append("Training was too short to learn anything. Give more --seconds or --steps.")
    elif not size:
        notes.append(
            "Every reward is zero, so there is nothing to learn from. Check that the terms can "
            "fire, and their task.weights."
        )
    elif now["reward"] - columns["reward"][:2].mean() < 0.03 * size:
        largest = max(terms, key=lambda name: abs(terms[name]))
        notes.append(
            f"The reward is flat, or falling: {columns['reward'][0]:.3g} a step at first, and "
            f"{now['reward']:.3g} now. Its largest term is {largest!r}. Train for longer, raise "
            "the task.weights of what you want, or check ppo.learning_rate."
        )
    weights = task.settings.weights
    unearned = [name for name, value in terms.items() if not value and weights.get(name, 0) > 0]
    if unearned and size and len(history.rows) >= 4:
        notes.append(
            f"The policy never earns {', '.join(map(repr, unearned))}, so cannot learn from that. "
            "Train for longer, or bring it within reach: a nearer goal, or a wider tolerance."
        )
    ended = now["falls"] + now["timeouts"]
    if ended and now["falls"] > 0.4 * ended:
        why = "Falling ends the penalties, so it may be on purpose: add a reward for staying up."
        notes.append(
            f"The robot falls in {now['falls'] / ended:.0%} of its episodes. "
            + (why if now["reward"] < 0 else "Train for longer, or make the task gentler.")
        )
    if now["blowups"] > 1e-5:
        notes.append(
            f"In {now['blowups']:.2%} of the steps a state, a reward or an observation was not "
            "finite, and the world was restarted. Look for a division by zero or a negative root "
            "in the task, or raise task.substeps."
        )
    if (skipped := float(np.mean(columns["skipped"]))) > 0.01:
        notes.append(
            f"{skipped:.0%} of the updates were not finite, and were skipped. Lower "
            "ppo.learning_rate."
        )
    return notes
