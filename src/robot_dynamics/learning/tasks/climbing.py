"""How a perceptive velocity policy's feet follow the ground, and what it is asked on a path.

A swinging foot rises over what lies on its way, and a standing one keeps to its tread. A trunk on
four legs or more pitches with the stairs, and a biped crouches on them.
"""

import math

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import Tree, constant
from robot_dynamics.learning.tasks.pacing import Pacing
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.relief import Relief
from robot_dynamics.learning.tasks.state import Onboard
from robot_dynamics.learning.tasks.velocity_settings import VelocitySettings
from robot_dynamics.robot import Robot

_FOLLOWING = 0.04  # s over which a foot follows the ground that is seen
_PLUMB = 0.7  # the share of the way by which the feet of a pitched trunk go back under its hips
# On a path: the share of commands that cross it, their bounds, and the size of the others.
_CROSSING_SHARE, _CROSSING, _CAREFUL = 0.65, ((0.2, -0.15, -0.15), (0.65, 0.15, 0.15)), 0.6
_FACING_SHARE, _ASKEW = 0.75, 0.3  # of robots that start facing along a path, to within rad


class Climbing:
    """One step's targets for the ground that is seen. The actor's own come on top of them.

    `rises` (legs,) is how far each foot is raised for the ground that it is over or must clear, m.
    """

    def __init__(
        self, robot: Robot, settings: VelocitySettings, seen: Onboard, clock: Expr
    ) -> None:
        pacing, self._relief = Pacing(robot, settings), Relief(robot, seen.heights)
        self._robot, self._settings, self._stepping = robot, settings, pacing.stepping
        tree, up = Tree(robot, seen.joint_positions), seen.up
        feet = [tree.point(leg.contact.body, leg.contact.center) for leg in robot.legs]
        places = ca.vcat([up[2] * foot[0] - up[0] * foot[2] for foot in feet])
        swinging = ca.fmin(ca.fmax(3 * pacing.stepping.swing(clock), 0), 1)
        travels = pacing.stepping.travels(clock, pacing.asked(seen))
        wanted = self._relief.rises(places, travels, seen.memory["trotting"] * swinging)
        before = seen.memory["rises"]
        self.rises = before + (wanted - before) * min(settings.period / _FOLLOWING, 1)

    def offsets(self, lifts: Expr) -> Expr:
        """Return the joints' offsets, given each foot's share (legs,) of its swing's height."""
        settings, stepping, legs = self._settings, self._stepping, len(self._robot.legs)
        heights = settings.swing_height * lifts + settings.terrain_lift * self.rises
        back = _PLUMB * self._robot.standing_height * self._relief.trunk_slope
        ahead = ca.repmat(-settings.terrain_lift * back, legs)
        return stepping.raised(heights) + stepping.moved(ahead, ca.SX.zeros(legs))


def path_command(usual: Expr, settings: VelocitySettings, random: Random) -> Expr:
    """Return a command for a path of boxes: mostly straight ahead, and never at full speed."""
    ahead = random.uniform(*_CROSSING) * constant(settings.commands)
    return ca.if_else(random.chance(_CROSSING_SHARE), ahead, _CAREFUL * usual)


def path_heading(usual: Expr, random: Random) -> Expr:
    """Return the yaw at which to start on a path of boxes: mostly along it, either way."""
    along = math.pi * random.chance(0.5) + random.around(_ASKEW)
    return ca.if_else(random.chance(_FACING_SHARE), along, usual)
