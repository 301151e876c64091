"""Our own engine as a plant."""

from typing import Any

import numpy as np

from robot_dynamics._base.settings import to_table
from robot_dynamics._base.types import Array
from robot_dynamics.hardware import JointCommand, Measurement
from robot_dynamics.physics import PhysicsSettings, Simulator
from robot_dynamics.robot import Robot
from robot_dynamics.runs.simulated import SimulatedPlant


class NativePlant(SimulatedPlant):
    """A `Plant` that is the one world of its `simulator`. It has `MujocoPlant`'s options too."""

    engine = "native"

    def __init__(
        self, robot: Robot, *, physics: PhysicsSettings | None = None, **options: Any
    ) -> None:
        physics = physics or PhysicsSettings()
        options.setdefault("friction", physics.friction)
        options.setdefault("self_collision", physics.self_collision)
        super().__init__(robot, **options)
        physics = physics.updated(
            {"friction": self.friction, "self_collision": self.self_collision}
        )
        self.simulator = Simulator(
            self._loaded_robot,
            dt=self.timestep,
            terrain=self.terrain,
            obstacles=self.obstacles,
            settings=physics,
            actuators=self.actuators,
            sensors=self.sensors,
            seed=self.seed,
        )
        self.reset()

    def reset(self) -> Measurement:
        """Put the robot at its start, at time zero."""
        self.simulator.reset()
        if self.start is not None:
            self.simulator.qpos = self.start
        return self._measure()

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Apply a command for one time step. Return the new state, and the torques applied."""
        simulator, now = self.simulator, self._latest
        if not np.isfinite(demand := command.demand(now.qpos[7:], now.qvel[6:])).all():
            raise self._refuse_torques(now.time, demand)
        if self.pushes:
            simulator.push_force = self._push_force(now.time)
        simulator.step(command)
        return self._measure(), simulator.torques[0]

    def _measure(self) -> Measurement:
        simulator = self.simulator
        readings = simulator.readings.of_world(0) if self.sensors else None
        readings = readings and self._mapped(readings, simulator.time, simulator.qpos[0])
        self._latest: Measurement = Measurement(
            simulator.time, simulator.qpos[0], simulator.qvel[0], readings
        )
        return self._latest

    def signals(self) -> dict[str, Any]:
        """Return the ground's force on each lower leg or wheel over the last step, N."""
        forces = self.simulator.contact_forces[0]
        return super().signals() | {
            name: forces[bodies] for name, bodies in self._contact_bodies.items()
        }

    def summary(self) -> dict[str, Any]:
        """Return the plant's settings."""
        physics = {"physics": to_table(self.simulator.settings)}
        return {"settings": super().summary()["settings"] | physics}
