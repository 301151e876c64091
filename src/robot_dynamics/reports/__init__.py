"""Pages, plots, replays, pictures and films, drawn from plain arrays with no display."""

from robot_dynamics.reports.anatomy import portrait as portrait
from robot_dynamics.reports.balancer_plots import BALANCER_FIGURES as BALANCER_FIGURES
from robot_dynamics.reports.comparisons import (
    Marked as Marked,
    command_bars as command_bars,
    interval_bars as interval_bars,
    torque_bars as torque_bars,
)
from robot_dynamics.reports.curves import learning_curves as learning_curves
from robot_dynamics.reports.drawing import (
    LEG_COLORS as LEG_COLORS,
    body_color as body_color,
    frame as frame,
    outline_shapes as outline_shapes,
    picture_frame as picture_frame,
)
from robot_dynamics.reports.film import write_gif as write_gif, write_mp4 as write_mp4
from robot_dynamics.reports.html import Cell as Cell, Table as Table, page as page
from robot_dynamics.reports.meshes import (
    Mesh as Mesh,
    shape_mesh as shape_mesh,
    terrain_meshes as terrain_meshes,
    visual_meshes as visual_meshes,
)
from robot_dynamics.reports.motor_plots import (
    replay_plots as replay_plots,
    torque_speed_plot as torque_speed_plot,
)
from robot_dynamics.reports.player import LONGEST as LONGEST, replay as replay
from robot_dynamics.reports.recording import Recording as Recording
from robot_dynamics.reports.run_plots import RUN_FIGURES as RUN_FIGURES
from robot_dynamics.reports.scatter import trial_scatter as trial_scatter
