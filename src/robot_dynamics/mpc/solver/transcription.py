"""The programs that the solver runs on every interval of the horizon, one interval to a lane.

Eliminating an interval's equalities leaves the same number of free inputs w, whatever its mode.
Each row of a foot has one: in stance its force or moment, and in a swing its velocity along the
ground, or else a dummy. The rest are the velocities of an arm and of a leg's spare joints.
Everything is then affine in z = (w, δx, 1): the input step is U z, the next state's step is G z,
and the cost is ½ zᵀ H z.
"""

from collections.abc import Sequence
from itertools import compress

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Layout, Program, Traced
from robot_dynamics.dynamics import constant, inverse
from robot_dynamics.mpc.problem.model import BASE, JOINTS, CentroidalModel
from robot_dynamics.mpc.problem.node import Node
from robot_dynamics.mpc.problem.settings import MpcSettings
from robot_dynamics.mpc.problem.terms import Term

# The Butcher tableau: for each stage, its node c and its weight b.
_RUNGE_KUTTA = {
    "euler": ((0, 1),),
    "rk2": ((0, 1 / 2), (1, 1 / 2)),
    "rk4": ((0, 1 / 6), (1 / 2, 1 / 3), (1 / 2, 1 / 3), (1, 1 / 6)),
}


def _jacobian(values: Expr, variables: Expr) -> Expr:
    # Each variable moves one leg or none, so forward mode takes half the operations of reverse.
    return ca.sparsify(ca.jacobian(ca.cse(values), variables, {"allow_reverse": False}))


def _solve_by_limbs(matrix: Expr, right: Expr, ends: list[int]) -> Expr:
    """Solve a system of blocks. Each limb's own Jacobian is on the diagonal, and dominates."""
    blocks = [ca.horzsplit(row, ends) for row in ca.vertsplit(matrix, ends)]
    rows, limbs = ca.vertsplit(right, ends), range(len(blocks))
    for k in limbs:
        pivot = inverse(blocks[k][k])
        rows[k], blocks[k] = pivot @ rows[k], [pivot @ block for block in blocks[k]]
        for i in limbs[k + 1 :]:
            factor = blocks[i][k]
            rows[i] = rows[i] - factor @ rows[k]
            blocks[i] = [
                own - factor @ other for own, other in zip(blocks[i], blocks[k], strict=True)
            ]
    for k in reversed(limbs):
        for j in limbs[k + 1 :]:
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
        self._states, self._rows = model.state_size, model.wrenches.stop
        spare = sum(len(foot.spare) for foot in model.feet)
        self._free = self._rows + spare + len(model.joints) - len(model.leg_joints)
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

    def _affine(self, free: Expr = None, state: Expr = None, offset: Expr = None) -> Expr:
        """Return a map of z, from its three blocks of columns. What is left out is zero."""
        blocks = ((free, self._free), (state, self._states), (offset, 1))
        rows = next(block.size1() for block, _ in blocks if block is not None)
        given = ((ca.SX(rows, 0) if block is None else block, size) for block, size in blocks)
        return ca.horzcat(*(ca.horzcat(x, ca.SX(rows, size - x.size2())) for x, size in given))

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
        model, states = node.model, self._states
        by_state, by_rates = program.stage(
            "local", C=direct + chained[:, :states], D=chained[:, states:][:, model.rates]
        )
        free_motions = ca.diag(ca.sparsify(1 - node.constrained))
        wanted = self._affine(free_motions, -by_state, -node.constrained * errors)
        # Take the limbs in the order of their joints, which makes the diagonal blocks their own.
        unit = ca.SX.eye(len(model.joints))
        others = iter(ca.vertsplit(self._affine(ca.SX.eye(self._free))[self._rows :, :]))
        left, right, ends = [], [], [0]
        limbs = zip(model.feet, model.foot_rows, strict=True)
        for foot, rows in sorted(limbs, key=lambda x: model.joints.index(x[0].leg.joints[0])):
            driven = list(compress(rows, foot.driven))
            ends.append(ends[-1] + len(foot.leg.joints))
            left.append(by_rates[driven, :])
            left += [constant(way).T @ unit[ends[-2] : ends[-1], :] for way in foot.spare]
            right += [wanted[driven, :], *(next(others) for _ in foot.spare)]
        matrix, known = ca.vertcat(*left), ca.vertcat(self._affine(ca.SX(0, 0)), *others)
        legs, arm = ca.horzsplit(matrix, [0, ends[-1], len(model.joints)])
        rates = _solve_by_limbs(legs, ca.vertcat(*right) - arm @ known, ends)
        unloading = (node.loaded - 1) * node.inputs[model.wrenches]
        wrenches = self._affine(ca.diag(node.loaded), offset=unloading)
        program.stage(U=ca.vertcat(wrenches, rates, known))

    def _integrate(self) -> None:
        """Write G, by carrying the derivative along z through the Runge-Kutta passes."""
        node, layout, program = self.node, self.layout, self.linearise
        start = self._affine(state=ca.SX.eye(self._states))
        slopes: list[Expr] = []
        of_slopes: list[Expr] = []  # their first 12 rows; the rest are the joint rates, in U
        for number, (reach, _) in enumerate(self._passes):
            jacobian = layout["flow_jacobian"][:BASE, :]
            by_state, by_inputs = jacobian[:, : self._states], jacobian[:, self._states :]
            of_slope = by_state @ start
            if number:
                program.stage(point=node.state + reach * node.dt * slopes[-1])
                program.again(self._flow_stage)
                # The joint rates act at once, and by having moved the joints: one product for both.
                moved = (reach * node.dt) * by_state
                both = by_inputs + ca.horzcat(ca.SX(BASE, self._rows), moved[:, JOINTS])
                by_base, by_inputs = program.keep(moved[:, :BASE], both)
                of_slope += by_base @ of_slopes[-1]
            of_slope += by_inputs @ layout["U"]
            slope, of_slope = program.keep(layout["flow"], of_slope)
            slopes.append(slope)
            of_slopes.append(of_slope)
        defect = node.state + self._increment(slopes) - node.next_state
        moved = ca.vertcat(self._increment(of_slopes), node.dt * layout["U"][node.model.rates, :])
        violation = node.squared_violation(node.inputs, layout["errors"], defect)
        cost = node.cost(node.state, node.inputs) + node.error_cost(layout["errors"])
        cost += node.dt * node.terms.at(node.state, node.inputs)[0]
        next_step = start + moved + self._affine(offset=defect)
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
        steps = ca.vertcat(self._affine(state=ca.SX.eye(self._states)), self.layout["U"])
        [weighted] = program.stage(
            "local", weighted=hessian @ steps + self._affine(offset=gradient)
        )
        total = steps.T @ weighted
        # In a swing, the free input of a driven row is the step of its own error, or a dummy.
        layout, weights = self.layout, node.error_weights
        own = node.driven * weights
        dummies = (1 - node.loaded) * (1 - node.driven + node.constrained)
        own = self._affine(ca.diag(own + dummies), offset=own * layout["errors"])
        own.resize(*total.shape)
        if rows := [k for k, driven in enumerate(ca.vertsplit(node.driven)) if driven.is_zero()]:
            slips = self._affine(state=layout["C"][rows, :], offset=layout["errors"][rows])
            [slips] = program.keep(slips + layout["D"][rows, :] @ layout["U"][node.model.rates, :])
            total += slips.T @ (ca.diag(weights[rows]) @ slips)
        program.stage(H=ca.triu(total + own)[:-1, :])

    def _recover(self) -> None:
        layout = self.layout
        step, next_step = (
            layout.field("step", self._free + self._states),
            layout.field("next_step", self._states),
        )
        input_step = layout["U"] @ ca.vertcat(step, 1)
        slope = ca.dot(ca.densify(layout["H"][:, -1]), step)
        self.recover.stage(
            input_step=input_step,
            progress=ca.vertcat(slope, ca.sumsqr(next_step), ca.sumsqr(input_step)),
        )

    def _evaluate(self) -> None:
        node, layout, model = self.node, self.layout, self.node.model
        fraction = layout.field("fraction", 1, "shared")
        state = node.state + fraction * layout["step"][self._free :]
        inputs = node.inputs + fraction * layout["input_step"]
        next_state = node.next_state + fraction * layout["next_step"]
        slopes = [model.flow(state, inputs)]
        for reach, _ in self._passes[1:]:
            slopes.append(model.flow(state + reach * node.dt * slopes[-1], inputs))
        defect = state + self._increment(slopes) - next_state
        errors = node.foot_errors(state, slopes[0])
        violation = node.squared_violation(inputs, errors, defect)
        added, multipliers = node.terms.at(state, inputs)
        cost = node.cost(state, inputs) + node.error_cost(errors) + node.dt * added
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
