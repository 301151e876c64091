"""Tasks compiled into batches of worlds, and offered as Gymnasium environments."""

# Gymnasium specs that were saved with release 0.1 name these two by this package's path.
from robot_dynamics.learning.environments.gym_envs import (
    TaskEnv as TaskEnv,
    TaskVectorEnv as TaskVectorEnv,
)
