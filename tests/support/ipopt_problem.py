"""A short problem for the MPC's solver, and the same problem written out for Ipopt."""

import casadi as ca
import numpy as np

from robot_dynamics import mpc
from robot_dynamics.mpc.problem.node import input_weights

SCHEDULE = mpc.ModeSchedule([0.05, 0.3, 0.34], ["STANCE", "LF_RH", "RF_LH_RH", "STANCE"])
ON_TWO_LEGS = mpc.ModeSchedule([0.05, 0.3], ["STANCE", "L", "STANCE"])


def problem(robot, terms=(), **changes):
    """Return a solver on a short horizon, a start, and the rest of the arguments of `solve`."""
    sqp = {"dt": 0.04, "iterations": 200, "step_tolerance": 1e-9, "cost_tolerance": 0}
    settings = mpc.derive_settings(robot)[0].updated({"horizon": 0.4, "sqp": sqp})
    settings = settings.updated({"sqp": {"low_violation": 0}}).updated(changes)
    start, goal = settings.initial_state.copy(), settings.initial_state.copy()
    start[[0, 1, 5, 11]], goal[[6, 9]] = (0.3, -0.4, 0.02, 0.05), (0.15, 0.1)
    schedule = ON_TWO_LEGS if len(robot.legs) == 2 else SCHEDULE
    return mpc.Solver(robot, settings, terms), start, (schedule, mpc.Reference([0], [goal]))


def flat_sole(model, settings, foot, x, flow, wrench):
    """Return a rectangular sole's errors of roll, pitch and yaw rate, and its wrench's margins."""
    at, leg = model.posed(x), model.robot.legs[foot]
    rotation = at.world_R_base @ at.tree.rotations[leg.contact.body]
    turning = rotation.T @ ca.reshape(ca.jtimes(ca.vec(rotation), x, flow), 3, 3)
    tilt = ca.vertcat(rotation[2, 1], -rotation[2, 0], 0)
    (long, wide, _), load = np.abs(leg.sole_corners).max(axis=0), wrench[2]
    share, twist = settings.friction.sole_share, 0.5 * 0.8 * np.hypot(long, wide)
    used = wrench[3:] / np.array([share * wide, share * long, twist])
    errors = ca.inv_skew(turning) + settings.swing.levelling_gain * tilt
    return errors, ca.vertcat(load - used, load + used)


def ipopt_plan(solver, plan, start, goal, extra=lambda x, u: (0, [], [])):
    """Solve the same problem, written out afresh, with Ipopt.

    `extra` gives a node's further cost per second, equalities and inequalities, which are hard.
    """
    model, settings, friction = solver.model, solver.settings, solver.settings.friction
    count, gain = len(plan.inputs), settings.swing.position_gain
    x, u = ca.SX.sym("x", len(start), count + 1), ca.SX.sym("u", model.input_size, count)
    cost, equalities, margins, nominals = 0, [x[:, 0] - start], [], []
    swings = {1: (0.05, 0.25), 2: (0.05, 0.25), 0: (0.3, 0.04)}
    for k, (time, dt) in enumerate(zip(plan.times, np.diff(plan.times), strict=False)):
        state, inputs, down = x[:, k], u[:, k], plan.contacts[k]
        k1 = step = model.flow(state, inputs)
        if settings.sqp.integrator == "rk4":
            k2 = model.flow(state + dt / 2 * k1, inputs)
            k3 = model.flow(state + dt / 2 * k2, inputs)
            step = (k1 + 2 * k2 + 2 * k3 + model.flow(state + dt * k3, inputs)) / 6
        equalities.append(x[:, k + 1] - state - dt * step)
        more = extra(state, inputs)
        cost, equalities, margins = cost + dt * more[0], equalities + more[1], margins + more[2]
        nominal = mpc.weight_compensating_input(model.robot.mass, down)
        nominals.append(np.pad(nominal, (0, model.input_size - len(nominal))))
        errors = state - goal, inputs - nominals[-1]
        weights = np.diag(settings.state_weights), input_weights(model, settings)
        cost += dt * mpc.tracking_cost(*errors, *weights)
        velocities, heights = model.foot_velocities(state, k1), model.foot_positions(state)[:, 2]
        for foot, leg in enumerate(model.robot.legs):
            force, climb = (
                inputs[3 * foot : 3 * foot + 3],
                velocities[foot, 2] + gain * heights[foot],
            )
            spin = moments = tipping = ca.SX(0, 1)
            if leg.contact.is_flat:
                moments = inputs[6 + 3 * foot : 9 + 3 * foot]
                spin, tipping = flat_sole(
                    model, settings, foot, state, k1, ca.vertcat(force, moments)
                )
            if not down[foot]:
                progress = (time + dt / 2 - swings[foot][0]) / swings[foot][1]
                skid = ca.sumsqr(velocities[foot, :2])
                if leg.contact.is_flat:
                    skid += (np.abs(leg.sole_corners).max() * spin[2]) ** 2
                    equalities += [moments, spin[:2]]
                weight = settings.swing.landing_weight * progress**16
                weight += settings.swing.lift_off_weight * (1 - progress) ** 16
                cost += dt * weight * skid / 2
                z, dz, _ = mpc.swing_height(time - swings[foot][0], swings[foot][1], settings.swing)
                equalities += [force, climb - dz - gain * z]
                continue
            equalities += [velocities[foot, :2].T, climb, spin]
            if friction.shape == "pyramid":
                sides = ca.vertcat(force[:2], -force[:2])
                cost += dt * 0.1 * ca.sum1(ca.log(1 + ca.exp((sides - 0.5 * force[2]) / 5)))
            else:
                cone = mpc.friction_cone(force, 0.5, friction.smoothing)
                cost += dt * ca.sum1(
                    mpc.relaxed_barrier(ca.vertcat(cone, tipping), 0.1, friction.threshold)
                )
    nlp = {"x": ca.veccat(x, u), "f": cost, "g": ca.vertcat(*equalities, *margins)}
    upper = np.where(np.arange(nlp["g"].numel()) < ca.vertcat(*equalities).numel(), 0, np.inf)
    options = {
        "print_time": False,
        "ipopt": {"print_level": 0, "sb": "yes", "tol": 1e-11, "bound_relax_factor": 0},
    }
    guess = np.concatenate([np.tile(start, count + 1), *nominals])
    result = (ipopt := ca.nlpsol("ipopt", "ipopt", nlp, options))(x0=guess, lbg=0, ubg=upper)
    assert ipopt.stats()["success"], ipopt.stats()["return_status"]
    return float(result["f"]), result["x"].full()[: x.numel()].reshape(count + 1, -1)
