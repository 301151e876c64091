"""A trained policy as a `Controller`."""

import os
import warnings
from dataclasses import astuple
from typing import Any

import numpy as np

from robot_dynamics._base.files import user_path, write_new_files
from robot_dynamics._base.types import Array
from robot_dynamics.errors import (
    ConfigError,
    InputError,
    InputWarning,
    MeasurementError,
    check_types,
)
from robot_dynamics.hardware import (
    CONTACT_FADE,
    FALLEN_DROP,
    FALLEN_TILT,
    BaseController,
    Beams,
    Goal,
    JointCommand,
    Measurement,
    Motors,
    Posture,
    Solids,
    Velocity,
    base_rotation,
    beyond_the_body,
    contact_fade,
    within_limits,
)
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.orientation import quat_to_rotmat, quat_to_yaw, tilt_of, wrap_to_pi
from robot_dynamics.policy.definition import TARGETS, Definition
from robot_dynamics.policy.sight import Sight
from robot_dynamics.robot import Robot, lowest_points

_APPROACH = 2.0  # 1/s: the speed towards a goal, per distance left
_ARRIVED = 0.05  # m, and rad
_ON_ITS_BACK = 3.1  # rad
_SAME_POSE = 0.05  # rad


class Policy(BaseController):
    """Get one from `load_policy` or from training. It needs NumPy alone.

    It follows `target`, which can change at any time. It uses a measurement's `readings` if there
    are any, and otherwise the true state. Joints are in the order of `joint_names`, unless it has
    been fitted to a robot.
    """

    def __init__(self, definition: Definition) -> None:
        self.definition, self.robot = definition, None
        self._order, self._limits = (
            list(range(len(self.joint_names))),
            definition.robot.torque_limits,
        )
        self._trained_R_base: Array | None = None  # if the robot's base is not the policy's
        self._target: Velocity | Goal = Velocity()
        self._solids: Solids | None = None  # until it has been told
        self.reset()

    robot: Robot | None  # the one that it was last fitted to, in the pose that it learnt
    _is_fallen: bool | None  # by its task, or None if that has not been asked since the last step

    @property
    def period(self) -> float:
        """The time between calls of `step`, s."""
        return self.definition.period

    @property
    def joint_names(self) -> list[str]:
        """The joints, in the order that it was trained with."""
        return list(self.definition.robot.joint_names)

    @property
    def target(self) -> Velocity | Goal:
        """Where it should go. With the zero velocity that it starts with, it stays put."""
        return self._target

    @target.setter
    def target(self, target: Velocity | Goal) -> None:
        check_types(target=(target, Velocity | Goal))
        follows = self.definition.follows
        if target != Velocity() and follows not in ("velocity", type(target).__name__.lower()):
            raise ConfigError(
                f"This policy was trained on the {self.definition.task} task, so it follows "
                f"{'a goal only' if follows == 'goal' else 'no command'}. To set its speed, train "
                "one on the velocity task."
            )
        self._target = target
        if note := self.limitation():
            warnings.warn(note, InputWarning, stacklevel=2)

    def limitation(self) -> str | None:
        """Return a note if the target is faster than any that it was trained on."""
        settings = self.definition.training.get("task_settings", {})
        limits = np.ravel(settings.get("commands", ()))
        if len(limits) == 2:  # wheels cannot go sideways
            limits = np.insert(limits, 1, 0)
        if not (isinstance(target := self._target, Velocity) and len(limits) == 3):
            return None
        if target.vx > 0 and settings.get("top_speed"):
            limits = np.r_[settings["top_speed"], limits[1:]]
        if (np.abs(astuple(target)) <= limits).all():
            return None
        if self.robot and (why := beyond_the_body(self.robot, target)):
            return f"{self.robot.name} cannot follow that command, and does what it can: {why}."
        return (
            f"The policy was trained up to {', '.join(map(str, limits))} in vx, vy and "
            "yaw_rate, and goes no faster. For more, train it with higher task.commands, or "
            "with --task run."
        )

    @property
    def has_stopped(self) -> bool:
        """Whether too much tilt has put the joints into damping, where they stay until `reset`."""
        return bool(self._memory[-1])

    @property
    def can_get_up(self) -> bool:
        """Whether it is still in charge of the joints."""
        return not self.has_stopped

    @property
    def gets_up(self) -> bool:
        """Whether it was trained to go on at any tilt, even on its back."""
        return (
            self.definition.training.get("task_settings", {}).get("cutoff_tilt", 0) > _ON_ITS_BACK
        )

    @property
    def needs_only_readings(self) -> bool:
        """Whether it can do without its position, as it can unless it has a goal or beams."""
        is_placed = self.definition.follows == "goal" or isinstance(self._target, Goal)
        return not (is_placed or self.definition.beams)

    @property
    def is_perceptive(self) -> bool:
        """Whether it takes the readings' height map."""
        return self.definition.scan is not None

    def has_fallen(self, posture: Posture) -> bool:
        """Return whether a posture is past its cut-off, or is a fall to the task that it learnt.

        If the task could not say, a policy that is meant to stay upright falls at half its height.
        """
        definition, quat = self.definition, self._in_trained_base(posture.qpos)[3:7]
        cutoff = definition.training.get("task_settings", {}).get("cutoff_tilt", FALLEN_TILT)
        if not tilt_of(quat) < cutoff:
            return True
        if not definition.falls:
            return cutoff <= FALLEN_TILT and not posture.drop <= FALLEN_DROP
        if self._is_fallen is None:  # as in training, it is judged once for each of its steps
            state = {"height": [posture.height], "orientation": quat}
            state["joint_positions"] = posture.qpos[7:][self._order]
            self._is_fallen = bool(definition.falls(state)["fallen"].any())
        return self._is_fallen

    def _in_trained_base(self, qpos: Array) -> Array:
        if (turn := self._trained_R_base) is None:
            return qpos
        return np.r_[qpos[:3], base_rotation(turn, qpos[3:7], np.zeros(3))[0], qpos[7:]]

    def fit(self, robot: Robot) -> None:
        """Work in this robot's order of joints and within its limits, or refuse it."""
        check_types(robot=(robot, Robot))
        self._order, turn = self.definition.robot.match(robot)
        self._trained_R_base = None if (turn == np.eye(3)).all() else turn
        self.robot, self._limits = robot, Motors(robot).torque_limits
        pose = self.definition.robot.standing_joints[np.argsort(self._order)]
        if np.abs(pose - robot.standing_joints).max() > _SAME_POSE:
            self.robot = robot.standing_at(pose)

    def survey(self, obstacles: Obstacles | None) -> None:
        """Take note of a simulated world's obstacles, or that it has none. `run` calls this.

        A policy that takes ranges works them out from these, unless the readings have some.
        """
        check_types(obstacles=(obstacles, Obstacles | None))
        if self.definition.beams:
            self._solids = Solids.of(obstacles.shapes if obstacles else ())

    def reset(self) -> None:
        """Forget the past, and start the gait's clock."""
        self._memory, self._command = self.definition.memory, np.zeros(3)
        self._is_fallen, scan = None, self.definition.scan
        self._sight = None if scan is None else Sight(scan, self.definition.robot.standing_height)

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the command to hold until the next call."""
        measurement.check(self.robot or self.definition.robot)
        senses = self._senses(measurement)
        height = self._height(measurement, senses)
        if (turn := self._trained_R_base) is not None:
            senses["orientation"], senses["gyro"] = base_rotation(
                turn, senses["orientation"], senses["gyro"]
            )
            senses["accelerometer"] = turn @ senses.get("accelerometer", np.zeros(3))
        self._command = self._aim(self._in_trained_base(measurement.qpos), height)
        self._is_fallen = None
        if self.definition.beams and "ranges" not in senses:
            senses["ranges"] = self._ranges(self.definition.beams, measurement, height)
        if self._sight:
            is_steered = self.definition.follows == "velocity"
            senses["heights"] = self._sight.heights(measurement, self._command * is_steered)
        state = senses["joint_positions"], senses["joint_velocities"]
        senses["joint_positions"], senses["joint_velocities"] = (x[self._order] for x in state)
        outputs = self.definition({**senses, "command": self._command, "memory": self._memory})
        self._memory, places = outputs["memory"], np.argsort(self._order)
        command = JointCommand(**{name: outputs[name][places] for name in TARGETS})
        if self.definition.is_for_servos:
            return command
        return within_limits(command, *state, self._limits)

    def _senses(self, measurement: Measurement) -> dict[str, Array]:
        qpos, qvel, readings = measurement.qpos, measurement.qvel, measurement.readings
        if not readings:
            if "accelerometer" in self.definition.inputs:
                raise MeasurementError(
                    "This policy reads the accelerometer, and the measurement has no readings. "
                    "Give a simulated plant `sensors`, such as Sensors()."
                )
            senses = {"orientation": qpos[3:7], "gyro": qvel[3:6]}
            if "foot_contact" in self.definition.inputs:
                soles = qpos[2] + self._sole_heights(qpos[3:7], qpos[7:])
                senses["foot_contact"] = contact_fade(soles)
            return senses | {"joint_positions": qpos[7:], "joint_velocities": qvel[6:]}
        senses = {name: np.asarray(value, float) for name, value in readings.arrays().items()}
        for name, size in self.definition.inputs.items():
            if name in senses and not (
                senses[name].shape == (size,) and np.isfinite(senses[name]).all()
            ):
                raise MeasurementError(
                    f"At {measurement.time:.4f} s, the reading {name} is {senses[name]}; the "
                    f"policy needs {size} finite numbers. Check that sensor."
                )
        mounting = self.robot.imu.rotation if self.robot else self.definition.robot.base_R_imu
        quat, gyro = base_rotation(mounting, readings.orientation, readings.gyro)
        force = mounting @ readings.accelerometer
        return senses | {"orientation": quat, "gyro": gyro, "accelerometer": force}

    def _height(self, measurement: Measurement, senses: dict[str, Array]) -> float:
        """Return the base's height over the ground, m. On a slope, or if estimated, z is not it."""
        has_feet = self.robot and self.robot.legs and "foot_contact" in self.definition.inputs
        if not (has_feet and measurement.readings):
            return float(measurement.qpos[2])
        contact = senses["foot_contact"].clip(0, 1)
        soles = self._sole_heights(senses["orientation"], senses["joint_positions"])
        heights = (1 - contact) * CONTACT_FADE - soles
        return float(np.average(heights, weights=contact) if contact.max() > 0.1 else heights.max())

    def _ranges(self, beams: Beams, measurement: Measurement, height: float) -> Array:
        qpos = measurement.qpos.copy()
        if self._solids is None or not qpos[:3].any():  # bare readings give no position
            raise MeasurementError(
                "This policy was trained among obstacles, and the measurement has no ranges. "
                f"Give {beams.count} as Readings.ranges, or give the base's position and call "
                "the policy's survey(obstacles)."
            )
        if measurement.contacts is not None:  # an estimate, whose z drifts
            qpos[2] = height
        return beams.read(self._solids, qpos)

    def _sole_heights(self, quat: Array, joint_positions: Array) -> Array:
        """Return how far above the base each sole's lowest point is, m."""
        if not self.robot:
            raise InputError(
                "This policy needs readings of foot contact, or to be fitted to a robot."
            )
        poses, up = self.robot.body_poses(joint_positions), quat_to_rotmat(quat)[2]
        return lowest_points(self.robot, poses, up) @ up

    def _aim(self, qpos: Array, height: float) -> Array:
        """Return the command that the policy takes."""
        target, follows = self._target, self.definition.follows
        if isinstance(target, Velocity) and follows == "velocity":
            return np.array([target.vx, target.vy, target.yaw_rate])
        goal = target if isinstance(target, Goal) else Goal(*qpos[:2])
        yaw = quat_to_yaw(qpos[3:7])
        ahead = complex(goal.x - qpos[0], goal.y - qpos[1]) * np.exp(-1j * yaw)
        if follows != "velocity":
            return np.array(
                [ahead.real, ahead.imag, self.definition.robot.standing_height - height]
            )
        turn = 0.0 if goal.yaw is None else wrap_to_pi(goal.yaw - yaw)
        speed = _APPROACH * ahead * (abs(ahead) > _ARRIVED)
        speed /= max(abs(speed) / 0.5, 1)
        return np.array([speed.real, speed.imag, _APPROACH * turn * (abs(turn) > _ARRIVED)])

    def signals(self) -> dict[str, Any]:
        """Return the velocity that it was last asked for, if it follows one."""
        return (
            {"reference_velocity": self._command} if self.definition.follows == "velocity" else {}
        )

    def summary(self) -> dict[str, Any]:
        """Return what a run records of it."""
        definition = self.definition
        about = {"task": definition.task, "period": definition.period, **definition.training}
        blind = {"metrics": {"blind_steps": self._sight.blind_steps}} if self._sight else {}
        return {"settings": {"policy": about, "target": vars(self._target)}} | blind

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the policy file."""
        write_new_files({user_path(path): self.definition.to_bytes()}, overwrite)

    def export(
        self, path: str | os.PathLike[str], *, overwrite: bool = False, format: str | None = None
    ) -> None:
        """Write an .onnx, .h or .py file that goes from a real robot's sensors to its motors.

        The order of joints and the wiring are those of the robot that it is fitted to, if any.
        With the `format` "unitree", the path is a folder for the deploy program of unitree_rl_lab.
        """
        from robot_dynamics.policy.export import exported

        write_new_files(exported(self.definition, user_path(path), self.robot, format), overwrite)


def load_policy(path: str | os.PathLike[str], robot: Robot | None = None) -> Policy:
    """Read a policy file, or the one in a training's folder, and fit it to a robot if given one.

    `run` fits a policy to its plant's robot.
    """
    file = user_path(path)
    policy = Policy(Definition.read(file / "policy.npz" if os.path.isdir(file) else file))  # noqa: PTH112
    if robot:
        policy.fit(robot)
    return policy
