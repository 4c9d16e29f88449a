/* A libnvidia-ml.so.1 that reports the ledger kept by device.c. README.md lists its modes. */
#include <stdio.h>
#include <string.h>

#include "ledger.h"

enum {
  SUCCESS,
  UNINITIALIZED,
  INVALID_ARGUMENT,
  NOT_SUPPORTED,
  NO_PERMISSION,
  INSUFFICIENT_SIZE = 7,
  DRIVER_NOT_LOADED = 9,
  VERSION_MISMATCH = 18
};

enum { HOST_PID_OFFSET = 10000000 };

typedef struct {
  unsigned long long total, free, used;
} Memory;

typedef struct {
  unsigned version;
  unsigned long long total, reserved, free, used;
} MemoryV2;

typedef struct {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance, compute_instance;
} Process;

typedef struct {
  char legacy_id[16];
  unsigned domain, bus, device, id, subsystem;
  char bus_id[32];
} PciInfo;

static int users;
/* A handle is the address of a card's element. */
static int cards[MAX_GPUS];

static int card_of(void *handle) { return (int *)handle - cards; }

static int in_mode(const char *mode) {
  const char *chosen = getenv("STANDIN_NVML_MODE");
  return chosen && !strcmp(chosen, mode);
}

int nvmlInitWithFlags(unsigned flags) {
  if (in_mode("nodriver")) return DRIVER_NOT_LOADED;
  if (in_mode("mismatch")) return VERSION_MISMATCH;
  users++;
  return SUCCESS;
}

int nvmlInit_v2(void) { return nvmlInitWithFlags(0); }

int nvmlShutdown(void) {
  if (!users) return UNINITIALIZED;
  users--;
  return SUCCESS;
}

const char *nvmlErrorString(int code) { return "stand-in NVML error"; }

int nvmlSystemGetDriverVersion(char *out, unsigned room) {
  snprintf(out, room, "%d.65.06", (int)env_int("STANDIN_DRIVER", 580));
  return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion(int *version) {
  *version = 13000;
  return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion_v2(int *version) { return nvmlSystemGetCudaDriverVersion(version); }

int nvmlDeviceGetCount_v2(unsigned *count) {
  if (!users) return UNINITIALIZED;
  *count = card_count();
  return SUCCESS;
}

/* The order is the reverse of TensorFlow's, so that matching by index fails. */
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) {
  if (!users) return UNINITIALIZED;
  if (index >= (unsigned)card_count()) return INVALID_ARGUMENT;
  *handle = &cards[card_count() - 1 - index];
  return SUCCESS;
}

int nvmlDeviceGetName(void *handle, char *out, unsigned room) {
  snprintf(out, room, STANDIN_NAME);
  return SUCCESS;
}

int nvmlDeviceGetUUID(void *handle, char *out, unsigned room) {
  snprintf(out, room, "GPU-5ec2e700-1111-2222-3333-%012d", card_of(handle));
  return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(void *handle, int *major, int *minor) {
  *major = env_int("STANDIN_CC", 90) / 10;
  *minor = env_int("STANDIN_CC", 90) % 10;
  return SUCCESS;
}

int nvmlDeviceGetMigMode(void *handle, unsigned *current, unsigned *pending) {
  *current = *pending = in_mode("mig");
  return SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(void *handle, PciInfo *pci) {
  *pci = (PciInfo){.bus = card_of(handle) + 1};
  snprintf(pci->legacy_id, sizeof pci->legacy_id, "0000:%02X:00.0", pci->bus & 0xff);
  snprintf(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", pci->bus & 0xff);
  return SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(void *handle, MemoryV2 *memory) {
  if (in_mode("unified")) return NOT_SUPPORTED;
  if (in_mode("mig")) return NO_PERMISSION;
  memory->reserved = 0;
  memory->total = card_bytes();
  memory->used = tenants_of(card_of(handle)).total_bytes;
  memory->free = memory->total - memory->used;
  return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(void *handle, Memory *memory) {
  MemoryV2 full;
  int status = nvmlDeviceGetMemoryInfo_v2(handle, &full);
  if (status == SUCCESS) *memory = (Memory){full.total, full.free, full.used};
  return status;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *handle, unsigned *count, Process *out) {
  if (in_mode("mig")) return NO_PERMISSION;
  struct tenants tenants = tenants_of(card_of(handle));
  unsigned room = *count;
  *count = tenants.count;
  if (tenants.count > room) return INSUFFICIENT_SIZE;
  for (unsigned i = 0; i < tenants.count; i++) {
    out[i] = (Process){
        .pid = tenants.pids[i] + (in_mode("container") ? HOST_PID_OFFSET : 0),
        .bytes = in_mode("wsl") ? -1ULL : (unsigned long long)tenants.bytes[i],
        .gpu_instance = -1U,
        .compute_instance = -1U,
    };
  }
  return SUCCESS;
}
