// Package backend runs BLAS- and LAPACK-sized primitives on batches of device
// matrices, on the CPU or on an NVIDIA GPU.
//
// [Open] returns a [Backend]. Work is done in a [Scope], which owns the matrices
// made in it and keeps the first error. Most programs only open a backend and
// hand it to package linalg or experiments.
package backend

import (
	"slices"
	"sync/atomic"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// ErrOutOfMemory is wrapped by the error of any call that did not fit in the
// device's memory or in [Options.Memory].
var ErrOutOfMemory = driver.ErrOutOfMemory

// A Backend is an open device. It is safe for concurrent use.
type Backend struct {
	driver driver.Driver

	shared         bool // the device computes in host memory
	fixesSigns     bool
	favoursFloat64 bool
	queues         int

	transferred, largestTransfer atomic.Int64
}

// Info describes a device.
type Info struct {
	Name        string   // as [Open] takes it: "cpu" or "cuda:I"
	Description string   // the hardware
	Libraries   []string // the kernels and libraries in use, with their versions
	Threads     int      // host threads
}

// Info describes the device.
func (b *Backend) Info() Info {
	info := b.driver.Info()
	// A library that is loaded on demand is named apart, so that opening a device does not load it.
	if lazy, ok := b.driver.(interface{ Libraries() []string }); ok {
		info.Libraries = slices.Concat(info.Libraries, lazy.Libraries())
	}
	return Info{info.Name, info.Description, slices.Clone(info.Libraries), info.Threads}
}

// SharesHostMemory reports whether the device computes in the host's memory, as the
// CPU does. Its primitives have then finished when they return, and reading a result is cheap.
func (b *Backend) SharesHostMemory() bool { return b.shared }

// FavoursFloat64 reports whether the device's products are as fast in float64 as in float32, as an H100's are.
func (b *Backend) FavoursFloat64() bool { return b.favoursFloat64 }

// Queues returns how many scopes the device can usefully work on side by side. It is
// 1 on the CPU, whose threads share each primitive.
func (b *Backend) Queues() int { return b.queues }

// Usage counts bytes since the backend was opened.
type Usage struct {
	Limit, InUse, Peak int // device memory
	// Transferred is the total moved to or from a GPU, and LargestTransfer the most in one call.
	Transferred, LargestTransfer int
}

// Usage reports the memory in use and the traffic so far.
func (b *Backend) Usage() Usage {
	limit, inUse, peak := b.driver.Pool().Usage()
	return Usage{limit, inUse, peak, int(b.transferred.Load()), int(b.largestTransfer.Load())}
}

// Close releases the device. Close every scope first.
func (b *Backend) Close() error { return b.driver.Close() }
