"""Motors: their commands, and the torques that result. Both engines use these definitions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_dynamics._base.settings import Settings, bounded
from robot_dynamics._base.types import Array, Expr, maths_for
from robot_dynamics.hardware.muscles import Muscles
from robot_dynamics.robot import Curve, Robot

UNLIMITED = 1e30  # N·m; unlike infinity, it can be multiplied by zero
_FADE = 0.2  # the share of a joint's speed limit over which its driving torque falls to zero


@dataclass(frozen=True, eq=False, kw_only=True)
class JointCommand:
    """What a motor driver takes. Each value is one number, or one per joint in `qpos` order."""

    position: ArrayLike = 0.0  # rad
    velocity: ArrayLike = 0.0  # rad/s
    kp: ArrayLike = 0.0  # N·m/rad
    kd: ArrayLike = 0.0  # N·m·s/rad
    torque: ArrayLike = 0.0  # N·m, fed forward

    @staticmethod
    def standing(robot: Robot) -> "JointCommand":
        """Return the command that holds a robot's standing pose, with its own gains."""
        kp, kd = robot.joint_values("kp"), robot.joint_values("kd")
        return JointCommand(position=robot.standing_joints, kp=kp, kd=kd)

    def copy(self) -> "JointCommand":
        """Return the same command, safe from later changes to the arrays in this one."""
        return JointCommand(**{name: np.array(value, float) for name, value in vars(self).items()})

    def per_joint(self, robot: Robot) -> "JointCommand":
        """Return the same command with a value of each kind for every joint."""
        zeros = np.zeros(len(robot.joints))
        return JointCommand(**{name: zeros + value for name, value in vars(self).items()})

    def table(self, joints: int) -> Array:
        """Return its five values for every joint, as rows: (5, joints)."""
        rows = np.empty((5, joints))
        rows[0], rows[1], rows[2], rows[3], rows[4] = vars(self).values()
        return rows

    def demand(self, positions: Array, velocities: Array) -> Array:
        """Return the torques asked of joints that are at these positions and velocities, N·m."""
        me: Any = self  # its values may be symbols
        return me.kp * (me.position - positions) + me.kd * (me.velocity - velocities) + me.torque


COMMAND_FIELDS = tuple(vars(JointCommand()))


def within_limits(
    command: JointCommand, positions: Expr, velocities: Expr, limits: Expr
) -> JointCommand:
    """Return the nearest command that asks for no more than `limits`, N·m, of joints in this state.

    A joint with stiffness gets a nearer target; one without gets less torque.
    """
    me: Any = command
    demand = command.demand(positions, velocities)
    maths = maths_for(demand)
    excess, is_stiff = demand - maths.fmin(maths.fmax(demand, -limits), limits), me.kp > 0
    position = me.position - excess * (is_stiff / maths.fmax(me.kp, 1e-9))
    return replace(command, position=position, torque=me.torque - excess * (1 - is_stiff))


@dataclass(frozen=True, kw_only=True)
class Actuators(Settings):
    """How the torque limit depends on speed, and how late a command arrives.

    With "fade", driving torque falls to zero over the last fifth of the speed limit. With "dc" it
    falls in a line from the torque limit at stall to zero at the speed limit, and brakes beyond.
    With "flat" it does not fall. With `muscles` there are no motors, and `curve` has no effect.
    """

    curve: Curve = "fade"
    delay: float = bounded(0.0, 0, 1)  # s, rounded to whole steps
    muscles: Muscles | None = None

    @staticmethod
    def of(robot: Robot) -> "Actuators":
        """Return those that a robot's TOML states."""
        return Actuators(curve=robot.drives.curve, delay=robot.drives.delay)


def torque_bounds(speed_shares: Expr, torque_limits: Expr, curve: Curve) -> tuple[Expr, Expr]:
    """Return the lower and upper torque limits, at joint velocities as shares of their limits."""
    if curve == "flat":
        return -torque_limits, torque_limits
    maths = maths_for(speed_shares)
    slope, floor = (1 / _FADE, 0) if curve == "fade" else (1, -1)
    backward, forward = (
        maths.fmin(maths.fmax(slope * room, floor), 1)
        for room in (1 + speed_shares, 1 - speed_shares)
    )
    return -torque_limits * backward, torque_limits * forward


def servo_law(slack: Expr, targets: Expr, positions: Expr, kp: Expr, kd: Expr) -> JointCommand:
    """Return the PD law of a servo, which pushes only on the error beyond its `slack`."""
    errors = targets - positions
    maths = maths_for(errors)
    return JointCommand(
        position=targets - maths.fmin(maths.fmax(errors, -slack), slack), kp=kp, kd=kd
    )


class Motors:
    """The torques that a robot's joints can give, held to `caps` (N·m) if those are lower."""

    def __init__(
        self, robot: Robot, caps: ArrayLike = UNLIMITED, curve: Curve | None = None
    ) -> None:
        """The curve is the robot's own by default, and a servo's always."""
        self._servo, self._strengths = robot.drives.servo, robot.joint_values("strength")
        self._gains = [self._strengths * robot.joint_values(name) for name in ("kp", "kd")]
        self._is_plain = not self._servo and (self._strengths == 1).all()
        self.curve: Curve = "dc" if self._servo else curve or robot.drives.curve
        self.torque_limits = np.minimum(robot.joint_values("torque_limit"), caps)
        self.inverse_speed_limits = 1 / robot.joint_values("speed_limit")

    def obeyed(self, command: JointCommand, positions: Expr) -> JointCommand:
        """Return the PD law that the motors really follow for a command, in numbers or symbols."""
        if self._is_plain:
            return command
        asked: Any = command
        if self._servo:  # it takes the position alone, and goes limp with no stiffness
            is_on = np.asarray(asked.kp) > 0 if isinstance(asked.kp, list | tuple) else asked.kp > 0
            return servo_law(
                self._servo.slack, asked.position, positions, *(is_on * x for x in self._gains)
            )
        scaled = {name: getattr(asked, name) * self._strengths for name in ("kp", "kd", "torque")}
        return replace(command, **scaled)

    def bounds(self, velocities: Array) -> tuple[Array, Array]:
        """Return the lower and upper torque limits at these joint velocities, N·m."""
        return torque_bounds(velocities * self.inverse_speed_limits, self.torque_limits, self.curve)

    def at_limit(self, torques: Array, velocities: Array) -> NDArray[np.bool_]:
        """Return which torques are within 2% of all that a joint has at its speed."""
        least, most = self.bounds(velocities)
        return np.minimum(torques - least, most - torques) < 0.02 * self.torque_limits

    def torques(self, command: JointCommand, positions: Array, velocities: Array) -> Array:
        """Return the torques that a command really gives, N·m."""
        least, most = self.bounds(velocities)
        demand = self.obeyed(command, positions).demand(positions, velocities)
        return np.minimum(np.maximum(demand, least), most)
