// Devices and contexts.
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
  std::atomic<int> resources{0};
};

namespace {
CUctx_st contexts[mostDevices];
thread_local std::vector<CUcontext> stack;
std::atomic<bool> started{false};
std::mutex mutex; // guards the contexts' counts

int deviceCount() { return std::min<long>(setting("CUDA_DOUBLE_DEVICES", 1), mostDevices); }
void requireDevice(CUdevice device) { REQUIRE(started && device >= 0 && device < deviceCount()); }

bool listed(const char *fault) {
  const char *faults = std::getenv("CUDA_DOUBLE_FAIL");
  return faults && ("," + std::string(faults) + ",").find("," + std::string(fault) + ",") != std::string::npos;
}
} // namespace

bool injected(const char *fault) {
  return listed(fault) && currentDevice() <= setting("CUDA_DOUBLE_LAST_FAULTY", mostDevices);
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
  COUNT;
  REQUIRE(flags == 0);
  started = deviceCount() > 0;
  return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
  COUNT;
  *version = setting("CUDA_DOUBLE_DRIVER", 13000);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  COUNT;
  REQUIRE(started);
  *count = deviceCount();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  COUNT;
  requireDevice(*device = ordinal);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  COUNT;
  requireDevice(device);
  std::snprintf(name, size, "CUDA test double");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  COUNT;
  requireDevice(device);
  *bytes = deviceMemory();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  COUNT;
  requireDevice(device);
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; break;
  case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = !listed("memory-pools"); break;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = mostSharedBytes(); break;
  case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: *value = setting("CUDA_DOUBLE_FLOAT64_RATIO", 64); break;
  default: *value = 0;
  }
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  COUNT;
  requireDevice(device);
  std::lock_guard lock(mutex);
  (*context = &contexts[device])->retained++;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  COUNT;
  std::lock_guard lock(mutex);
  CUctx_st &context = contexts[device];
  REQUIRE(context.retained > 0);
  if (--context.retained == 0) {
    REQUIRE(context.resources == 0);
    REQUIRE(bytesTaken(device) == 0 || !setting("CUDA_DOUBLE_CHECK_LEAKS", 0));
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  COUNT;
  std::lock_guard lock(mutex);
  REQUIRE(context && context->retained > 0);
  stack.push_back(context);
  if (listed("litter")) litterHeap();
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  COUNT;
  *context = &contexts[currentDevice()];
  stack.pop_back();
  return CUDA_SUCCESS;
}
