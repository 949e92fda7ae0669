//go:build cuda

//nolint:gocritic // it misreads the pointer checks that cgo writes
package nvidia

/*
#include <stdint.h>
#include <stdlib.h>
#include <cuda.h>

// The arguments' addresses are listed here, in C. gorgonia.org/cu lists them from Go in memory
// that it has not cleared, so the collector takes whatever lay there for pointers, and can crash.
static CUresult launch(CUfunction kernel, const int *grid, const int *block, int shared, CUstream stream,
                       uint64_t *words, int count) {
  void *arguments[count];
  for (int i = 0; i < count; i++) arguments[i] = &words[i];
  return cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, stream, arguments,
                        NULL);
}
*/
import "C"

import (
	"unsafe"

	"gorgonia.org/cu"
)

// A Module is compiled code in the context that loaded it.
type Module struct{ handle C.CUmodule }

// LoadModule compiles PTX for the current context's GPU.
func LoadModule(ptx string) (Module, error) {
	text := C.CString(ptx)
	defer C.free(unsafe.Pointer(text))
	var handle C.CUmodule
	status := C.cuModuleLoadData(&handle, unsafe.Pointer(text))
	return Module{handle}, driverError("loading the kernels", status)
}

// Unload frees the module and its kernels.
func (m Module) Unload() error {
	return driverError("unloading the kernels", C.cuModuleUnload(m.handle))
}

// A Kernel is an entry point whose parameters are all 64 bits wide.
type Kernel struct{ handle C.CUfunction }

// FavoursFloat64 reports whether a GPU's products are as fast in float64 as in float32. That takes full-rate
// float64 units, and the tensor cores for them that came with compute capability 8.
func FavoursFloat64(gpu cu.Device) bool {
	ratio, ratioErr := gpu.Attribute(cu.DeviceAttribute(C.CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO))
	major, majorErr := gpu.Attribute(cu.ComputeCapabilityMajor)
	return ratioErr == nil && majorErr == nil && ratio <= 2 && major >= 8
}

// MostSharedBytes returns the most shared memory that a block of threads may ask for.
func MostSharedBytes(gpu cu.Device) (int, error) {
	var bytes C.int
	status := C.cuDeviceGetAttribute(&bytes, C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, C.CUdevice(gpu))
	return max(int(bytes), plainSharedBytes), driverError("describing the device", status)
}

// plainSharedBytes is what a block may have on any GPU, without asking.
const plainSharedBytes = 48 << 10

// Kernel finds an entry point by its name, and lets its blocks have that much shared memory.
func (m Module) Kernel(name string, sharedBytes int) (Kernel, error) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	var handle C.CUfunction
	status := C.cuModuleGetFunction(&handle, m.handle, text)
	if status == C.CUDA_SUCCESS && sharedBytes > plainSharedBytes {
		status = C.cuFuncSetAttribute(handle, C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(sharedBytes))
	}
	return Kernel{handle}, driverError("loading the kernel "+name, status)
}

// Launch queues the kernel on a grid of blocks of threads, each given as x, y and z.
func (k Kernel) Launch(grid, block [3]int, sharedBytes int, stream cu.Stream, arguments []uint64) error {
	var sizes [2][3]C.int
	for axis := range 3 {
		sizes[0][axis], sizes[1][axis] = C.int(grid[axis]), C.int(block[axis])
	}
	words, count := (*C.uint64_t)(&arguments[0]), C.int(len(arguments))
	handle := C.CUstream(unsafe.Pointer(stream.C()))
	status := C.launch(k.handle, &sizes[0][0], &sizes[1][0], C.int(sharedBytes), handle, words, count)
	return driverError("launching a kernel", status)
}
