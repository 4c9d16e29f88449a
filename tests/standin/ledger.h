/* The stand-in driver's books: one small file for each process, named by its pid, in $STANDIN_GPU_LEDGER. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_GPUS 8
#define MAX_TENANTS 64
#define STANDIN_NAME "Stand-in GPU (host memory)"

struct ledger {
  int64_t held[MAX_GPUS];
  int64_t has_context[MAX_GPUS];
};

struct tenants {
  unsigned count;
  unsigned pids[MAX_TENANTS];
  int64_t bytes[MAX_TENANTS];
  int64_t total_bytes;
};

static inline int64_t env_int(const char *name, int64_t fallback) {
  const char *text = getenv(name);
  return text && *text ? atoll(text) : fallback;
}

static inline int64_t card_bytes(void) { return env_int("STANDIN_GPU_MIB", 1024) << 20; }

static inline int card_count(void) {
  int count = env_int("STANDIN_GPU_COUNT", 1);
  return count > MAX_GPUS ? MAX_GPUS : count;
}

/* The live processes that have a context on a card. */
static inline struct tenants tenants_of(int card) {
  struct tenants found = {0};
  const char *path = getenv("STANDIN_GPU_LEDGER");
  DIR *folder = path ? opendir(path) : NULL;
  if (!folder) return found;
  for (struct dirent *entry; found.count < MAX_TENANTS && (entry = readdir(folder));) {
    int pid = atoi(entry->d_name);
    /* Signal 0 only tests that the process exists. */
    if (pid <= 0 || kill(pid, 0)) continue;
    int file = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC);
    if (file < 0) continue;
    struct ledger book;
    if (read(file, &book, sizeof book) == sizeof book && book.has_context[card]) {
      found.pids[found.count] = pid;
      found.bytes[found.count++] = book.held[card];
      found.total_bytes += book.held[card];
    }
    close(file);
  }
  closedir(folder);
  return found;
}
