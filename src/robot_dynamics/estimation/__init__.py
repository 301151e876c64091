"""A legged robot's state, from its IMU, its encoders and perhaps its foot sensors."""

from robot_dynamics.estimation.controller import Estimated
from robot_dynamics.estimation.estimator import Estimator
from robot_dynamics.estimation.settings import EstimatorSettings

__all__ = ["Estimated", "Estimator", "EstimatorSettings"]
