// As much of the ESP32's Arduino core as the example sketch uses, round a still, leaning robot.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#define IRAM_ATTR
enum { INPUT, OUTPUT, CHANGE };
struct hw_timer_t;
inline uint32_t clock_us, duties[40];
inline int levels[40];
inline uint32_t micros() { return clock_us += 100; }
inline void delay(uint32_t ms) { clock_us += 1000 * ms; }
inline void pinMode(int, int) {}
inline int digitalRead(int pin) { return levels[pin]; }
inline void digitalWrite(int pin, int level) { levels[pin] = level; }
inline void attachInterrupt(int, void (*)(), int) {}
inline void ledcAttach(int, uint32_t, int) {}
inline void ledcWrite(int pin, uint32_t duty) { duties[pin] = duty; }
inline uint32_t analogReadMilliVolts(int) { return 2000; }
inline hw_timer_t *timerBegin(uint32_t) { return nullptr; }
inline void timerAttachInterrupt(hw_timer_t *, void (*)()) {}
inline void timerAlarm(hw_timer_t *, uint64_t, bool, uint64_t) {}

inline struct {
  const char *typed = "";
  void begin(int) {}
  int available() { return *typed; }
  int read() { return *typed++; }
  void println(const char *) {}
  void printf(const char *, double) {}
} Serial;

inline struct {
  int16_t words[7] = {-1628, 0, 8029, 0, 131, -262, 65};  // 0.2 rad forward, and a biased gyro
  int next = 0;
  void begin() {}
  void setClock(int) {}
  void beginTransmission(uint8_t) {}
  void write(uint8_t) {}
  int endTransmission(bool = true) { return 0; }
  int requestFrom(uint8_t, uint8_t count) { return next = 0, count; }
  int read() { return next++, (uint16_t)words[(next - 1) / 2] >> (next % 2 * 8) & 255; }
} Wire;
