"""One step of a task, as a program: act, simulate, compute rewards, and reset ended worlds."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import KEY_RANGE, Program, Traced
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.hardware import COMMAND_FIELDS, Actuators, contact_fade
from robot_dynamics.learning.tasks.checks import checked, scalars, sized
from robot_dynamics.learning.tasks.clutter import STARTS, ObstacleField
from robot_dynamics.learning.tasks.columns import column, stacked
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.scan import Scanner
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.task import Task
from robot_dynamics.learning.tasks.variation import Randomisation
from robot_dynamics.learning.tracing import fall_graph, reads_accelerometer
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.orientation import quat_multiply
from robot_dynamics.physics import Engine

SANE = 1e6  # a state or a reward beyond this counts as diverged
# What `sums` holds, before the reward's terms and the task's measures.
COUNTS = ("reward", "falls", "timeouts", "blowups")
_RESERVED_METRICS: tuple[str, ...] = (
    *COUNTS,
    "steps",
    "updates",
    "seconds",
    "done",
    "level",
    "skipped",
    "deviation",
)
_RESERVED_METRICS += ("kl", "value_loss", "learning_rate")


def scattered_for(task: Task) -> Obstacles | None:
    """Return the obstacles that a task scatters over its ground, if any."""
    settings = task.settings.obstacles
    return settings and settings.scattered(task.course.terrain if task.course else None)


def trace_task(task: Task, device: str = "cpu") -> Traced:
    """Return a task's step, and what its worlds must know of it."""
    program = TaskProgram(task, device)
    facts = {
        "observations": program.observations,
        "terms": program.term_names,
        "measures": program.measure_names,
        "substeps": program.substeps,
        "warm_fields": program.engine.warm_fields,
        "falls": (falls := fall_graph(task, program.now)) and asdict(falls),
    }
    return Traced([program.step], facts)


class TaskProgram:
    """`step` is the parts `acting`, `simulating`, `judging` and `restarting`, in that order.

    The first three run if the shared field "stepping" is 1. The last restarts the worlds whose
    field "ended" is 1, which `judging` sets if "autoreset" is.
    """

    def __init__(self, task: Task, device: str = "cpu") -> None:
        self.task, self._course, robot = task, task.course, task.robot
        terrain = task.course.terrain if task.course else None
        obstacle_settings = task.settings.obstacles
        self.obstacles = scattered_for(task)
        given = robot, task.settings.physics, Actuators.of(robot), terrain, np.float32
        self.engine = Engine(*given, obstacles=self.obstacles, device=device)
        self.layout, self._world = self.engine.layout, self.engine.world
        self._obstacle_field = None
        if obstacle_settings and self.obstacles is not None:
            beams = obstacle_settings.beams_on(robot)
            self._obstacle_field = ObstacleField(self.layout, self.obstacles, beams, robot)
        self._declare()
        self._stepping = self.layout.field("stepping", 1, "shared")
        self.acting, self.simulating, self.judging, self.restarting, self.step = map(
            Program, [self.layout] * 5
        )
        start = self._start()
        self._ground_probing, self._sensing = self._probe(), Program(self.layout)
        self._act()
        self._simulate()
        self._sense(self._sensing)
        self._score(self.judging)
        self._restart(*start)
        with self.step.loop(count=self._stepping):
            for part in (self.acting, self.simulating, self.judging):
                self.step.include(part)
        self.step.include(self.restarting)

    def _declare(self) -> None:
        field, robot = self.layout.field, self.task.robot
        joints, legs = len(robot.joints), len(robot.legs)
        is_felt = reads_accelerometer(self.task)
        self._randomisation = Randomisation(self._world, self.task.settings.variation, is_felt)
        # The base's velocity before the last substep, for the accelerometer.
        self._before = field("before", 6) if is_felt else None
        self._keys = field("keys", 3)  # two for the world, and a count of its draws
        self._age, self._ended = field("age"), field("ended")
        self._level, self._success = field("level"), field("success")
        self.actions = actions = len(self.task.driven_joints())
        self._input = field("action", actions)
        self._action, self._last_action = field("taken", actions), field("taken_before", actions)
        self._grounds = field("grounds", 1 + legs)
        self._first_memory = checked("memory", self.task.memory())
        self._memory = {
            name: field(f"memory.{name}", value.numel())
            for name, value in self._first_memory.items()
        }
        self._seen = Onboard(
            orientation=field("seen.orientation", 4),
            gyro=field("seen.gyro", 3),
            joint_positions=field("seen.joint_positions", joints),
            joint_velocities=field("seen.joint_velocities", joints),
            foot_contact=field("seen.foot_contact", legs),
            command=field("seen.command", 3),
            memory=self._memory,
        )
        force = field("seen.accelerometer", 3) if is_felt else ca.SX(3, 1)
        self._seen = replace(self._seen, accelerometer=force)
        if obstacle_settings := self.task.settings.obstacles:
            self._seen = replace(self._seen, ranges=field("seen.ranges", obstacle_settings.beams))
        settings = self.task.settings
        waits = math.ceil(
            (robot.drives.delay + settings.variation.delay[1]) / settings.period - 1e-6
        )
        # The commands that may still be on their way, the latest first.
        self._sent = field("sent", (len(COMMAND_FIELDS) * joints, max(waits, 1)))
        self._began = field("began", 2) if self.task.path else ca.SX.zeros(2)
        self._effort, variation = field("effort", joints), self.task.settings.variation
        self._scanner = Scanner(self.layout, robot, variation) if self.task.scans else None
        if self._scanner and self.task.settings.perceptive:
            heights = field("seen.heights", self._scanner.heights.numel())
            self._seen = replace(self._seen, heights=heights)

    def _place(self, random: Random) -> Expr:
        """Return (x, y) at which an episode starts, unless an obstacle is there."""
        if self._course:
            return self._course.place(self._level, random)
        return random.around(STARTS if self._obstacle_field else 0, 2)

    def _start(self) -> tuple[Program, list[tuple[Expr, Expr]]]:
        """Return the steps that draw a new episode, and the assignments that start it."""
        draws, world, layout = Program(self.layout), self._world, self.layout
        random = Random(draws, self._keys, self._obstacle_field, self._place)
        given, robot = checked("reset", self.task.reset(random)), world.robot
        qpos = sized("reset gives, for qpos,", given.pop("qpos", robot.standing_qpos), robot.nq)
        qvel = sized("reset gives, for qvel,", given.pop("qvel", np.zeros(robot.nv)), robot.nv)
        qpos[:2] = random.clear(qpos[:2] + random.origin)
        variables = {name: layout.field(f"task.{name}", x.numel()) for name, x in given.items()}
        self.now = State(
            robot=world.robot,
            qpos=ca.vertcat(world.position, world.qpos[3:]),
            qvel=world.qvel,
            torques=layout["torques"],
            effort=self._effort,
            action=self._action,
            last_action=self._last_action,
            contact_forces=ca.reshape(layout["contact_forces"], 3, -1).T,
            ground=self._grounds[0],
            foot_ground=self._grounds[1:, 0],
            friction=world.friction,
            memory=self._memory,
            variables=variables,
            progress=layout.field("progress", 1, "shared"),
            **({"heights": self._scanner.heights} if self._scanner else {}),
        )
        cleared = "cell", "torques", "contact_forces", "push_force", *self.engine.warm_fields
        cleared += (*COMMAND_FIELDS, "effort", "taken", "taken_before", "age", "success", "sent")
        return draws, [
            (world.qpos, qpos),
            (world.qvel, qvel),
            *((layout[name], 0) for name in cleared),
            *((variables[name], value) for name, value in given.items()),
            *((self._memory[name], value) for name, value in self._first_memory.items()),
            *self._randomisation.drawn(random),
            *([] if self._before is None else [(self._before, qvel[:6])]),
            *([(self._began, qpos[:2])] if self.task.path else []),
            *([self._scanner.drawn(random)] if self._scanner else []),
        ]

    def _probe(self) -> Program:
        """Return the steps that find the ground under the base and the feet."""
        program, now = Program(self.layout), self.now
        if self._course:
            feet = [now.foot_positions.T] if now.robot.legs else []
            [points] = program.keep(ca.horzcat(now.position, *feet))
            heights = [
                point[2] - self.engine.ground.probe(program, point, 0).clearance
                for point in ca.horzsplit(points)
            ]
            program.assign((self._grounds, ca.vertcat(*heights)))
            if self._scanner:
                self._scanner.probe(program, self.engine.ground, now.qpos)
        return program

    def _act(self) -> None:
        action = ca.fmin(ca.fmax(self._input, -1), 1)
        command = self.task.safe_command(known := self._seen.on(self.task.robot), action)
        self.substeps = self.task.substeps(command)
        varied = self._randomisation
        command = replace(
            command, position=command.position + varied.centring, kd=command.kd * varied.damping
        )
        latest = stacked({name: getattr(command, name) for name in COMMAND_FIELDS})
        self.acting.assign(
            (
                self._sent,
                ca.horzcat(latest, self._sent[:, :-1]) if self._sent.size2() > 1 else latest,
            ),
            (self._action, action),
            (self._last_action, self._action),
            *_changes("remember", self.task.remember(known, action), self._memory),
        )

    def _simulate(self) -> None:
        program, world = self.simulating, self._world
        held = ca.vertcat(*(getattr(world.command, name) for name in COMMAND_FIELDS))
        waiting = self.layout.field("waiting", 1, "local")  # s until the command arrives
        program.assign(
            (waiting, self._randomisation.delay - world.constants.dt / 2),
            (self._effort, 0 * self._effort),
        )
        with program.loop(count=world.substeps):
            arrived = held
            for age, sent in reversed(list(enumerate(ca.horzsplit(self._sent)))):
                arrived = ca.if_else(waiting > age * self.task.settings.period, arrived, sent)
            program.assign((held, arrived), (waiting, waiting - world.constants.dt))
            if self._before is not None:
                program.assign((self._before, world.qvel[:6]))
            program.include(self.engine.substep)
            shares = self.layout["torques"] * (1 / self.task.torque_limits)
            program.assign((self._effort, self._effort + shares**2 * (1 / self.substeps)))
        program.include(self.engine.report)
        program.assign((held, self._sent[:, -1]))  # for as long as no later one has arrived

    def _sense(self, program: Program) -> None:
        now, seen = self.now, self._seen
        errors = self._randomisation.sensor_errors(Random(program, self._keys))
        tilt_error = ca.vertcat(1, errors["orientation"] / 2)
        program.assign(
            (seen.orientation, quat_multiply(now.qpos[3:7], tilt_error)),
            (seen.gyro, now.spin + errors["gyro"]),
            (seen.joint_positions, now.joint_positions + errors["joint_positions"]),
            (seen.joint_velocities, now.joint_velocities + errors["joint_velocities"]),
            (
                seen.foot_contact,
                contact_fade(now.foot_clearance if now.robot.legs else ca.SX(0, 1)),
            ),
            (seen.command, sized("command gives", self.task.command(now), 3)),
        )
        if self._before is not None:
            force = now.specific_force((now.qvel[:6] - self._before) / self._world.constants.dt)
            program.assign((seen.accelerometer, force + errors["accelerometer"]))
        if self._obstacle_field:
            program.assign((seen.ranges, self._obstacle_field.ranges(program, now.qpos)))
        if self._scanner and self.task.settings.perceptive:
            heights = self._scanner.read(Random(program, self._keys), now.qpos)
            program.assign((seen.heights, heights))
        observed = checked("observe", self.task.observe(seen.on(self.task.robot)))
        privileged = checked("privileged", self.task.privileged(now))
        self.observations = {name: value.numel() for name, value in observed.items()}
        # The critic's part comes after the actor's, so that one copy takes both.
        view = column([stacked(observed), stacked(privileged)])
        is_finite = ca.norm_1(view) < SANE
        # An observation that is not finite is replaced by zeros, and ends the episode at the next
        # step.
        self._view, self._is_finite = program.stage(
            view=ca.if_else(is_finite, view, 0), is_clear=is_finite
        )

    def _score(self, program: Program) -> None:
        task, now, layout, settings = self.task, self.now, self.layout, self.task.settings
        program.include(self._ground_probing)
        terms = scalars("rewards", task.rewards(now))
        measures = scalars("measures", task.measures(now))
        if not terms or not any(self.observations.values()):
            raise ConfigError("The task needs at least one observation and one reward term.")
        if taken := [name for name in measures if name in _RESERVED_METRICS]:
            raise ConfigError(f"Training has its own figure {taken[0]!r}. Rename that measure.")
        for name in settings.weights:
            if name not in terms:
                raise ConfigError(
                    f"task.weights.{name} is not a reward term. {suggest(name, terms)}"
                )
        self.term_names, self.measure_names = list(terms), list(measures)
        weighted = layout.field("weights", len(terms), "shared") * stacked(terms)
        is_sane = ca.sum1(ca.fabs(ca.vertcat(now.qpos, now.qvel, weighted))) < SANE
        is_sane = ca.logic_and(is_sane, self._is_finite)
        has_fallen = (
            ca.norm_1(column([0, stacked(checked("terminations", task.terminations(now)))])) > 0
        )
        terminated = ca.logic_or(has_fallen, ca.logic_not(is_sane))
        is_over = self._age + 1 >= layout.field("episode_steps", 1, "shared")
        truncated = ca.logic_and(is_over, ca.logic_not(terminated))
        figures = ca.if_else(is_sane, ca.vertcat(weighted, stacked(measures)), 0)
        reward = ca.sum1(figures[: len(terms)])
        outcome = ca.vertcat(reward, terminated, truncated, ca.logic_not(is_sane), figures)
        random = Random(program, self._keys, self._obstacle_field)
        changes = _changes("advance", task.advance(now, random), now.variables)
        push = self._randomisation.push(random, settings.period) + sized(
            "force gives", task.force(now), 3
        )
        sums, self._outcome = (layout.field(name, outcome.numel()) for name in ("sums", "outcome"))
        program.assign(
            (self._outcome, outcome),
            (sums, sums + outcome),
            (self._age, self._age + 1),
            (self._success, self._success + ca.if_else(is_sane, measures.get("success", 1), 0)),
            (self._ended, (terminated + truncated) * layout.field("autoreset", 1, "shared")),
            (self._world.push_force, push),
            *changes,
        )
        program.include(self._sensing)

    def _restart(self, draws: Program, pairs: list[tuple[Expr, Expr]]) -> None:
        program, ended, world = self.restarting, self._ended, self._world

        def where_ended(*changes: tuple[Expr, Expr]) -> None:
            program.assign(*((old, ca.if_else(ended, new, old)) for old, new in changes))

        final = self.layout.field("final_view", self._view.numel())
        with program.when(ended):
            where_ended((final, self._view))
            if self._course:
                share = self._success / ca.fmax(self._age, 1)
                way = ca.horzcat(self._began, world.position[:2])
                level = self._course.next_level(self._level, share, self._outcome[1], way)
                where_ended((self._level, ca.if_else(self._age > 0, level, self._level)))
            program.include(draws)
            where_ended(*pairs)
            self.engine.erase_dents(program, ended)
            program.include(self._ground_probing)
            where_ended((world.qpos[2], world.qpos[2] + ca.mmax(self._grounds)))
            # Sensing again must leave the other lanes as they are, even with stale readings.
            sensed = ca.vertcat(*(x for x in vars(self._seen).values() if isinstance(x, ca.SX)))
            sensed = ca.vertcat(*sensed.nonzeros(), self._view, self._is_finite)
            [before] = program.keep(sensed)
            program.include(self._sensing)
            program.assign((sensed, ca.if_else(ended, sensed, before)))
        count = self._keys[2] + ca.fmax(ended, self._stepping)
        carry = count >= KEY_RANGE - 1
        program.assign((self._keys[1:], ca.vertcat(self._keys[1] + carry, count * (1 - carry))))


def _changes(method: str, given: object, symbols: Mapping[str, Expr]) -> list[tuple[Expr, Expr]]:
    return [(symbols[name], value) for name, value in checked(method, given, symbols).items()]
