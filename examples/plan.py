"""Solve one problem to convergence, with a schedule and a reference of your own."""

from robot_dynamics import load_robot
from robot_dynamics.mpc import ModeSchedule, Reference, Solver, derive_settings

robot = load_robot("anymal_c")
settings, _ = derive_settings(robot)
solver = Solver(robot, settings.updated({"sqp": {"iterations": 30}}))

start, end = settings.initial_state, settings.initial_state.copy()
end[6] += 0.2  # the base's x
schedule = ModeSchedule([0.1, 0.45, 0.8], ["STANCE", "LF_RH", "RF_LH", "STANCE"])
plan = solver.solve(0.0, start, schedule, Reference([0, 1], [start, end]))

print(f"{plan.status} after {plan.iterations} iterations, cost {plan.cost:.3f}")
print("feet at the end, m:", solver.model.foot_positions(plan.states[-1]).round(3), sep="\n")
