import numpy as np
import pytest
from copies import Copy

from robot_dynamics import load_robot
from robot_dynamics.learning import VelocityTask


@pytest.mark.parametrize("length", [0.25, 0.5, 2])
def test_the_gait_and_the_commands_keep_their_froude_numbers(data, tmp_path, length):
    """At a scale of lengths s, a similar gait has times and speeds of √s, whatever the mass."""
    path = data / "robots/solo12_urdf/solo12.urdf"
    copy = Copy(path).scaled(length**3).save(tmp_path / "copy.urdf")
    own, scaled = (VelocityTask(load_robot(file)).settings for file in (path, copy))

    # The tolerances are those of rounding, to 0.01 s, 1 mm and 0.01 m/s.
    assert scaled.gait_period == pytest.approx(own.gait_period * length**0.5, abs=0.013)
    assert scaled.swing_height == pytest.approx(own.swing_height * length, abs=0.0015)
    speed = min(own.commands[0] * length**0.5, 1)  # large robots are asked for 1 m/s
    assert own.commands[0] < 1
    np.testing.assert_allclose(scaled.commands, (speed, speed / 2, 1), atol=0.01)
