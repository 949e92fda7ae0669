// The test double stands in for the CUDA driver, cuBLAS and cuSOLVER, and computes
// on the CPU. A call that breaks a rule of the real libraries aborts the process.
// docs/cuda.md lists the rules, and the environment variables that inject faults.
#pragma once
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <vector>

#pragma GCC visibility push(default)
#include <cuda.h>

#include <cublas_v2.h>
#include <cusolverDn.h>
#pragma GCC visibility pop

[[noreturn]] void violation(const char *function, const char *rule);
#define REQUIRE(rule) ((rule) ? void() : violation(__PRETTY_FUNCTION__, #rule))

// The number in an environment variable.
long setting(const char *name, long otherwise);
// Whether $CUDA_DOUBLE_FAIL names this fault. It applies to the devices up to $CUDA_DOUBLE_LAST_FAULTY.
bool injected(const char *fault);

// Counts a call, for $CUDA_DOUBLE_COUNTS. Every exported function starts with COUNT.
void countCall(const char *function);
#define COUNT countCall(__func__)

// Queues work on a stream. It must hold copies of whatever the real call reads from the host at once.
using Work = std::function<void()>;
void defer(CUstream stream, Work work);
// Runs a stream's work, and all that it waits for.
void finish(CUstream stream);

// Leaves the host address of the last upload in freed chunks of C's heap, as any library may.
void litterHeap();

constexpr int mostDevices = 8;
size_t deviceMemory();
size_t bytesTaken(int device);
// The GPU's compute capability, with 75 for 7.5, and cuSOLVER's version, with 11703 for 11.7.3.
inline long capability() { return setting("CUDA_DOUBLE_CAPABILITY", 90); }
inline long solverVersion() { return setting("CUDA_DOUBLE_SOLVER", 12000); }
// The most shared memory for a block, as on an H100, a T4 and a P100.
inline int mostSharedBytes() { return (capability() >= 90 ? 227 : capability() >= 70 ? 64 : 48) << 10; }
// Whether the libraries have code for the GPU: those of CUDA 13 have none below 7.5.
inline bool supported() { return solverVersion() < 12000 || capability() >= 75; }

// The device whose context is current on this thread. There must be one.
int currentDevice();

// Something that belongs to the context that made it, and must be destroyed before it.
struct Resource {
  const int device = currentDevice();
  Resource();
  Resource(const Resource &) = delete;
  ~Resource();
};

// A device address holds a tag, the number of an allocation, and an offset into it.
// The tag makes it a pointer that the host cannot use without a fault.
constexpr int offsetBits = 40, numberBits = 20;
constexpr uint64_t addressTag = 4;

struct Allocation {
  char *bytes;
  size_t size, reserved; // size is 0 until the allocation's stream has reached it
  int device;
};
extern Allocation allocations[1 << numberBits];

inline const Allocation &allocationAt(uint64_t address) {
  REQUIRE(address >> (offsetBits + numberBits) == addressTag);
  return allocations[address >> offsetBits & ((1 << numberBits) - 1)];
}

// Where count elements at a device address really are. They must be aligned and inside a live allocation.
template <class T> T *locate(uint64_t address, size_t count) {
  const Allocation &allocation = allocationAt(address);
  const size_t offset = address & ((uint64_t{1} << offsetBits) - 1);
  REQUIRE(offset % sizeof(T) == 0 && offset + count * sizeof(T) <= allocation.size);
  return reinterpret_cast<T *>(allocation.bytes + offset);
}

// As locate, for a library's argument, which must be on the current device.
template <class T> T *onDevice(const T *pointer, size_t count) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  REQUIRE(allocationAt(address).device == currentDevice());
  return locate<T>(address, count);
}

// A column-major matrix argument.
template <class T> T *matrix(const T *pointer, int64_t rows, int64_t cols, int64_t ld) {
  REQUIRE(rows > 0 && cols > 0 && ld >= rows);
  return onDevice(pointer, ld * (cols - 1) + rows);
}

template <class T> T &onHost(T *pointer) {
  REQUIRE(pointer && reinterpret_cast<uint64_t>(pointer) >> (offsetBits + numberBits) == 0);
  return *pointer;
}

// Makes memory NaN in either precision, as fresh or destroyed memory is.
template <class T> void spoil(T *data, size_t count) { std::memset(data, 0xFF, count * sizeof(T)); }

// A library's handle: for its own context, and for one thread at a time.
struct Handle : Resource {
  std::atomic<bool> busy{false};
  CUstream stream = nullptr;
};

class Using {
  Handle &handle;

public:
  explicit Using(Handle *used) : handle(onHost(used)) {
    REQUIRE(handle.device == currentDevice() && !handle.busy.exchange(true));
  }
  ~Using() { handle.busy = false; }
};

// The most members that a batched call may have: a grid's second and third dimensions end here.
constexpr int mostMembers = 65535;

// Calls the float or the double form of a routine, according to T.
#define TYPED(prefix, routine, ...)                                                                                    \
  [&](auto... arguments) {                                                                                             \
    if constexpr (std::is_same_v<T, float>)                                                                            \
      return prefix##s##routine(arguments...);                                                                         \
    else                                                                                                               \
      return prefix##d##routine(arguments...);                                                                         \
  }(__VA_ARGS__)
#define LAPACK(routine, ...) TYPED(LAPACKE_, routine, LAPACK_COL_MAJOR, __VA_ARGS__)
