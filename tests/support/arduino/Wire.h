// An I2C bus with the registers of an MPU6050 and of a PCA9685, as their datasheets give them.
#pragma once
#include <stdint.h>

inline struct Bus {
  int16_t words[7] = {0, 0, 8192, 0, 0, 0, 0};  // what the IMU senses, at 4 g and 500 degrees/s
  uint32_t plugged_in_at = 0;                   // microseconds, of the IMU
  uint8_t mpu[256] = {}, pca[256] = {}, device = 0, pointer = 0;
  int written = 0;

  Bus() { mpu[0x6B] = 0x40, pca[0] = 0x11, pca[0xFE] = 30; }  // both start asleep
  bool answers() { return device == 0x40 || (device == 0x68 && clock_us >= plugged_in_at); }
  void begin() {}
  void setClock(int) {}
  void beginTransmission(uint8_t address) { device = address, written = 0; }
  void write(uint8_t byte) {
    if (!written++) return void(pointer = byte);
    if (device == 0x68 && answers()) mpu[pointer++] = byte;
    if (device != 0x40) return;
    if (pointer != 0xFE || pca[0] & 0x10) pca[pointer] = byte;  // its rate is set only asleep
    pointer += (pca[0] & 0x20) != 0;
  }
  int endTransmission(bool = true) { return answers() ? 0 : 2; }
  int requestFrom(uint8_t address, uint8_t count) { return device = address, answers() * count; }
  int read() {
    const int at = pointer++ - 0x3B, range = mpu[at < 6 ? 0x1C : 0x1B] >> 3 & 3;
    const int16_t word = mpu[0x6B] & 0x40 ? 0 : (int16_t)(words[at / 2] * 2 / (1 << range));
    return (uint16_t)word >> (at % 2 ? 0 : 8) & 255;
  }
  // Microseconds, or 0 for none.
  double pulse(int channel) {
    const uint8_t *led = pca + 6 + 4 * channel;
    if (pca[0] & 0x10 || led[3] & 0x10) return 0;
    return ((led[2] | led[3] << 8) - (led[0] | led[1] << 8)) * (pca[0xFE] + 1) / 25.0;
  }
} Wire;
