//go:build cuda

//nolint:gocritic // it misreads the pointer checks that cgo writes
package nvidia

// #include <cuda.h>
import "C"

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// AllocatesOnStreams reports whether [AllocateOn] and [FreeOn] work on a GPU.
func AllocatesOnStreams(gpu cu.Device) bool {
	supported, err := gpu.Attribute(cu.DeviceAttribute(C.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED))
	return err == nil && supported != 0
}

// AllocateOn returns the address of memory that exists once the stream reaches this call.
func AllocateOn(stream cu.Stream, size int) (uint64, error) {
	var address C.CUdeviceptr
	status := C.cuMemAllocAsync(&address, C.size_t(size), C.CUstream(unsafe.Pointer(stream.C())))
	return uint64(address), driverError("allocating", status)
}

// FreeOn frees memory from [AllocateOn] once the stream reaches this call.
func FreeOn(stream cu.Stream, address uint64) error {
	return driverError("freeing", C.cuMemFreeAsync(C.CUdeviceptr(address), C.CUstream(unsafe.Pointer(stream.C()))))
}

// AllocatePinned returns page-locked host memory.
func AllocatePinned(size int) ([]byte, error) {
	var start unsafe.Pointer
	if err := driverError("locking host memory", C.cuMemHostAlloc(&start, C.size_t(size), 0)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

// FreePinned frees memory from [AllocatePinned], unless it is nil.
func FreePinned(memory []byte) error {
	if memory == nil {
		return nil
	}
	return driverError("unlocking host memory", C.cuMemFreeHost(unsafe.Pointer(&memory[0])))
}

func driverError(step string, status C.CUresult) error {
	switch status {
	case C.CUDA_SUCCESS:
		return nil
	case C.CUDA_ERROR_OUT_OF_MEMORY:
		return fmt.Errorf("%w on the GPU while %s", driver.ErrOutOfMemory, step)
	}
	var text *C.char
	C.cuGetErrorString(status, &text)
	return fmt.Errorf("CUDA failed while %s (error %d: %s)", step, status, C.GoString(text))
}
