// Devices, contexts, memory and streams.
#include "double.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

void violation(const char *function, const char *rule) {
  std::fprintf(stderr, "CUDA test double: %s\n  requires %s\n", function, rule);
  std::abort();
}

long setting(const char *name, long otherwise) {
  const char *text = std::getenv(name);
  return text && *text ? std::atol(text) : otherwise;
}

struct CUctx_st {
  int retained = 0;
  size_t bytes = 0;
  std::atomic<int> resources{0};
};
struct CUstream_st : Resource {};

Allocation allocations[1 << numberBits];

namespace {
constexpr int mostDevices = 8;
CUctx_st contexts[mostDevices];
thread_local std::vector<CUcontext> stack;
std::atomic<bool> started{false};
std::mutex mutex; // guards the allocations and the contexts' counts

int deviceCount() { return std::min<long>(setting("CUDA_DOUBLE_DEVICES", 1), mostDevices); }
size_t deviceMemory() { return setting("CUDA_DOUBLE_MEMORY", 4L << 30); }
void requireDevice(CUdevice device) { REQUIRE(started && device >= 0 && device < deviceCount()); }

// With CUDA_DOUBLE_FAIL_ALLOCATION=n, the n-th allocation since it was set fails, and all after it.
bool allocationFails() {
  static long armed, count;
  const long n = setting("CUDA_DOUBLE_FAIL_ALLOCATION", 0);
  if (n != armed) armed = n, count = 0;
  return n > 0 && ++count >= n;
}
} // namespace

bool injected(const char *fault) {
  const char *faults = std::getenv("CUDA_DOUBLE_FAIL");
  return faults && ("," + std::string(faults) + ",").find("," + std::string(fault) + ",") != std::string::npos &&
         currentDevice() <= setting("CUDA_DOUBLE_LAST_FAULTY", mostDevices);
}

int currentDevice() {
  REQUIRE(!stack.empty());
  return stack.back() - contexts;
}

Resource::Resource() { contexts[device].resources++; }

Resource::~Resource() {
  REQUIRE(device == currentDevice());
  contexts[device].resources--;
}

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0);
  started = deviceCount() > 0;
  return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
  *version = setting("CUDA_DOUBLE_DRIVER", 13000);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  REQUIRE(started);
  *count = deviceCount();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  requireDevice(*device = ordinal);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  requireDevice(device);
  std::snprintf(name, size, "CUDA test double");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  requireDevice(device);
  *bytes = deviceMemory();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  requireDevice(device);
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  requireDevice(device);
  std::lock_guard lock(mutex);
  (*context = &contexts[device])->retained++;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  std::lock_guard lock(mutex);
  CUctx_st &context = contexts[device];
  REQUIRE(context.retained > 0);
  if (--context.retained == 0) {
    REQUIRE(context.resources == 0);
    REQUIRE(context.bytes == 0 || !setting("CUDA_DOUBLE_CHECK_LEAKS", 0));
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  std::lock_guard lock(mutex);
  REQUIRE(context && context->retained > 0);
  stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  *context = &contexts[currentDevice()];
  stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  currentDevice();
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  REQUIRE(flags == CU_STREAM_DEFAULT); // the backend counts on the default stream to order its work
  if (injected("cuStreamCreate")) return CUDA_ERROR_OUT_OF_MEMORY;
  *stream = new CUstream_st;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  const int device = currentDevice();
  REQUIRE(!stream || stream->device == device);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  delete &onHost(stream);
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  std::lock_guard lock(mutex);
  *total = deviceMemory();
  *free = *total - std::min(*total, contexts[currentDevice()].bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  REQUIRE(size > 0);
  std::lock_guard lock(mutex);
  CUctx_st &context = contexts[currentDevice()];
  if (allocationFails() || context.bytes + size > deviceMemory()) return CUDA_ERROR_OUT_OF_MEMORY;
  char *bytes = static_cast<char *>(std::malloc(size));
  if (!bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  spoil(bytes, size);
  static uint64_t number; // goes round, so that a stale address stays invalid for long
  do number = (number + 1) % (1 << numberBits);
  while (allocations[number].bytes);
  allocations[number] = {bytes, size, currentDevice()};
  context.bytes += size;
  *address = (addressTag << numberBits | number) << offsetBits;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  std::lock_guard lock(mutex);
  const Allocation &allocation = allocationAt(address);
  REQUIRE(onDevice(reinterpret_cast<char *>(address), 1) == allocation.bytes);
  contexts[allocation.device].bytes -= allocation.size;
  std::free(allocation.bytes);
  allocations[&allocation - allocations] = {};
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
  std::memcpy(onDevice(reinterpret_cast<char *>(to), size), &onHost(static_cast<const char *>(from)), size);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
  std::memcpy(&onHost(static_cast<char *>(to)), onDevice(reinterpret_cast<char *>(from), size), size);
  return CUDA_SUCCESS;
}
