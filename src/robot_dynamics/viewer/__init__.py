"""The viewer: a web page in which to watch, steer and replay. It needs the extra `view`."""

from robot_dynamics.errors import needing_extra

with needing_extra("view", "The viewer"):
    from robot_dynamics.viewer.cockpit import drive
    from robot_dynamics.viewer.inspector import show_robot
    from robot_dynamics.viewer.player import show_run

__all__ = ["drive", "show_robot", "show_run"]
