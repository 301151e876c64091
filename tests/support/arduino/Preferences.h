// The ESP32's store in flash, with room for one key.
#pragma once
#include <string.h>

struct Preferences {
  char bytes[256];
  size_t size = 0;
  void begin(const char *) {}
  bool isKey(const char *) { return size; }
  void remove(const char *) { size = 0; }
  size_t putBytes(const char *, const void *from, size_t n) { return memcpy(bytes, from, n), size = n; }
  size_t getBytes(const char *, void *to, size_t n) { return size > n ? 0 : (memcpy(to, bytes, size), size); }
};
