"""The pendulum's three equations of motion, as a plant."""

from typing import Any

from robot_dynamics._base.types import Array
from robot_dynamics.balancer.rolling import Rolling
from robot_dynamics.balancer.stateful import Named, Stateful
from robot_dynamics.errors import ConfigError
from robot_dynamics.orientation import quat_to_zyx
from robot_dynamics.robot import Axle, Robot
from robot_dynamics.runs import SteppedPlant


class ModelPlant(SteppedPlant):
    """A `Plant` whose wheels never slip or lift, and whose other joints are rigid.

    It has `MujocoPlant`'s options, except `terrain`, `obstacles` and `self_collision`. Of `start`,
    it takes the pitch and heading. As nothing slips, `friction` has no effect.
    """

    engine = "model"

    def __init__(self, robot: Robot, **options: Any) -> None:
        super().__init__(robot, **options)
        if self.terrain:
            raise ConfigError("The model rolls on a flat floor. For terrain, use another engine.")
        if self.obstacles or self.self_collision:
            raise ConfigError(
                "The model has no contacts. For obstacles or self-collision, use another engine."
            )
        self._axle, rolling = Axle.of(self._loaded_robot), Rolling(self._loaded_robot)
        self._wheels = list(self._axle.joints)

        def advance(memory: Named, inputs: Named) -> tuple[Named, Named]:
            dt = inputs["dt"]
            state = rolling.advanced(memory["state"], inputs["torques"], dt, inputs["push"])
            qpos, qvel = rolling.in_full(state)
            return {"qpos": qpos, "qvel": qvel}, {"state": state}

        self._model = Stateful(advance, {"state": 8}, {"torques": 2, "push": 2, "dt": 1})
        self.reset()

    def _restart(self) -> None:
        self._model.reset()
        yaw, pitch, _ = (0, 0, 0) if self.start is None else quat_to_zyx(self.start[3:7])
        self._model.memory["state"][1:3] = pitch - self._axle.balance_lean, yaw
        self._model(dt=0)

    def _state(self) -> tuple[Array, Array]:
        return self._model.outputs["qpos"], self._model.outputs["qvel"]

    def _advance(self, torques: Array, push: tuple[float, float, float]) -> None:
        self._model(torques=torques[self._wheels], push=push[:2], dt=self.timestep)
