package kernels

import (
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// In a virtual machine, Linux often wakes a thread on its waker's CPU although another is idle, and leaves
// the two there for several milliseconds. So a helper that finds its CPU taken moves itself.

// seats are the CPUs on which the threads of a loop have started.
type seats struct {
	mutex sync.Mutex
	taken unix.CPUSet
}

// newSeats gives the caller its own.
func newSeats() *seats {
	s := new(seats)
	s.taken.Set(currentCPU())
	return s
}

// take moves the calling thread to a free one if need be. It is then as free to move as it was.
func (s *seats) take() {
	taken, wasTaken := s.mark()
	if !wasTaken {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed, free unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	for word := range free {
		free[word] = allowed[word] &^ taken[word]
	}
	if free.Count() > 0 && unix.SchedSetaffinity(0, &free) == nil {
		s.mark()
		_ = unix.SchedSetaffinity(0, &allowed) // which fails only if the thread has lost all of those CPUs
	}
}

// mark takes the calling thread's CPU, and returns what was taken before.
func (s *seats) mark() (before unix.CPUSet, wasTaken bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before, cpu := s.taken, currentCPU()
	s.taken.Set(cpu)
	return before, before.IsSet(cpu)
}

func currentCPU() int {
	var cpu uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
	return int(cpu)
}

// yieldCPU lets a thread that waits for the caller's CPU run.
func yieldCPU() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
