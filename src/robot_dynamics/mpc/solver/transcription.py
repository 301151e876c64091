"""The programs that the solver runs on every interval of the horizon, one interval to a lane.

Eliminating an interval's equalities leaves 12 free inputs w, whatever its mode: a stance foot's
force, or a swinging foot's horizontal velocity and a dummy. Everything is then affine in
z = (w, δx, 1): the input step is U z, the next state's step is G z, and the cost is ½ zᵀ H z.
"""

from collections.abc import Sequence

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Layout, Program, Traced
from robot_dynamics.dynamics import inverse_3x3
from robot_dynamics.mpc.problem.model import FORCES, JOINTS, STATES, CentroidalModel
from robot_dynamics.mpc.problem.node import Node
from robot_dynamics.mpc.problem.settings import MpcSettings
from robot_dynamics.mpc.problem.terms import Term

FREE = 12
WIDTH = FREE + STATES + 1

# The Butcher tableau: for each stage, its node c and its weight b.
_RUNGE_KUTTA = {
    "euler": ((0, 1),),
    "rk2": ((0, 1 / 2), (1, 1 / 2)),
    "rk4": ((0, 1 / 6), (1 / 2, 1 / 3), (1 / 2, 1 / 3), (1, 1 / 6)),
}


def _affine(free: Expr = None, state: Expr = None, offset: Expr = None) -> Expr:
    """Return a map of z, from those of its three blocks of columns that are not zero."""
    blocks = ((free, FREE), (state, STATES), (offset, 1))
    rows = next(block.size1() for block, _ in blocks if block is not None)
    return ca.horzcat(*(ca.SX(rows, size) if block is None else block for block, size in blocks))


def _jacobian(values: Expr, variables: Expr) -> Expr:
    # Each variable moves one leg or none, so forward mode takes half the operations of reverse.
    return ca.sparsify(ca.jacobian(ca.cse(values), variables, {"allow_reverse": False}))


def _solve_by_legs(matrix: Expr, right: Expr) -> Expr:
    """Solve a system of 3×3 blocks. Each leg's own Jacobian is on the diagonal, and dominates."""
    blocks = [ca.horzsplit(row, 3) for row in ca.vertsplit(matrix, 3)]
    rows, legs = ca.vertsplit(right, 3), range(len(blocks))
    for k in legs:
        inverse = inverse_3x3(blocks[k][k])
        rows[k], blocks[k] = inverse @ rows[k], [inverse @ block for block in blocks[k]]
        for i in legs[k + 1 :]:
            factor = blocks[i][k]
            rows[i] = rows[i] - factor @ rows[k]
            blocks[i] = [
                own - factor @ other for own, other in zip(blocks[i], blocks[k], strict=True)
            ]
    for k in reversed(legs):
        for j in legs[k + 1 :]:
            rows[k] = rows[k] - blocks[k][j] @ rows[j]
    return ca.vertcat(*rows)


class Transcription:
    """Three programs on one layout, which run in this order around the Riccati sweep.

    `linearise` writes U, G, H and "merit": the interval's cost and squared violation. The sweep
    writes "step" and "next_step". `recover` writes "input_step" and "progress": the cost's slope
    and the squared lengths of the two steps. `evaluate` writes "next_merit", "next_multipliers",
    "trial" (the next "iterate") and "foot_velocities", for the share of the step that is in the
    shared field "fraction".
    """

    def __init__(
        self, model: CentroidalModel, settings: MpcSettings, terms: Sequence[Term]
    ) -> None:
        self.layout = Layout()
        self.node = Node(self.layout, model, settings, terms)
        self._passes = _RUNGE_KUTTA[settings.sqp.integrator]
        self.linearise, self.recover, self.evaluate = (Program(self.layout) for _ in range(3))

        self.linearise.stage("local", point=self.node.state)
        flow = model.flow(self.layout["point"], self.node.inputs)
        variables = ca.vertcat(self.layout["point"], self.node.inputs)
        self.linearise.stage("local", flow=flow, flow_jacobian=_jacobian(flow, variables))
        self._flow_stage = self.linearise.latest
        self._project()
        self._integrate()
        self._expand_cost()
        self._recover()
        self._evaluate()

    def _project(self) -> None:
        """Write U, the input steps that satisfy the linearised equalities."""
        node, layout, program = self.node, self.layout, self.linearise
        errors = node.foot_errors(node.state, layout["flow"])
        errors, direct, through_flow = program.stage(
            "local",
            errors=errors,
            errors_by_state=_jacobian(errors, node.state),
            errors_by_flow=_jacobian(errors, layout["flow"]),
        )
        chained = through_flow @ layout["flow_jacobian"]
        by_state, by_joint_rates = program.stage(
            "local", C=direct + chained[:, :STATES], D=chained[:, STATES:][:, JOINTS]
        )
        free_velocities = ca.diag(ca.sparsify(1 - node.constrained))
        wanted = _affine(free_velocities, -by_state, -node.constrained * errors)
        # Take the feet in the order of their joints, which makes D's diagonal blocks the legs'.
        legs = node.model.robot.legs
        feet = sorted(range(4), key=lambda foot: node.model.joints.index(legs[foot].joints[0]))
        rows = [3 * foot + axis for foot in feet for axis in range(3)]
        joint_rates = _solve_by_legs(by_joint_rates[rows, :], wanted[rows, :])
        forces = _affine(ca.diag(node.loaded), offset=(node.loaded - 1) * node.inputs[FORCES])
        program.stage(U=ca.vertcat(forces, joint_rates))

    def _integrate(self) -> None:
        """Write G, by carrying the derivative along z through the Runge-Kutta passes."""
        node, layout, program = self.node, self.layout, self.linearise
        start = _affine(state=ca.SX.eye(STATES))
        slopes: list[Expr] = []
        of_slopes: list[Expr] = []  # their first 12 rows; the rest are the joint rates, in U
        for number, (reach, _) in enumerate(self._passes):
            by_state, by_inputs = ca.horzsplit(layout["flow_jacobian"][:12, :], STATES)
            of_slope = by_state @ start
            if number:
                program.stage(point=node.state + reach * node.dt * slopes[-1])
                program.again(self._flow_stage)
                # The joint rates act at once, and by having moved the joints: one product for both.
                moved = (reach * node.dt) * by_state
                both = by_inputs + ca.horzcat(ca.SX(12, 12), moved[:, JOINTS])
                by_base, by_inputs = program.keep(moved[:, :12], both)
                of_slope += by_base @ of_slopes[-1]
            of_slope += by_inputs @ layout["U"]
            slope, of_slope = program.keep(layout["flow"], of_slope)
            slopes.append(slope)
            of_slopes.append(of_slope)
        defect = node.state + self._increment(slopes) - node.next_state
        moved = ca.vertcat(self._increment(of_slopes), node.dt * layout["U"][JOINTS, :])
        violation = node.squared_violation(node.inputs, layout["errors"], defect)
        cost = node.cost(node.state, node.inputs) + node.landing_cost(layout["errors"])
        cost += node.dt * node.terms.at(node.state, node.inputs)[0]
        next_step = start + moved + _affine(offset=defect)
        room = ca.SX.zeros(-next_step.nnz() % layout.lanes)  # for the sweep to regroup G in squares
        program.stage(G=next_step, room=room, merit=ca.vertcat(cost, violation))

    def _increment(self, slopes: list[Expr]) -> Expr:
        pairs = zip(self._passes, slopes, strict=True)
        terms = [(share * self.node.dt) * slope for (_, share), slope in pairs]
        return sum(terms[1:], terms[0])

    def _expand_cost(self) -> None:
        """Write the upper triangle of H. As in OCS2, it has no curvature from the dynamics."""
        node, program = self.node, self.linearise
        variables = ca.vertcat(node.state, node.inputs)
        hessian, gradient = ca.hessian(node.cost(node.state, node.inputs), variables)
        hessian = ca.sparsify(hessian) + node.curvature_shift() * ca.SX.eye(variables.numel())
        if node.terms.count:
            curvature, slope = program.keep(*(node.dt * part for part in node.terms.expansion()))
            hessian, gradient = hessian + curvature, gradient + slope
        steps = ca.vertcat(_affine(state=ca.SX.eye(STATES)), self.layout["U"])
        [weighted] = program.stage("local", weighted=hessian @ steps + _affine(offset=gradient))
        # A swinging foot's free inputs are the steps of its own horizontal velocity, and a dummy.
        landing = node.landing_weights
        dummies = ca.vertcat(*(ca.vertcat(0, 0, 1 - down) for down in ca.vertsplit(node.contacts)))
        own = _affine(ca.diag(landing + dummies), offset=landing * self.layout["errors"])
        own.resize(WIDTH, WIDTH)
        program.stage(H=ca.triu(steps.T @ weighted + own)[:-1, :])

    def _recover(self) -> None:
        layout = self.layout
        step, next_step = layout.field("step", WIDTH - 1), layout.field("next_step", STATES)
        input_step = layout["U"] @ ca.vertcat(step, 1)
        slope = ca.dot(ca.densify(layout["H"][:, -1]), step)
        self.recover.stage(
            input_step=input_step,
            progress=ca.vertcat(slope, ca.sumsqr(next_step), ca.sumsqr(input_step)),
        )

    def _evaluate(self) -> None:
        node, layout, model = self.node, self.layout, self.node.model
        fraction = layout.field("fraction", 1, "shared")
        state = node.state + fraction * layout["step"][FREE:]
        inputs = node.inputs + fraction * layout["input_step"]
        next_state = node.next_state + fraction * layout["next_step"]
        slopes = [model.flow(state, inputs)]
        for reach, _ in self._passes[1:]:
            slopes.append(model.flow(state + reach * node.dt * slopes[-1], inputs))
        defect = state + self._increment(slopes) - next_state
        errors = node.foot_errors(state, slopes[0])
        violation = node.squared_violation(inputs, errors, defect)
        added, multipliers = node.terms.at(state, inputs)
        cost = node.cost(state, inputs) + node.landing_cost(errors) + node.dt * added
        self.evaluate.stage(
            next_merit=ca.vertcat(cost, violation),
            next_multipliers=multipliers,
            trial=ca.vertcat(state, inputs, next_state),
            foot_velocities=ca.vec(model.foot_velocities(state, slopes[0]).T),
        )


def trace_solver(model: CentroidalModel, settings: MpcSettings, terms: Sequence[Term]) -> Traced:
    """Return a `Transcription`'s three programs, and an interval's number of multipliers."""
    whole = Transcription(model, settings, terms)
    return Traced([whole.linearise, whole.recover, whole.evaluate], whole.node.terms.count)
