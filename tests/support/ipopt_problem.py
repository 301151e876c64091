"""A short problem for the MPC's solver, and the same problem written out for Ipopt."""

import casadi as ca
import numpy as np

from robot_dynamics import mpc
from robot_dynamics.mpc.problem.gait import CONTACTS
from robot_dynamics.mpc.problem.node import input_weights

SCHEDULE = mpc.ModeSchedule([0.05, 0.3, 0.34], ["STANCE", "LF_RH", "RF_LH_RH", "STANCE"])


def problem(robot, terms=(), **changes):
    """Return a solver on a short horizon, a start, and the rest of the arguments of `solve`."""
    sqp = {"dt": 0.04, "iterations": 200, "step_tolerance": 1e-9, "cost_tolerance": 0}
    settings = mpc.derive_settings(robot)[0].updated({"horizon": 0.4, "sqp": sqp})
    settings = settings.updated({"sqp": {"low_violation": 0}}).updated(changes)
    start, goal = settings.initial_state.copy(), settings.initial_state.copy()
    start[[0, 1, 5, 11]], goal[[6, 9]] = (0.3, -0.4, 0.02, 0.05), (0.15, 0.1)
    return mpc.Solver(robot, settings, terms), start, (SCHEDULE, mpc.Reference([0], [goal]))


def ipopt_plan(solver, plan, start, goal, extra=lambda x, u: (0, [], [])):
    """Solve the same problem, written out afresh, with Ipopt.

    `extra` gives a node's further cost per second, equalities and inequalities, which are hard.
    """
    model, settings, friction = solver.model, solver.settings, solver.settings.friction
    count, gain = len(plan.inputs), settings.swing.position_gain
    x, u = ca.SX.sym("x", 24, count + 1), ca.SX.sym("u", 24, count)
    cost, equalities, margins = 0, [x[:, 0] - start], []
    swings = {1: (0.05, 0.25), 2: (0.05, 0.25), 0: (0.3, 0.04)}
    for k, (time, dt) in enumerate(zip(plan.times, np.diff(plan.times), strict=False)):
        state, inputs, down = x[:, k], u[:, k], CONTACTS[plan.modes[k]]
        k1 = step = model.flow(state, inputs)
        if settings.sqp.integrator == "rk4":
            k2 = model.flow(state + dt / 2 * k1, inputs)
            k3 = model.flow(state + dt / 2 * k2, inputs)
            step = (k1 + 2 * k2 + 2 * k3 + model.flow(state + dt * k3, inputs)) / 6
        equalities.append(x[:, k + 1] - state - dt * step)
        more = extra(state, inputs)
        cost, equalities, margins = cost + dt * more[0], equalities + more[1], margins + more[2]
        errors = state - goal, inputs - mpc.weight_compensating_input(model.robot.mass, down)
        weights = np.diag(settings.state_weights), input_weights(model, settings)
        cost += dt * mpc.tracking_cost(*errors, *weights)
        velocities, heights = model.foot_velocities(state, k1), model.foot_positions(state)[:, 2]
        for foot in range(4):
            force, climb = (
                inputs[3 * foot : 3 * foot + 3],
                velocities[foot, 2] + gain * heights[foot],
            )
            if not down[foot]:
                progress = (time + dt / 2 - swings[foot][0]) / swings[foot][1]
                skid = ca.sumsqr(velocities[foot, :2])
                cost += dt * settings.swing.landing_weight * progress**16 * skid / 2
                z, dz, _ = mpc.swing_height(time - swings[foot][0], swings[foot][1], settings.swing)
                equalities += [force, climb - dz - gain * z]
                continue
            equalities += [velocities[foot, :2].T, climb]
            if friction.shape == "pyramid":
                sides = ca.vertcat(force[:2], -force[:2])
                cost += dt * 0.1 * ca.sum1(ca.log(1 + ca.exp((sides - 0.5 * force[2]) / 5)))
            else:
                cost += dt * mpc.relaxed_barrier(mpc.friction_cone(force, 0.5, 25), 0.1, 5)
    nlp = {"x": ca.veccat(x, u), "f": cost, "g": ca.vertcat(*equalities, *margins)}
    upper = np.where(np.arange(nlp["g"].numel()) < ca.vertcat(*equalities).numel(), 0, np.inf)
    options = {
        "print_time": False,
        "ipopt": {"print_level": 0, "sb": "yes", "tol": 1e-11, "bound_relax_factor": 0},
    }
    guess = np.r_[np.tile(start, count + 1), np.zeros(24 * count)]
    result = ca.nlpsol("ipopt", "ipopt", nlp, options)(x0=guess, lbg=0, ubg=upper)
    return float(result["f"]), result["x"].full().reshape(-1, 24)[: count + 1]
