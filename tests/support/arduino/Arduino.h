// As much of the ESP32's Arduino core as the example sketches use.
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
  const char *typed = "", *said = "";
  void begin(int) {}
  int available() { return *typed; }
  int read() { return *typed++; }
  void println(const char *text) { said = text; }
  void printf(const char *, double) {}
} Serial;
