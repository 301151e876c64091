import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from balancing import MOTORS, Compiled, compiles, header_balances, with_motor
from sketches import built

from robot_dynamics.balancer import Design, Firmware
from robot_dynamics.orientation import zyx_to_rotmat

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="gcc and g++ are not installed")
MAIN = """
int main() {
  const int16_t leaning[7] = {-1628, 0, 8029, 0, 131, -262, 65};  // by 0.2 rad, with a biased gyro
  for (int i = 0; i < 7; i++) Wire.words[i] = leaning[i];
  Wire.plugged_in_at = 1500000;  // late, so that it is asleep
  setup();
  Serial.typed = "+g";
  for (int i = 0; i < 200; i++) loop();
  printf("%f %f %f ", memory.pitch, memory.pitch_rate, inputs.trim);
  printf("%d ", (int)(duties[25] - duties[26] + step_rates[0] * levels[26]));
  Wire.mpu[0x6B] = 0x40;  // it lost its power for a moment
  for (int i = 0; i < 200; i++) loop();
  printf("%d ", (int)(duties[25] - duties[26] + step_rates[0]));
#ifdef BALANCE_MOTOR_STEPPER
  drive(0, 1e6f);
#endif
  printf("%d", (int)step_rates[0]);
}
"""


@pytest.mark.parametrize(("motor", "inertia"), list(zip(MOTORS, (1.5, 0.5, 1.5, 0.5), strict=True)))
def test_the_header_balances_mujoco_as_python_would(tmp_path, motor, inertia):
    header_balances(tmp_path, motor, [inertia], seconds=5)


@pytest.mark.parametrize(
    "command", ["g++ -std=c++11 -x c++ -c", "avr-gcc -std=c99 -mmcu=atmega328p -c"]
)
def test_it_compiles_whatever_the_robot_is_called(tmp_path, design, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    robot = replace(design.robot, name='*/ "é\n#error ??/ $x')
    compiles(Design(robot), tmp_path, *command.split())


def bench(compiled, mounting=(0, 0, 0), gyro=(1, 1, 1), gravity=9.81, encoders=((1, 0), (0, 1))):
    """Do as the check says, with a robot that may be wired wrongly. Return its last words."""
    compiled.reset()
    pitch, travel, imu_R_base = 0.0, np.zeros(2), zyx_to_rotmat(mounting).T
    for _ in range(4000):
        text = compiled.library.text().decode()
        spin = np.array([0, 0.5 * ("Tilt" in text), 0.8 * ("turn it" in text)])
        pitch += spin[1] * 0.005
        force = gravity * np.array([-np.sin(pitch), 0, np.cos(pitch)])
        sensed = gyro * (imu_R_base @ spin), imu_R_base @ force, np.dot(encoders, travel)
        motors = compiled.call("check", *sensed)[1]
        travel = motors * 30 * 0.005
    return text, motors


def test_the_bench_check_names_each_fault(tmp_path, design):
    compiled = Compiled(design, tmp_path)
    text, motors = bench(compiled)
    assert text.startswith("Passed") and (motors > 0).all()  # it is left leaning forward
    for words, fault in [
        ("m/s^2", {"gravity": 1}),
        ("imu.rpy", {"mounting": (np.pi, 0, 0)}),
        ("imu.rpy", {"mounting": (np.pi / 2, 0, 0)}),
        ("imu.rpy", {"mounting": (0, 0, np.pi)}),
        ("wrong sign", {"gyro": (1, -1, 1)}),
        ("wrong sign", {"gyro": (1, 1, -1)}),
        ("unit", {"gyro": (57.3,) * 3}),
        ("reverse", {"encoders": ((1, 0), (0, -1))}),
        ("swapped", {"encoders": ((0, 1), (1, 0))}),
    ]:
        text, motors = bench(compiled, **fault)
        assert words in text and not motors.any(), fault


def test_a_turned_imu_is_folded_in(tmp_path):
    design = Design(with_motor(tmp_path, "", "[imu]\nrpy = [1.5708, 0, -1.5708]"))
    compiled = Compiled(design, tmp_path)
    assert "x points right\n    y points up\n    z points backward" in compiled.to_c()
    assert bench(compiled, mounting=(-1.5708, 0, 1.5708))[0].startswith("Passed")
    force = design.robot.imu.rotation.T @ (-1, 0, 9.76)
    assert (compiled.step((0, 0, 0), force) > 0).all()
    assert not compiled.call("step", (np.nan, 0, 0), force)[1].any()


@pytest.mark.parametrize("motor", ["dc", "dc without encoders", "stepper"])
def test_the_sketch_calibrates_and_drives_under_a_lean(tmp_path, motor):
    headers = {"balance.h": Firmware(Design(with_motor(tmp_path, motor))).to_c()}
    printed = subprocess.check_output(built("esp32_mpu6050", headers, MAIN, tmp_path))
    *estimates, forward, without_imu, fastest = map(float, printed.split())
    assert estimates == pytest.approx([0.2, 0, 0.005], abs=0.004)
    assert forward > 0 and without_imu == 0 and fastest == 25000 * (motor == "stepper")
