"""A DC motor's dead band, lag, saturation and encoder, and what the firmware does about them."""

import casadi as ca
import numpy as np
import pytest
from balancing import with_motor

from robot_dynamics.balancer import Design, Firmware
from robot_dynamics.balancer.electronics import DRIVE_MEMORY, SENSOR_MEMORY, Electronics

BATTERY, DEAD_BAND, COUNTS = 11.1, 0.6, 1320  # the built-in's
TORQUE_PER_VOLT = 0.5 / (12 - DEAD_BAND)


def numbers(symbols):
    return ca.evalf(ca.SX(symbols)).full().ravel()


def blank():
    return {name: ca.SX.zeros(size) for name, size in (SENSOR_MEMORY | DRIVE_MEMORY).items()}


def duty_at_a_lean(design, **given):
    return Firmware(design).step((0, 0, 0), (-0.3, 0, 9.8), **given)


@pytest.mark.parametrize(
    ("duty", "volts"), [(0.05, 0), (0.5, BATTERY / 2 - DEAD_BAND), (3, BATTERY - DEAD_BAND)]
)
def test_the_driver_has_a_dead_band_and_saturates(design, duty, volts):
    found = Electronics(design).commands(ca.SX([duty, -duty]))
    np.testing.assert_allclose(numbers(found), (volts, -volts))


def test_the_encoders_count_in_whole_steps(design):
    count, qpos = 2 * np.pi / COUNTS, design.robot.standing_qpos
    qpos[7:] = 0.4 * count, 2.7 * count
    memory, still = blank() | {"has_sensed": 1}, ca.SX.zeros(8)
    readings, _ = Electronics(design).sense(memory, ca.SX(qpos), still, ca.SX.zeros(6), 0.005)
    np.testing.assert_allclose(numbers(readings["wheel_travel"]), (0, 3 * count))


def test_a_lagging_driver_rises_exponentially(tmp_path):
    electronics, memory = Electronics(Design(with_motor(tmp_path, "lag = 0.004"))), blank()
    impulse = 0
    for _ in range(8):
        torques, changes = electronics.drive(memory, ca.SX([6, 6]), ca.SX.zeros(8), 0.001)
        memory, impulse = memory | changes, impulse + 0.001 * numbers(torques)
    np.testing.assert_allclose(impulse, 6 * TORQUE_PER_VOLT * (0.008 - 0.004 * (1 - np.exp(-2))))


def test_the_firmware_adds_the_dead_band(tmp_path, design):
    without = duty_at_a_lean(Design(with_motor(tmp_path, "dead_band = 0")))
    assert (without > 0.01).all()
    np.testing.assert_allclose(BATTERY * (duty_at_a_lean(design) - without), DEAD_BAND, atol=0.05)


def test_a_flat_battery_gets_more_duty_for_the_same_volts(design):
    stated = duty_at_a_lean(design)
    assert (stated > 0.01).all()
    np.testing.assert_allclose(9 * duty_at_a_lean(design, battery=9), BATTERY * stated)
