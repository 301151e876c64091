// A balancer on an ESP32 with an MPU6050, for the Arduino core 3. It needs no other library.
//
//   robodyn balance my_robot.toml --export examples/esp32_mpu6050/balance.h
//
// Set the pins below, upload, and keep the robot still until it says "Ready". Then, at 115200 baud:
//   b  the bench check: run it first, with the wheels in the air
//   g  go: it balances once it is upright         x  stop
//   w, s, a, d  faster, slower, left, right       space  stand still
//   +, -  trim the balance point forward or back  c  calibrate the gyro again

#include <Arduino.h>
#include <Wire.h>

#include "balance.h"
#include "mpu6050.h"

#ifdef BALANCE_MOTOR_TORQUE
#error "Write drive() for your motor controller: it gets a torque in N m."
#endif

// Pairs are left, then right. A DC motor has a bridge with two inputs, such as a DRV8833, or a
// TB6612 with its PWM pin high. A stepper's driver has STEP on the first pin and DIR on the second.
const int MOTOR_PINS[2][2] = {{25, 26}, {27, 14}};
const int ENCODER_PINS[2][2] = {{34, 35}, {32, 33}};  // encoder_counts is 2 for each pulse of one
// Make these -1 where the bench check shows a wheel, or its encoder, going backward.
const int MOTOR_SIGNS[2] = {1, 1};
const int ENCODER_SIGNS[2] = {1, 1};
const int BATTERY_PIN = -1;          // -1 if the battery is not measured
const float BATTERY_DIVIDER = 5.7f;  // its volts for each volt at that pin

const int FULL_DUTY = 1024;
const uint32_t TICKS = 50000;  // a second, of the steppers' timer. A step takes two

enum Mode { STOPPED, BENCH, BALANCING } mode = STOPPED;
balance_memory memory;
balance_bench bench;
balance_inputs inputs;
Mpu6050 imu;
volatile int32_t counts[2];
volatile uint32_t step_rates[2];
int32_t counted[2];
uint32_t due;

void IRAM_ATTR count(int side) {
  const bool is_forward = digitalRead(ENCODER_PINS[side][0]) == digitalRead(ENCODER_PINS[side][1]);
  counts[side] = counts[side] + (is_forward ? 1 : -1);
}

void IRAM_ATTR count_left() { count(0); }
void IRAM_ATTR count_right() { count(1); }

void drive(int side, float signal) {
  const int *pins = MOTOR_PINS[side];
  signal *= MOTOR_SIGNS[side];
#ifdef BALANCE_MOTOR_STEPPER
  digitalWrite(pins[1], signal > 0);
  step_rates[side] = (uint32_t)fminf(fabsf(signal), TICKS / 2);
#else
  // One input stays high, so that the bridge brakes between pulses, as the model has it.
  const int off = FULL_DUTY - (int)(fabsf(signal) * FULL_DUTY);
  ledcWrite(pins[0], signal > 0 ? FULL_DUTY : off);
  ledcWrite(pins[1], signal > 0 ? off : FULL_DUTY);
#endif
}

#ifdef BALANCE_MOTOR_STEPPER
// A timer that was set to each new rate would lose the pulses of a slow one.
void IRAM_ATTR pulse() {
  static uint32_t phases[2];
  for (int side = 0; side < 2; side++) {
    phases[side] = (phases[side] + step_rates[side]) % TICKS;
    digitalWrite(MOTOR_PINS[side][0], phases[side] < TICKS / 2);
  }
}
#endif

void start_motors() {
#ifdef BALANCE_MOTOR_STEPPER
  for (int i = 0; i < 4; i++) pinMode(MOTOR_PINS[i / 2][i % 2], OUTPUT);
  hw_timer_t *timer = timerBegin(1000000);
  timerAttachInterrupt(timer, pulse);
  timerAlarm(timer, 1000000 / TICKS, true, 0);
#else
  for (int i = 0; i < 4; i++) ledcAttach(MOTOR_PINS[i / 2][i % 2], 20000, 10);
#endif
  if (!BALANCE_HAS_ENCODERS) return;
  for (int i = 0; i < 4; i++) pinMode(ENCODER_PINS[i / 2][i % 2], INPUT);
  attachInterrupt(ENCODER_PINS[0][0], count_left, CHANGE);
  attachInterrupt(ENCODER_PINS[1][0], count_right, CHANGE);
}

void stop() {
  mode = STOPPED;
  inputs.speed = inputs.turn = 0;
  for (int side = 0; side < 2; side++) drive(side, 0);
}

void calibrate() {
  stop();
  imu.calibrate();
  Serial.println("Ready.");
  due = micros();
}

void obey(int key) {
  switch (key) {
    case 'b': balance_bench_reset(&bench); mode = BENCH; break;
    case 'g': balance_reset(&memory); mode = BALANCING; break;
    case 'x': stop(); break;
    case 'c': calibrate(); break;
    case 'w': inputs.speed += 0.1f; break;
    case 's': inputs.speed -= 0.1f; break;
    case 'a': inputs.turn += 0.5f; break;
    case 'd': inputs.turn -= 0.5f; break;
    case ' ': inputs.speed = inputs.turn = 0; break;
    case '+': inputs.trim += 0.005f; break;
    case '-': inputs.trim -= 0.005f; break;
  }
  if (key == 'b') Serial.println(balance_bench_text(bench.result));
  if (key == '+' || key == '-') Serial.printf("Trim: %.3f rad\n", (double)inputs.trim);
}

void setup() {
  Serial.begin(115200);
  start_motors();
  Wire.begin();
  Wire.setClock(400000);
  calibrate();
}

void loop() {
  if (Serial.available()) obey(Serial.read());
  const int32_t period = (int32_t)(BALANCE_PERIOD * 1e6f + 0.5f), late = (int32_t)(micros() - due);
  if (late < 0) return;
  due += late < period ? period : late + period;  // by the clock, so that the rate is exact

#if BALANCE_HAS_ENCODERS
  for (int side = 0; side < 2; side++) {
    const int32_t now = counts[side];
    const int32_t turned = ENCODER_SIGNS[side] * (now - counted[side]);
    inputs.wheel_travel[side] = turned * BALANCE_RADIANS_PER_COUNT;
    counted[side] = now;
  }
#endif
  if (BATTERY_PIN >= 0) {
    const float volts = analogReadMilliVolts(BATTERY_PIN) * BATTERY_DIVIDER / 1000;
    inputs.battery += (inputs.battery > 0 ? 0.02f : 1.0f) * (volts - inputs.battery);
  }
  balance_outputs outputs = {{0, 0}};
  if (!imu.read()) return calibrate();
  for (int i = 0; i < 3; i++) {
    inputs.gyro[i] = imu.gyro[i];
    inputs.accelerometer[i] = imu.accelerometer[i];
  }
  if (mode == BALANCING) balance_step(&memory, &inputs, &outputs);
  if (mode == BENCH) {
    const balance_bench_result before = bench.result;
    if (balance_bench_step(&bench, &inputs, &outputs) != before)
      Serial.println(balance_bench_text(bench.result));
  }
  for (int side = 0; side < 2; side++) drive(side, outputs.motors[side]);
}
