// An MPU6050 on I2C. Arduino builds each folder by itself, so each sketch has a copy of this file.
#pragma once
#include <Arduino.h>
#include <Wire.h>

inline bool set_register(uint8_t device, uint8_t address, uint8_t value) {
  Wire.beginTransmission(device);
  Wire.write(address);
  Wire.write(value);
  return Wire.endTransmission() == 0;
}

class Mpu6050 {
 public:
  float gyro[3], accelerometer[3];  // rad/s, less the bias; m/s^2

  // Returns false if it does not answer, or is asleep, as it is after any loss of power.
  bool read() {
    Wire.beginTransmission(ADDRESS);
    Wire.write((uint8_t)0x3B);
    if (Wire.endTransmission(false) != 0) return false;
    if (Wire.requestFrom(ADDRESS, (uint8_t)14) != 14) return false;
    int16_t words[7];  // three of acceleration, the temperature, three of the gyro
    for (int16_t &word : words) {
      const int high = Wire.read();
      word = (int16_t)(high << 8 | Wire.read());
    }
    for (int i = 0; i < 3; i++) {
      accelerometer[i] = words[i] * (9.80665f / 8192.0f);
      gyro[i] = words[4 + i] * (0.0174533f / 65.5f) - bias[i];
    }
    return words[0] || words[1] || words[2];
  }

  // Wakes it, and waits for a second in which it reads gravity and its gyro hardly varies.
  void calibrate() {
    Serial.println("Calibrating the gyro. Keep the robot still.");
    while (const char *problem = try_calibrating()) Serial.println(problem);
  }

 private:
  static const uint8_t ADDRESS = 0x68;
  float bias[3] = {0, 0, 0};

  const char *try_calibrating() {
    bool has_read = set_register(ADDRESS, 0x6B, 0x01);  // awake, on the gyro's clock
    has_read &= set_register(ADDRESS, 0x1A, 0x02);      // a low-pass filter: 94 Hz, 3 ms late
    has_read &= set_register(ADDRESS, 0x1B, 0x08);      // 500 degrees a second
    has_read &= set_register(ADDRESS, 0x1C, 0x08);      // 4 g
    delay(100);
    float means[3] = {0, 0, 0}, variance = 0, gravity = 0;
    for (int sample = 0; sample < 500; sample++, delay(2)) {
      has_read &= read();
      for (int i = 0; i < 3; i++) {
        means[i] += gyro[i] / 500;
        variance += gyro[i] * gyro[i] / 500;
        gravity += accelerometer[i] * accelerometer[i] / 500;
      }
    }
    for (int i = 0; i < 3; i++) variance -= means[i] * means[i];
    if (!has_read) return "No MPU6050, or it is asleep. Check its wires.";
    if (fabsf(sqrtf(gravity) - 9.81f) > 2) return "The MPU6050 does not read gravity. Again.";
    if (variance > 0.02f * 0.02f) return "It moved. Again.";
    for (int i = 0; i < 3; i++) bias[i] += means[i];
    return nullptr;
  }
};
