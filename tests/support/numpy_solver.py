"""The solver's three pieces of hand-written machine code, in plain NumPy."""

import numpy as np


def riccati(U, G, H, first_step):
    """Return each interval's step (w, δx), the next state's step, and the gains."""
    states = G.shape[1]
    free, policies = G.shape[2] - states - 1, []
    value = np.zeros((states + 1, states + 1))  # of (δx, 1)
    for dynamics, upper in zip(G[::-1], H[::-1], strict=True):
        cost = np.vstack([upper, np.zeros(upper.shape[1])])
        ahead = np.vstack([dynamics, np.eye(len(cost))[-1]])
        whole = cost + np.triu(cost, 1).T + ahead.T @ value @ ahead
        policies.insert(0, -np.linalg.solve(whole[:free, :free], whole[:free, free:]))
        value = whole[free:, free:] + whole[free:, :free] @ policies[0]
    steps, moved = [], [first_step]
    for dynamics, policy in zip(G, policies, strict=True):
        steps.append(np.r_[policy @ np.r_[moved[-1], 1], moved[-1]])
        moved.append(dynamics @ np.r_[steps[-1], 1])
    gains = U[:, :, :free] @ np.array(policies)[:, :, :-1] + U[:, :, free:-1]
    return np.array(steps), np.array(moved[1:]), gains


def warm_start(times, phases, schedule, reference, start, guess, weight, inputs):
    """Return each interval's "iterate" and "node"."""
    footfalls = schedule.footfalls[phases]
    down, guessed = footfalls[:, 0], np.zeros((len(phases), inputs))
    guessed[:, 2 : 3 * down.shape[1] : 3] = weight * down / np.maximum(down.sum(1), 1)[:, None]
    states = np.tile(start, (len(times), 1))
    if guess is not None and guess.times[-1] > times[0]:
        known = np.flatnonzero(times <= guess.times[-1])[-1]
        states = guess.at(np.minimum(times, times[known]))[0]
        guessed[:known] = guess.at(times[:known])[1]
    clock = np.c_[times[:-1], np.diff(times)]
    node = np.hstack([reference.at(times[:-1]), clock, footfalls.reshape(len(phases), -1)])
    return np.hstack([states[:-1], guessed, states[1:]]), node


def read_out(batch, states):
    """Return the summed merit values, the nodes' states, and their inputs and feet's velocities."""
    trial = batch["trial"]
    sums = np.hstack([batch[name] for name in ("merit", "progress", "next_merit")]).sum(axis=0)
    nodes = np.vstack([trial[0, :states], trial[:, -states:]])
    return sums, nodes, np.hstack([trial[:, states:-states], batch["foot_velocities"]])
