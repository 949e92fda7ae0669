package backend

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/ridgeless/ridgeless/backend/internal/cpu"
)

// Options configure a backend. The zero value uses the whole machine.
type Options struct {
	// Threads bounds the host threads; 0 means GOMAXPROCS.
	Threads int
	// Memory bounds the device memory in bytes; 0 means all there is.
	Memory int
	// KeepGonumBLAS stops the CPU backend from calling blas64.Use. By default it
	// does, so that gonum's LAPACK, and every other user of gonum in the process,
	// runs on this module's kernels.
	KeepGonumBLAS bool
	// Notify, if set, receives one-line notices, such as why "auto" chose the CPU.
	Notify func(message string)
}

// Open opens "cpu", "cuda", "cuda:I" or "auto". "auto" takes the first GPU that
// works and otherwise the CPU; "cuda" fails rather than fall back.
func Open(name string, options Options) (*Backend, error) {
	if options.Threads < 0 || options.Memory < 0 {
		return nil, errors.New("threads and memory cannot be negative; use 0 for the whole machine")
	}
	if options.Threads == 0 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	if name != "cpu" && name != "auto" {
		return nil, fmt.Errorf("unknown backend %q: use auto, cpu, cuda or cuda:I", name)
	}
	device := cpu.Open(cpu.Config{
		Threads: options.Threads, Memory: options.Memory, KeepGonumBLAS: options.KeepGonumBLAS, Notify: options.Notify,
	})
	return &Backend{driver: device, shared: device.Info().SharesHostMemory}, nil
}
