import pytest

from robot_dynamics.learning import VelocityTask
from robot_dynamics.training.advice import advise
from robot_dynamics.training.history import History

FINE = {"falls": 0, "timeouts": 0.002, "blowups": 0, "skipped": 0, "speed": 0.4, "asked_speed": 0.4}


@pytest.mark.parametrize(
    ("slope", "changes", "words"),
    [
        (0.01, {}, []),
        (0, {}, ["reward is flat"]),
        (0.01, {"speed": 0.2}, ["is slow"]),
        (0.01, {"reward.turn": 0, "reward.stray": 0}, ["never earns 'turn', so"]),
        (0.01, {"falls": 0.01}, ["falls in 83%"]),
        (0.01, {"blowups": 0.001, "skipped": 1}, ["not finite, and the world", "were skipped"]),
    ],
)
def test_each_sign_of_trouble_gets_its_advice(go2, slope, changes, words):
    history = History()
    for update in range(1, 81):
        reward = dict.fromkeys(("reward", "reward.alive"), 1 + slope * update)
        history.add({"steps": update, "updates": update, "seconds": 0, **FINE, **reward, **changes})
    notes = advise(VelocityTask(go2), history)
    assert all(word in note for word, note in zip(words, notes, strict=True))
