import numpy as np
from hypothesis import given, strategies as st

from robot_dynamics.mpc.problem.gait import (
    GAITS,
    GaitScheduler,
    ModeSchedule,
    mode_names,
    mode_number,
)

OPENING = ModeSchedule([0.5], ["STANCE", "STANCE"])


def names(schedule, times):
    return [mode_names()[schedule.modes[schedule.phase_at(time)]] for time in times]


def test_modes_are_numbered_as_in_ocs2():
    assert [mode_number(name) for name in ("FLY", "RF_LH", "LF_RH", "LF_RF_RH")] == [0, 6, 9, 13]


def test_a_swing_spans_consecutive_modes():
    contact, lift_off, duration = ModeSchedule([1, 2, 4], [15, "LF_RH", "RH", 15]).footfalls[2]
    assert contact.tolist() == [0, 0, 0, 1]
    assert lift_off[:3].tolist() == [2, 1, 1]
    assert duration[:3].tolist() == [2, 3, 3]


def test_a_switch_cuts_the_swing_and_pauses_on_four_feet():
    scheduler = GaitScheduler(OPENING, GAITS["trot"], 10, 0.4)
    assert names(scheduler.around(10, 1), [10.4, 10.6, 10.9]) == ["STANCE", "LF_RH", "RF_LH"]
    scheduler.switch(GAITS["pace"], 11)
    expected = ["RF_LH", "STANCE", "STANCE", "LF_LH"]
    assert names(scheduler.around(10, 1), [10.99, 11.01, 11.39, 11.41]) == expected
    assert [scheduler.travel(time)[0] for time in (10.4, 10.6, 12)] == [False, True, True]


def test_a_switch_from_standing_starts_at_once():
    scheduler = GaitScheduler(OPENING, GAITS["stance"], 0, 0.4)
    scheduler.switch(GAITS["trot"], 1.2)
    assert names(scheduler.around(0.2, 1), [1.19, 1.21]) == ["STANCE", "LF_RH"]


@given(st.lists(st.tuples(st.floats(0, 3), st.sampled_from(sorted(GAITS))), max_size=12))
def test_switching_never_changes_the_current_horizon(switches):
    scheduler, time = GaitScheduler(OPENING, GAITS["trot"], 0, 0.4), 0
    for wait, gait in switches:
        time += wait
        horizon = time + np.linspace(0, 0.999, 50)
        before = names(scheduler.around(time, 1), horizon)
        scheduler.switch(GAITS[gait], time + 1)
        schedule = scheduler.around(time, 1)
        assert names(schedule, horizon) == before
        assert np.isfinite(schedule.footfalls).all()
        assert schedule.event_times[-1] >= time + 2
        assert len(schedule.modes) < 60
