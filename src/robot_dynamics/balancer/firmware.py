"""The estimator and the controller together, as they run on the robot."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array
from robot_dynamics.balancer import law
from robot_dynamics.balancer.design import Design
from robot_dynamics.balancer.stateful import Stateful
from robot_dynamics.errors import InputError, check_types


class Firmware:
    """What the exported header does, in Python. Call `step` at the design's rate."""

    def __init__(self, design: Design) -> None:
        check_types(design=(design, Design))
        self.design = design
        self._step = Stateful(partial(law.step, design), law.memory_sizes(design), law.INPUT_SIZES)

    def reset(self) -> None:
        """Forget the past. The robot must be still at the next step, which finds its tilt."""
        self._step.reset()

    def step(
        self,
        gyro: ArrayLike,
        accelerometer: ArrayLike,
        wheel_travel: ArrayLike = (0.0, 0.0),
        *,
        speed: float = 0.0,
        turn: float = 0.0,
        battery: float = 0.0,
        trim: float = 0.0,
    ) -> Array:
        """Return the left and the right motor's signal: N·m, a duty cycle, or steps a second.

        `gyro` (rad/s) and `accelerometer` (m/s²) are in the IMU's axes, and `wheel_travel` is in
        rad since the last step. `speed` (m/s) and `turn` (rad/s, leftward) are what is asked for.
        `battery` is in V, or 0 if it is not measured. `trim` moves the balance point forward, rad.
        """
        if [np.shape(x) for x in (gyro, accelerometer, wheel_travel)] != [(3,), (3,), (2,)]:
            raise InputError("Give 3 numbers for gyro, 3 for accelerometer and 2 for wheel_travel.")
        sensed = {"gyro": gyro, "accelerometer": accelerometer, "wheel_travel": wheel_travel}
        outputs = self._step(**sensed, speed=speed, turn=turn, battery=battery, trim=trim)
        return outputs["motors"].copy()

    @property
    def memory(self) -> dict[str, Array]:
        """The estimates, such as `pitch`, `speed` and `is_running`, named as in the header."""
        return self._step.memory

    def to_c(self) -> str:
        """Return the text of the C header."""
        from robot_dynamics.balancer.header import write_header

        return write_header(self.design)
