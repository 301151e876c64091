"""PPO on a task's worlds."""

from robot_dynamics.training.checkpoint import read_recipe as read_recipe
from robot_dynamics.training.events import event_log as event_log
from robot_dynamics.training.folder import Folder as Folder, held_folder as held_folder
from robot_dynamics.training.loop import train
from robot_dynamics.training.result import (
    Training,
    own_verdict as own_verdict,
    summary_lines as summary_lines,
)
from robot_dynamics.training.settings import PpoSettings

__all__ = ["PpoSettings", "Training", "train"]
