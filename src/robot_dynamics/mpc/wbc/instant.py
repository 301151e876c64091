"""One instant of the plan beside the measured robot: the symbols that every method starts from."""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Batch, Layout, Parameters
from robot_dynamics.dynamics import FloatingTree, dry_friction
from robot_dynamics.hardware import Measurement
from robot_dynamics.mpc.planner import PlanUpdate
from robot_dynamics.mpc.problem.feet import turned
from robot_dynamics.mpc.problem.formulas import swing_height
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.model import YAW, CentroidalModel
from robot_dynamics.mpc.problem.settings import MpcSettings, WbcSettings
from robot_dynamics.mpc.problem.steps import Step
from robot_dynamics.mpc.wbc.footing import TouchdownTracker
from robot_dynamics.orientation import wrap_to_pi


class Instant:
    """Declares the kernel's inputs, and interpolates the plan between two of its nodes."""

    def __init__(
        self, layout: Layout, model: CentroidalModel, mpc: MpcSettings, wbc: WbcSettings
    ) -> None:
        self.model, robot = model, model.robot
        legs, states, inputs = len(robot.legs), model.state_size, model.input_size
        parameters = Parameters(layout)
        self.gains = parameters.settings("wbc", wbc)
        self._swing = parameters.settings("swing", mpc.swing)
        if mpc.perceptive:  # a high swing saturates motors, and must not throw the trunk to keep up
            self.gains.swing_weight *= parameters.settings("stepping", mpc.steps).swing_share
        self.height = robot.standing_height

        self.qpos, self.qvel = layout.field("qpos", robot.nq), layout.field("qvel", robot.nv)
        self.measured = FloatingTree.at(robot, self.qpos)
        self._time, share, dt = ca.vertsplit(layout.field("clock", 3))
        ground = Ground(*ca.vertsplit(layout.field("ground", 4)))
        steps = layout.field("steps", legs * len(Step._fields) * mpc.perceptive)
        self._steps = Step.by_foot(steps) if mpc.perceptive else []
        self.grounds = [step.ground(0) for step in self._steps] or [ground] * legs  # by foot
        self._foothold_heights = layout.field("bumps", legs)
        self.reaching = layout.field("reaching", legs)
        footfalls = layout.field("footfalls", 3 * legs)
        self.contacts, self._lift_off, self._swing_duration = ca.vertsplit(footfalls, legs)

        first, second = ca.vertsplit(layout.field("states", 2 * states), states)
        self.state = first + share * (second - first)
        first, second = layout.field("inputs", inputs), layout.field("next_inputs", inputs)
        self.inputs = first + share * (second - first)
        self.joint_accelerations = (second - first)[model.rates] / dt
        first, second = (
            layout.field("velocities", 3 * legs),
            layout.field("next_velocities", 3 * legs),
        )
        self._foot_accelerations = ca.vertsplit((second - first) / dt, 3)

        feedback = layout.field("feedback", (states, model.wrenches.stop)).T
        if mpc.feedback:
            error = model.state(self.qpos, self.qvel) - self.state
            error[YAW] = wrap_to_pi(error[YAW])
            self.inputs[model.wrenches] += feedback @ error
        self.loaded = model.by_row(ca.vertsplit(self.contacts))
        self.inputs[model.wrenches] *= self.loaded

        self.planned = model.posed(self.state)
        self.planned_qvel = model.qvel(self.state, self.inputs)

    def dry_friction(self) -> Expr:
        """Return the torques that overcome the joints' dry friction, N·m.

        They follow the planned velocities: following the measured ones would sustain any jitter.
        """
        return dry_friction(self.model.robot, self.planned_qvel[6:])

    def sole_height(self, foot: int) -> tuple[Expr, Expr, Expr]:
        """Return the height that a sole's centre should have, and its first two derivatives."""
        elapsed, duration = self._time - self._lift_off[foot], self._swing_duration[foot]
        height, speed, acceleration = swing_height(elapsed, duration, self._swing)
        # The foot leaves from wherever it stood, and lands on the plane.
        sinking = self._foothold_heights[foot] / duration
        lift = height + sinking * (duration - elapsed), speed - sinking, acceleration
        if self._steps:
            lift = self._steps[foot].lift(elapsed, duration, self._swing)
        height, speed, acceleration = (ca.if_else(self.contacts[foot], 0, term) for term in lift)
        ground, radius = self.grounds[foot], self.model.robot.legs[foot].contact.radius
        x, v, a = self._planned_sole(foot)
        return (
            ground.under(x) + radius + height,
            ground.rise(v) + speed,
            ground.rise(a) + acceleration,
        )

    def _planned_sole(self, foot: int) -> tuple[Expr, Expr, Expr]:
        leg, planned = self.model.robot.legs[foot], self.planned
        sole = planned.tree.point(leg.contact.body, leg.contact.center)
        velocity = planned.jacobian(leg.bodies[-1], sole) @ self.planned_qvel
        return planned.in_world(sole), velocity, self._foot_accelerations[foot]

    def sole_target(self, foot: int) -> tuple[Expr, Expr, Expr]:
        """Return the position, velocity and acceleration that a sole's centre should have.

        The height comes from the swing curve and the ground. The plan's own height starts wherever
        the foot was measured, so following it would let errors add up from one solve to the next.
        """
        pairs = zip(self._planned_sole(foot), self.sole_height(foot), strict=True)
        x, v, a = (ca.vertcat(xy[:2], z) for xy, z in pairs)
        if not self._steps:
            return x, v, a
        # Each plan would close the last gap to a foothold at once, which no leg can. So towards
        # the end of a swing the foot is pulled there directly.
        step, leg = self._steps[foot], self.model.feet[foot]
        is_late = self._time - self._lift_off[foot] > step.pulled_from * self._swing_duration[foot]
        way = ca.vertcat(step.x, step.y) - self.measured.in_world(leg.position(self.measured))[:2]
        here = self.measured.in_world(
            self.measured.tree.point(leg.leg.contact.body, leg.leg.contact.center)
        )
        guides = is_late * ca.vertcat(step.guide_ahead, step.guide_aside)
        for own, pulled in ((x, here[:2] + way), (v, 0.4 * self.gains.swing_kd * way), (a, 0)):
            own[:2] += turned(guides * turned(pulled - own[:2], step.yaw), -step.yaw)
        return x, v, a


class InstantWriter:
    """Fills in the fields of an `Instant`."""

    def __init__(self, batch: Batch, wrenches: slice) -> None:
        self._wrenches = wrenches
        self._fields = {
            name: batch.first(name)
            for name, field in batch.layout.fields.items()
            if field.space == "state"
        }

    def write(
        self, measurement: Measurement, update: PlanUpdate, touchdowns: TouchdownTracker | None
    ) -> None:
        """Write a measurement, and the nodes of the plan on either side of it."""
        fields, time, plan = self._fields, measurement.time, update.plan
        index, following, share = plan.interval(time)
        fields["qpos"][:], fields["qvel"][:] = measurement.qpos, measurement.qvel
        fields["clock"][:] = time, share, plan.times[index + 1] - plan.times[index]
        footfalls = plan.schedule.footfalls[plan.phases[index]]
        fields["footfalls"][:], fields["reaching"][:] = footfalls.ravel(), 0
        if touchdowns and measurement.contacts is not None:
            feet = touchdowns.update(time, footfalls.tolist(), list(measurement.contacts))
            fields["footfalls"][: footfalls.shape[1]], fields["reaching"][:] = feet
        fields["ground"][:], fields["bumps"][:] = update.ground, update.foothold_heights
        if plan.steps is not None:
            fields["steps"][:] = plan.steps[plan.phases[index]].ravel()
        fields["states"][:] = plan.states[index : index + 2].ravel()
        fields["inputs"][:], fields["next_inputs"][:] = plan.inputs[index], plan.inputs[following]
        fields["velocities"][:] = plan.foot_velocities[index].ravel()
        fields["next_velocities"][:] = plan.foot_velocities[following].ravel()
        fields["feedback"][:] = plan.gains[index, self._wrenches].ravel()
