// A dog on hobby servos: an ESP32, a PCA9685 and an MPU6050, for the Arduino core 3. It needs no
// other library. It has run in simulation only.
//
//   robodyn export pup/policy.npz --to examples/esp32_servo_dog/policy.h
//
// Joint n is on the PCA9685's channel n. Upload, and keep the robot still until it says "Ready".
// Then, at 115200 baud, calibrate once with the feet in the air:
//   n  the next joint, alone, at its standing angle     +, -  move its centre until it is there
//   t  turn it by 0.3 rad the positive way, or back     r  reverse it, if that went the wrong way
//   k  keep all centres and directions in flash
// And on the floor:
//   g  get up slowly, and follow the policy             x  all servos off
//   w, s  faster, slower     a, d  turn left, right     q, e  sideways     space  stand still

#include <Arduino.h>
#include <Preferences.h>
#include <Wire.h>

#include "mpu6050.h"
#include "policy.h"

#if !defined(POLICY_NEEDS_NO_JOINTS) || POLICY_JOINTS > 16
#error "This is for up to 16 servos with no feedback. Train on a robot TOML that has a [servo]."
#endif

const float MICROSECONDS_PER_RADIAN = 2000 / 3.14159f;  // for 180 degrees; for 270, 2000 / 4.712f
const float SHORTEST_PULSE = 500, LONGEST_PULSE = 2500;  // microseconds
const float OSCILLATOR = 25e6f;  // Hz, of the PCA9685. Boards differ by some percent: measure yours
// Lying down, each angle is this multiple of the standing one. Use 1 unless 0 is a straight leg.
const float FOLDED = 1.6f;
const float WAKING = 0.2f, RISING = 2.0f;  // s between servos, which spares the supply; s to rise
const float MAX_TILT = 0.7f;               // rad, past which the servos are switched off
const float TICK = 0.005f;                 // s between readings of the IMU
const float LEVELLING = 0.7f;              // 1/s, at which the accelerometer corrects the tilt

const uint8_t PCA = 0x40;
const int PRESCALE = (int)(OSCILLATOR * POLICY_PERIOD / 4096 + 0.5f);

struct Calibration {
  float centres[POLICY_JOINTS];  // microseconds, at the standing angle
  float directions[POLICY_JOINTS];
} calibration;

enum Mode { OFF, CALIBRATING, GETTING_UP, WALKING } mode = OFF;
Mpu6050 imu;
Preferences flash;
policy_memory memory;
policy_inputs inputs;
int chosen = -1;
bool is_turned;
uint32_t due, ticks;

bool send_pulse(int channel, float microseconds) {
  const int count = (int)(microseconds * 1e-6f * OSCILLATOR / PRESCALE + 0.5f);
  Wire.beginTransmission(PCA);
  Wire.write((uint8_t)(0x06 + 4 * channel));
  Wire.write((uint8_t)0);  // the pulse starts with the frame
  Wire.write((uint8_t)0);
  Wire.write((uint8_t)(count & 255));
  Wire.write((uint8_t)(count ? count >> 8 : 0x10));  // 0x10 is no pulse at all
  return Wire.endTransmission() == 0;
}

void switch_off(const char *why) {
  mode = OFF;
  for (int i = 0; i < 3; i++) inputs.command[i] = 0;
  for (int joint = 0; joint < POLICY_JOINTS; joint++) send_pulse(joint, 0);
  Serial.println(why);
}

void move(int joint, float angle) {
  const float travel = (angle - policy_standing[joint]) * MICROSECONDS_PER_RADIAN;
  const float pulse = calibration.centres[joint] + calibration.directions[joint] * travel;
  if (mode != OFF && !send_pulse(joint, fminf(fmaxf(pulse, SHORTEST_PULSE), LONGEST_PULSE)))
    switch_off("No PCA9685. Check its wires.");
}

bool start_pca9685() {
  bool has_answered = set_register(PCA, 0x00, 0x10);  // asleep, so that its rate can be set
  has_answered &= set_register(PCA, 0xFE, (uint8_t)(PRESCALE - 1));
  has_answered &= set_register(PCA, 0x00, 0x20);  // awake, and stepping through its registers
  delay(1);
  return has_answered;
}

// Mahony's filter: turn by the gyro, and lean towards the accelerometer at a rate, 1/s.
// Returns the cosine of the tilt.
float follow_imu(float rate) {
  float *q = inputs.orientation;
  const float *a = imu.accelerometer;
  const float up[3] = {2 * (q[1] * q[3] - q[0] * q[2]), 2 * (q[2] * q[3] + q[0] * q[1]),
                       1 - 2 * (q[1] * q[1] + q[2] * q[2])};
  float turn[3];
  for (int i = 0; i < 3; i++) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    inputs.gyro[i] = imu.gyro[i];
    turn[i] = (imu.gyro[i] + rate * (a[j] * up[k] - a[k] * up[j]) / 9.81f) * TICK / 2;
  }
  const float next[4] = {q[0] - q[1] * turn[0] - q[2] * turn[1] - q[3] * turn[2],
                         q[1] + q[0] * turn[0] + q[2] * turn[2] - q[3] * turn[1],
                         q[2] + q[0] * turn[1] + q[3] * turn[0] - q[1] * turn[2],
                         q[3] + q[0] * turn[2] + q[1] * turn[1] - q[2] * turn[0]};
  float size = 0, uprightness = 0;
  for (int i = 0; i < 4; i++) size += next[i] * next[i];
  for (int i = 0; i < 4; i++) q[i] = next[i] / sqrtf(size);
  for (int i = 0; i < 3; i++) uprightness += up[i] * policy_up[i];
  return uprightness;
}

void get_up(float seconds) {
  const float share = fminf(fmaxf((seconds - WAKING * POLICY_JOINTS) / RISING, 0), 1);
  const float factor = FOLDED + (1 - FOLDED) * share * share * (3 - 2 * share);
  for (int joint = 0; joint < POLICY_JOINTS && joint * WAKING <= seconds; joint++)
    move(joint, factor * policy_standing[joint]);
  if (share < 1 || mode == OFF) return;
  policy_reset(&memory);
  mode = WALKING;
  Serial.println("Up.");
}

void walk() {
  policy_targets targets;
  if (policy_step(&memory, &inputs, &targets)) return switch_off("The policy has stopped.");
  for (int joint = 0; joint < POLICY_JOINTS; joint++) move(joint, targets.position[joint]);
}

void adjust(int key) {
  if (key == 'n') {
    switch_off(policy_joint_names[chosen = (chosen + 1) % POLICY_JOINTS]);
    mode = start_pca9685() ? CALIBRATING : OFF;
    is_turned = false;
  }
  if (mode != CALIBRATING) return;
  if (key == '+' || key == '-') calibration.centres[chosen] += key == '+' ? 10 : -10;
  if (key == 'r') calibration.directions[chosen] *= -1;
  if (key == 't') is_turned = !is_turned;
  if (key == 'k') {
    const bool is_kept = flash.putBytes("servos", &calibration, sizeof calibration) > 0;
    Serial.println(is_kept ? "Kept." : "The flash could not be written.");
  }
  move(chosen, policy_standing[chosen] + 0.3f * is_turned);
}

void obey(int key) {
  switch (key) {
    case 'g':
      if (mode == GETTING_UP || mode == WALKING) break;
      if (!flash.isKey("servos")) return switch_off("Calibrate first: n, and in the end k.");
      switch_off(start_pca9685() ? "Getting up." : "No PCA9685. Check its wires.");
      mode = GETTING_UP, ticks = 0;
      break;
    case 'x': switch_off("Off."); break;
    case 'w': inputs.command[0] += 0.1f; break;
    case 's': inputs.command[0] -= 0.1f; break;
    case 'q': inputs.command[1] += 0.1f; break;
    case 'e': inputs.command[1] -= 0.1f; break;
    case 'a': inputs.command[2] += 0.2f; break;
    case 'd': inputs.command[2] -= 0.2f; break;
    case ' ': inputs.command[0] = inputs.command[1] = inputs.command[2] = 0; break;
    default: if (mode == OFF || mode == CALIBRATING) adjust(key);
  }
}

void start_imu() {
  imu.calibrate();
  inputs.orientation[0] = inputs.orientation[1] = 0.7071f;  // on its side, so that any way is near
  inputs.orientation[2] = inputs.orientation[3] = 0;
  for (int i = 0; i < 200 && imu.read(); i++, delay(2)) follow_imu(100.0f / (1 + i / 10));
  Serial.println("Ready.");
  due = micros();
}

void setup() {
  Serial.begin(115200);
  Wire.begin();
  Wire.setClock(400000);
  flash.begin("robodyn");
  if (flash.getBytes("servos", &calibration, sizeof calibration) != sizeof calibration) {
    flash.remove("servos");
    for (int i = 0; i < POLICY_JOINTS; i++)
      calibration.centres[i] = 1500, calibration.directions[i] = 1;
  }
  switch_off(start_pca9685() ? "The servos are off." : "No PCA9685. Check its wires.");
  start_imu();
}

void loop() {
  if (Serial.available()) obey(Serial.read());
  const int32_t tick = (int32_t)(TICK * 1e6f + 0.5f), late = (int32_t)(micros() - due);
  if (late < 0) return;
  due += late < 4 * tick ? tick : late + tick;  // by the clock, so that the rate is exact

  if (!imu.read()) {
    switch_off("The MPU6050 was lost.");
    return start_imu();
  }
  const bool is_driven = mode == GETTING_UP || mode == WALKING;
  if (follow_imu(LEVELLING) < cosf(MAX_TILT) && is_driven) switch_off("It tilted too far.");
  if (ticks++ % (int)(POLICY_PERIOD / TICK + 0.5f)) return;
  if (mode == WALKING) walk();
  if (mode == GETTING_UP) get_up(ticks * TICK);
}
