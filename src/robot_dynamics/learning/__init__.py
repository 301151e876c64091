"""Tasks for reinforcement learning. Importing this registers them with Gymnasium."""

from robot_dynamics.learning.balance import BalanceSettings, BalanceTask
from robot_dynamics.learning.catalogue import find_task
from robot_dynamics.learning.clutter import ObstacleSettings
from robot_dynamics.learning.environments import TaskEnv, TaskVectorEnv, register
from robot_dynamics.learning.goal import GoalSettings, GoalTask, Stamina, StandTask
from robot_dynamics.learning.random import Random
from robot_dynamics.learning.state import Onboard, State
from robot_dynamics.learning.task import Task, TaskSettings
from robot_dynamics.learning.variation import Variation
from robot_dynamics.learning.velocity import VelocitySettings, VelocityTask

__all__ = [
    "BalanceSettings",
    "BalanceTask",
    "GoalSettings",
    "GoalTask",
    "ObstacleSettings",
    "Onboard",
    "Random",
    "Stamina",
    "StandTask",
    "State",
    "Task",
    "TaskEnv",
    "TaskSettings",
    "TaskVectorEnv",
    "Variation",
    "VelocitySettings",
    "VelocityTask",
    "find_task",
]

register()
