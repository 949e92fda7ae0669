// Modules and launches: kernels.cu runs here as host C++, one thread after another.
#include "double.h"

#include <string>
#include <tuple>
#include <utility>

#include "threads.h"

namespace kernels {
struct Dimensions {
  unsigned x, y, z;
};
thread_local struct {
  Dimensions thread, block, blockSize, gridSize;
} place __attribute__((tls_model("initial-exec")));
#define threadIdx place.thread
#define blockIdx place.block
#define blockDim place.blockSize
#define gridDim place.gridSize
#undef __global__
#undef __device__
#undef __launch_bounds__
#undef __noinline__
#define __launch_bounds__(threads)
#define __noinline__
#define __global__
#define __device__

using std::isfinite, std::isnan;

template <class T> inline __attribute__((always_inline)) T &element(uint64_t base, int64_t index) { return *locate<T>(base + index * sizeof(T), 1); }

// Reduces the angle exactly, as the device's function does.
void sincospi(double x, double *sine, double *cosine) {
  const double quarters = std::nearbyint(2 * x), angle = M_PI * (x - quarters / 2);
  *sine = std::sin(angle), *cosine = std::cos(angle);
  for (int turn = int(quarters) & 3; turn > 0; turn--) *sine = std::exchange(*cosine, -*sine);
}

// A kernel that gives each member a block runs on blocks of one thread, or with $CUDA_DOUBLE_WHOLE_BLOCKS
// on all its threads, which is far slower.
thread_local bool wholeBlocks __attribute__((tls_model("initial-exec")));
thread_local std::vector<double> sharedMemory;
#define warpLanes (wholeBlocks ? 32 : 1)
#define __syncwarp() (wholeBlocks ? awaitWarp() : void())
#define __syncthreads() (wholeBlocks ? awaitBlock() : void())
#define __syncthreads_or anyInBlock
#define exchange exchangeInWarp
constexpr int fewestLanes = 1;
double broadcast(double value, int lane) { return wholeBlocks ? exchangeInWarp(value, threadIdx.x % 32 ^ lane) : value; }
int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
double rsqrt(double x) { return 1 / std::sqrt(x); }
double quickRsqrt(double x) { return std::isnormal(x) ? rsqrt(x) : NAN; }
double keptIf(bool keep, double x) { return keep ? x : 0; }
double *globalRoom(uint64_t base, int64_t first, int64_t count) { return locate<double>(base + 8 * first, count); }
double *sharedRoom(size_t first, size_t count) {
  REQUIRE(first + count <= sharedMemory.size());
  return &sharedMemory[first];
}

#include "kernels.cu"
#undef exchange

// Goes backwards, so that a kernel that counts on the obvious order fails.
template <class Visit> void eachPlace(Dimensions &at, Dimensions size, Visit visit) {
  for (at.z = size.z; at.z-- > 0;)
    for (at.y = size.y; at.y-- > 0;)
      for (at.x = size.x; at.x-- > 0;) visit();
}

template <class... Parameters, size_t... I>
void launch(void (*kernel)(Parameters...), const uint64_t *arguments, std::index_sequence<I...>) {
  static_assert(((sizeof(Parameters) == 8) && ...), "the bindings pass 8 bytes for each argument");
  std::tuple<Parameters...> values;
  (std::memcpy(&std::get<I>(values), arguments + I, 8), ...);
  const auto body = [&] { std::apply(kernel, values); };
  eachPlace(blockIdx, gridDim, [&] {
    std::fill(sharedMemory.begin(), sharedMemory.end(), NAN);
    if (wholeBlocks)
      runBlock(blockDim.x, body, [](unsigned thread) { threadIdx = {thread, 0, 0}; });
    else
      eachPlace(threadIdx, blockDim, body);
  });
}

template <class... Parameters> constexpr size_t arity(void (*)(Parameters...)) { return sizeof...(Parameters); }
} // namespace kernels

struct CUmod_st : Resource {
  std::string ptx;
};

struct CUfunc_st {
  std::string name;
  size_t arity;
  void (*launch)(const uint64_t *arguments);
  unsigned mostSharedBytes = 48 << 10;
};

#define KERNEL(name)                                                                                                   \
  {#name, kernels::arity(kernels::name), [](const uint64_t *arguments) {                                               \
     kernels::launch(kernels::name, arguments, std::make_index_sequence<kernels::arity(kernels::name)>());             \
   }}

static CUfunc_st functions[] = {
    KERNEL(map_entries), KERNEL(map_plainly), KERNEL(copy_members), KERNEL(reduce_runs), KERNEL(fill_normal),
    KERNEL(list_members), KERNEL(mark_failures), KERNEL(tiny_ridge),
    KERNEL(small_qr), KERNEL(small_svd), KERNEL(small_ridge), KERNEL(small_frame), KERNEL(small_norms),
    KERNEL(small_solve), KERNEL(small_cholesky), KERNEL(small_power),
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  COUNT;
  if (injected("cuModuleLoadData")) return CUDA_ERROR_INVALID_PTX;
  *module = new CUmod_st;
  (*module)->ptx = static_cast<const char *>(image);
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  COUNT;
  delete &onHost(module);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *found, CUmodule module, const char *name) {
  COUNT;
  REQUIRE(module->device == currentDevice());
  for (CUfunc_st &function : functions) {
    if (function.name != name) continue;
    auto ptxHasParameter = [&](size_t i) {
      return module->ptx.find(function.name + "_param_" + std::to_string(i)) != std::string::npos;
    };
    REQUIRE(ptxHasParameter(function.arity - 1) && !ptxHasParameter(function.arity));
    *found = &function;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  COUNT;
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= mostSharedBytes());
  onHost(function).mostSharedBytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned x, unsigned y,
                        unsigned z, unsigned sharedBytes, CUstream stream, void **arguments, void **extra) {
  COUNT;
  currentDevice();
  REQUIRE(gridX > 0 && gridX <= INT32_MAX && gridY > 0 && gridY <= 65535 && gridZ > 0 && gridZ <= 65535);
  REQUIRE(x * y * z > 0 && x * y * z <= 1024 && z <= 64);
  REQUIRE(sharedBytes <= onHost(function).mostSharedBytes && !extra);
  kernels::Dimensions grid{gridX, gridY, gridZ}, block{x, y, z};
  const bool byBlocks = function->name.rfind("small_", 0) == 0;
  const bool whole = byBlocks && setting("CUDA_DOUBLE_WHOLE_BLOCKS", 0);
  if (byBlocks) {
    REQUIRE(x >= 32 && (x & (x - 1)) == 0 && y * z == 1 && gridY * gridZ == 1);
    if (!whole) block = {1, 1, 1};
  } else if (uint64_t{gridX} * gridY * gridZ * x * y * z > 512) {
    // A large launch runs on a few threads. That is quicker, and makes each take several strides.
    grid = {1, 2, 1}, block = {1, 1, 2};
  }
  if (injected(function->name.c_str())) return CUDA_SUCCESS;
  std::vector<uint64_t> words(onHost(function).arity);
  for (size_t i = 0; i < words.size(); i++) std::memcpy(&words[i], arguments[i], 8);
  defer(stream, [=] {
    kernels::gridDim = grid;
    kernels::blockDim = block;
    kernels::wholeBlocks = whole;
    kernels::sharedMemory.resize(sharedBytes / sizeof(double));
    function->launch(words.data());
  });
  return CUDA_SUCCESS;
}
