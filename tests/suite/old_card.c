// A stand-in for the driver of an sm_75 card with 256 KiB of memory. It runs no kernel.

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#ifndef TIME_LIMIT
#define TIME_LIMIT 0
#endif
// The status of an allocation.
#ifndef ALLOCATION
#define ALLOCATION 0
#endif

enum { KERNEL_EXEC_TIMEOUT = 17, MAJOR = 75, MINOR = 76, MEMORY_POOLS = 115 };

int cuDeviceGetAttribute(int* value, int which) {
  switch (which) {
    case KERNEL_EXEC_TIMEOUT: *value = TIME_LIMIT; break;
    case MAJOR: *value = 7; break;
    case MINOR: *value = 5; break;
    case MEMORY_POOLS: *value = 0; break;
    default: *value = 1024;
  }
  return 0;
}

int cuDeviceGetName(char* name) { strcpy(name, "old card"); return 0; }
int cuMemAlloc_v2(long* address) { *address = 256; return ALLOCATION; }

#define GIVES(name, type, value) int name(type* out) { *out = value; return 0; }
GIVES(cuDriverGetVersion, int, 12090)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceTotalMem_v2, long, 256 << 10)
GIVES(cuDevicePrimaryCtxRetain, long, 1)
GIVES(cuCtxGetCurrent, long, 1)
GIVES(cuStreamCreate, long, 1)
GIVES(cuModuleLoadData, long, 1)
GIVES(cuModuleGetFunction, long, 1)
GIVES(cuFuncGetAttribute, int, 0)

#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuInit)
SUCCEEDS(cuDeviceGetPCIBusId)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuMemFree_v2)

int cuGetErrorString() { return 1; }
