"""Tasks for reinforcement learning. Importing this registers them with Gymnasium."""

from robot_dynamics.learning.environments.gym_envs import TaskEnv, TaskVectorEnv
from robot_dynamics.learning.environments.registration import register
from robot_dynamics.learning.environments.worlds import Worlds as Worlds
from robot_dynamics.learning.mirror import task_mirrors as task_mirrors
from robot_dynamics.learning.tasks.balance import BalanceSettings, BalanceTask
from robot_dynamics.learning.tasks.catalogue import (
    TASKS as TASKS,
    find_task,
    locating_errors as locating_errors,
    split_task as split_task,
)
from robot_dynamics.learning.tasks.clutter import ObstacleSettings
from robot_dynamics.learning.tasks.goal import GoalSettings, GoalTask, Stamina, StandTask
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.task import Task, TaskSettings
from robot_dynamics.learning.tasks.variation import Variation
from robot_dynamics.learning.tasks.velocity import VelocityTask
from robot_dynamics.learning.tasks.velocity_settings import VelocitySettings
from robot_dynamics.learning.tracing import TracedPolicy as TracedPolicy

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
