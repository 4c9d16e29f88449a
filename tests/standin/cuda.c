/* A libcuda.so.1 with just enough for a CUDA build of TensorFlow to count and describe cards. */
#include <stdio.h>
#include <string.h>

#include "ledger.h"

enum { SUCCESS = 0, NO_DEVICE = 100, DRIVER_MISMATCH = 803 };

enum { WARP_SIZE = 10, MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

/* As in CUDA, the list ends at its first invalid entry. */
static int visible_count(void) {
  const char *list = getenv("CUDA_VISIBLE_DEVICES");
  if (!list) return card_count();
  int count = 0;
  for (char *end;; list = end + (*end == ','), count++) {
    long index = strtol(list, &end, 10);
    if (end == list || index < 0 || index >= card_count()) return count;
  }
}

int cuInit(unsigned flags) { return env_int("STANDIN_CUINIT", visible_count() ? SUCCESS : NO_DEVICE); }

int cuGetErrorName(int code, const char **name) {
  *name = "CUDA_ERROR_UNKNOWN";
  if (code == NO_DEVICE) *name = "CUDA_ERROR_NO_DEVICE";
  if (code == DRIVER_MISMATCH) *name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
  return SUCCESS;
}

int cuGetErrorString(int code, const char **text) {
  *text = "stand-in error";
  return SUCCESS;
}

int cuDriverGetVersion(int *version) {
  *version = 13000;
  return SUCCESS;
}

int cuDeviceGetCount(int *count) {
  *count = visible_count();
  return SUCCESS;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return SUCCESS;
}

int cuDeviceGetName(char *out, int room, int device) {
  snprintf(out, room, STANDIN_NAME);
  return SUCCESS;
}

int cuDeviceGetPCIBusId(char *out, int room, int device) {
  snprintf(out, room, "0000:%02x:00.0", device + 1);
  return SUCCESS;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
  *bytes = card_bytes();
  return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  switch (attribute) {
    case CAPABILITY_MAJOR:
      *value = env_int("STANDIN_CC", 90) / 10;
      break;
    case CAPABILITY_MINOR:
      *value = env_int("STANDIN_CC", 90) % 10;
      break;
    case MULTIPROCESSORS:
      *value = 132;
      break;
    case WARP_SIZE:
      *value = 32;
      break;
    default:
      *value = 1024;
  }
  return SUCCESS;
}
