"""What a velocity policy keeps between steps: its clock, when it steps, and how fast it goes.

- `clock`: steps into the gait's cycle.
- `trotting`: the blend from standing (0) to stepping (1).
- `speed`, `lag`, with odometry: m/s as the legs tell it, and the recent mean of its error.
- `strayed`, if it rolls or is never still: m from where it was told to stand.
- `trim`, for a biped: m/s that are added to its stride, until no steady error is left.
- `veered`, if perceptive: rad by which steps have turned it from the heading that it was told.
- `forward`, if it runs: m/s, the forward command with its changes spread over time.
- `crouch`, for a balancer: how far it has bent its knees, from 0 to 1.
- `alert`, for a biped that can stand: 1 at a shove, 0 when it stops stepping, and -1 at rest.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.learning.tasks.odometry import leg_velocity
from robot_dynamics.learning.tasks.state import Onboard
from robot_dynamics.learning.tasks.stepping import Stepping
from robot_dynamics.learning.tasks.task import Terms
from robot_dynamics.learning.tasks.velocity_settings import VelocitySettings, natural_speed
from robot_dynamics.robot import Robot

_STILL = 0.02  # a command under this share of the largest one means standing
_SHOVED = 0.2, 0.3  # of the natural speed: what alarms a biped at rest, and more while it sways
_ALERT = 2  # cycles for which it then steps, and in which its sway then dies away
_HOMING, _FARTHEST = 1.5, 0.15  # s to go back to where it was told to stand; H that it remembers
_TRIMMING, _MOST_TRIM = 0.8, 0.25  # s to take in an error; share of the largest command
_STRAIGHTENING, _MOST_VEER = 1.0, 0.3  # s to turn back; rad that it remembers
_ACCELERATION = 0.22  # of gravity, of a runner's command
_CROUCHING = 0.6  # s
_QUICK, _SLOW = 0.06, 0.6  # s, over which the legs' speed and its error are smoothed

_stepping = lru_cache(maxsize=4)(Stepping)


class Pacing:
    """The memory's first values, and how they change."""

    def __init__(self, robot: Robot, settings: VelocitySettings) -> None:
        self._robot, self._settings = robot, settings
        # Counting the steps of a cycle keeps the clock exact in float32.
        steps = 2 * max(round(settings.gait_period / settings.period / 2), 2)
        self.stepping = _stepping(robot, steps, settings.period, settings.swing_height)
        self.steps_when_shoved = bool(settings.foot_placement) and robot.abilities.stands_still

    def extra_memory(self) -> dict[str, Any]:
        """Return what only some bodies remember, as it starts."""
        robot, memory = self._robot, dict[str, Any]()
        if self._settings.odometry:
            memory |= {"speed": np.zeros(2), "lag": np.zeros(3)}
            if robot.wheels or not robot.abilities.stands_still:
                memory["strayed"] = np.zeros(2)
            if self._settings.foot_placement:
                memory["trim"] = np.zeros(2)
        if robot.balances:
            memory["crouch"] = 0
        if self._settings.top_speed:
            memory["forward"] = 0
        if self._settings.perceptive and self._settings.commands[2]:
            memory["veered"] = 0
        return memory | {"alert": -1} if self.steps_when_shoved else memory

    def hurry(self, memory: Mapping[str, Expr]) -> Expr:
        """Return 0 at walking speeds, rising to 1 at the top speed."""
        walking, top = self._settings.commands[0], self._settings.top_speed
        return ca.fmax(memory["forward"] - walking, 0) / (top - walking) if top else 0

    def cadence(self, memory: Mapping[str, Expr]) -> Expr:
        """Return by how much the clock goes on in a step."""
        return 1 + (self._settings.cadence - 1) * self.hurry(memory)

    def stepping_at(self, memory: Mapping[str, Expr]) -> Stepping:
        """Return the gait at the present speed. It takes flight by half way to the top speed."""
        if not self._settings.top_speed:
            return self.stepping
        share = ca.fmin(1.6 * self.hurry(memory), 1)
        return self.stepping.hurried(self.cadence(memory), self._settings.running_duty, share)

    def paced(self, command: Expr, memory: Mapping[str, Expr]) -> Expr:
        """Return a command with a runner's own forward speed."""
        return ca.vertcat(memory["forward"], command[1:]) if "forward" in memory else command

    def normalised(self, command: Expr) -> Expr:
        """Return a command divided by the largest in training, and clipped to ±1."""
        scales = [1 / largest if largest else 0 for largest in self._settings.commands]
        return ca.fmin(ca.fmax(command * constant(scales), -1), 1)

    def homing(self, memory: Mapping[str, Expr]) -> Expr:
        """Return the velocity (3,) back to where the robot was told to stand, or to face."""
        back = ca.vertcat(-memory["strayed"] / _HOMING, 0) if "strayed" in memory else 0
        if "veered" in memory:
            back += ca.vertcat(0, 0, -memory["veered"] / _STRAIGHTENING)
        return back

    def asked(self, seen: Onboard) -> Expr:
        """Return the command within the largest in training, or else the way home."""
        within = self.normalised(seen.command) * constant(self._settings.commands)
        return self.paced(within, seen.memory) + self.homing(seen.memory)

    def told_speed(self, seen: Onboard) -> Expr:
        """Return the velocity (2,) that the legs tell, trusting those that should be standing."""
        memory = seen.memory
        swing = memory["trotting"] * self.stepping_at(memory).swing(memory["clock"])
        stance = 1 - ca.fmin(ca.fmax(3 * swing + 0.5, 0), 1)
        told = leg_velocity(self._robot, seen, stance)
        if not self._settings.top_speed:
            return told
        return ca.if_else(ca.sum1(stance) > 0.5, told, memory["speed"])  # in flight they tell none

    def odometry(self, seen: Onboard) -> Terms:
        """Return `speed` and `lag`, with this step's readings taken in."""
        if not self._settings.odometry:
            return {}
        memory, period, told = seen.memory, self._settings.period, self.told_speed(seen)
        error = ca.vertcat(told, ca.dot(seen.up, seen.gyro)) - self.asked(seen)
        return {
            "speed": memory["speed"] + (told - memory["speed"]) * min(period / _QUICK, 1),
            "lag": memory["lag"] + (error - memory["lag"]) * (period / _SLOW),
        }

    def must_step(self, command: Expr) -> Expr:
        """Return 1 if a normalised command takes steps, or if the robot cannot stay up without."""
        if not self._robot.feet:  # wheels step only to go sideways and to turn
            return self._robot.abilities.goes_sideways * (ca.norm_inf(command[1:]) > _STILL)
        return ca.norm_inf(command) > _STILL if self._robot.abilities.stands_still else 1

    def advanced(self, seen: Onboard) -> Terms:
        """Return the memory a step on. Stepping fades over half a cycle, or quickly if shoved."""
        robot, settings, steps = self._robot, self._settings, self.stepping.steps
        memory, changes = seen.memory, self.odometry(seen)
        command = self.normalised(self.paced(seen.command, memory))
        clock, rate = memory["clock"] + self.cadence(memory), 2 * self.must_step(command) - 1
        if settings.top_speed:
            wanted = ca.fmin(ca.fmax(seen.command[0], -settings.commands[0]), settings.top_speed)
            most = _ACCELERATION * robot.gravity * settings.period
            changes["forward"] = memory["forward"] + ca.fmin(
                ca.fmax(wanted - memory["forward"], -most), most
            )
        if "strayed" in memory:
            farthest = constant(_FARTHEST * robot.standing_height * np.sign(settings.commands[:2]))
            strayed = memory["strayed"] + changes["speed"] * settings.period
            is_still = ca.norm_inf(command) <= _STILL
            changes["strayed"] = is_still * ca.fmin(ca.fmax(strayed, -farthest), farthest)
        if "trim" in memory:
            most = constant(_MOST_TRIM * np.array(settings.commands[:2]))
            error = ca.fmin(ca.fmax(changes["lag"][:2], -most / 2), most / 2)
            trim = memory["trim"] - error * (settings.period / _TRIMMING)
            is_moving = ca.norm_inf(command) > _STILL
            changes["trim"] = is_moving * ca.fmin(ca.fmax(trim, -most), most)
        if "veered" in memory:
            excess = ca.dot(seen.up, seen.gyro) - command[2] * settings.commands[2]
            veered = (memory["veered"] + excess * settings.period) * (rate > 0)
            changes["veered"] = ca.fmin(ca.fmax(veered, -_MOST_VEER), _MOST_VEER)
        if "crouch" in memory:
            changes["crouch"] = ca.fmin(memory["crouch"] + settings.period / _CROUCHING, 1)
        if "alert" in memory:
            alert = ca.fmax(memory["alert"] - 1 / (_ALERT * steps), -1 * (rate < 0))
            fastest = (_SHOVED[0] + _SHOVED[1] * ca.fmin(1 + alert, 1)) * natural_speed(robot)
            is_shoved = (rate < 0) * (ca.norm_2(changes["speed"]) > fastest)
            changes["alert"] = ca.if_else(is_shoved, 1, alert)
            rate = ca.if_else(changes["alert"] > 0, steps / 6, rate)
        return changes | {
            "clock": clock - steps * (clock >= steps),
            "trotting": ca.fmin(ca.fmax(memory["trotting"] + rate * (2 / steps), 0), 1),
        }
