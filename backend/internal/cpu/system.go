package cpu

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ridgeless/ridgeless/kernels"
)

const (
	// systemSize is the smaller dimension from which Eigen and SVD go to the system's LAPACK.
	systemSize = 256
	// adviceSize is the one from which its absence is worth a notice.
	adviceSize = 1500
	// lapackVariable names the library to load, or is "off".
	lapackVariable = "RIDGELESS_LAPACK"
)

// A library is a LAPACK with 32-bit integers, loaded for the life of the process.
type library struct {
	name string
	// gesdd and syevd are the routines' addresses, for float32 and then float64.
	gesdd, syevd [2]uintptr
	setThreads   func(threads int)
	// reentrant says that one-thread calls may run side by side. Between calls such
	// a library is left set to one thread.
	reentrant bool
	mutex     sync.RWMutex
}

// libraries holds the outcome of loading each setting of lapackVariable.
var libraries sync.Map

func loadOnce(setting string) (*library, error) {
	load, _ := libraries.LoadOrStore(setting, sync.OnceValues(func() (*library, error) { return loadLibrary(setting) }))
	return load.(func() (*library, error))()
}

// useSystemLibrary arranges for the library to be loaded when it is first needed.
func (d *Device) useSystemLibrary(notify func(string)) {
	setting := os.Getenv(lapackVariable)
	d.system = sync.OnceValue(func() *library {
		if setting == "off" {
			return nil
		}
		system, err := loadOnce(setting)
		if err != nil && setting != "" {
			notify(fmt.Sprintf("%s=%s is not used: %v; name a LAPACK shared library, or unset it", lapackVariable, setting, err))
		}
		return system
	})
	d.advise = sync.OnceFunc(func() {
		if setting == "" && runtime.GOOS == "linux" && canLoadLibraries {
			notify("a large SVD or eigendecomposition is faster with OpenBLAS: apt install libopenblas0, or conda install openblas (" +
				lapackVariable + "=off silences this)")
		}
	})
}

// Libraries loads the system's LAPACK, if there is one, and names it.
func (d *Device) Libraries() []string {
	if system := d.system(); system != nil {
		return []string{system.name}
	}
	return nil
}

// systemFor returns the library for members whose smaller dimension is n, or nil.
func (d *Device) systemFor(n int) *library {
	// LAPACK counts its workspace, up to about 5n² entries, in 32 bits.
	if n < d.systemSize || 5*float64(n)*float64(n) > math.MaxInt32 {
		return nil
	}
	system := d.system()
	if system == nil && n >= adviceSize {
		d.advise()
	}
	return system
}

// run makes a call on the threads that the team can spare. The library's thread
// count is global, so a call that changes it runs alone.
func (l *library) run(team *kernels.Team, call func()) {
	team.Lend(func(threads int) {
		if threads == 1 && l.reentrant {
			l.mutex.RLock()
			defer l.mutex.RUnlock()
			call()
			return
		}
		l.mutex.Lock()
		defer l.mutex.Unlock()
		runtime.LockOSThread() // OpenMP keeps a count for each thread
		defer runtime.UnlockOSThread()
		l.setThreads(threads)
		defer l.setThreads(1)
		call()
	})
}

type systemEngine[T kernels.Float] struct {
	*library
	*job[T]
}

func (systemEngine[T]) LikeResults() bool { return true }

// withWork calls a routine twice: to ask how much workspace it wants, and with that much.
func (e systemEngine[T]) withWork(routine func(work *T, size int) (info int32)) (ok bool) {
	var wanted T
	if routine(&wanted, -1) != 0 {
		return false
	}
	size := int(min(float64(wanted)*(1+0x1p-22)+1, math.MaxInt32)) // a float32 may have rounded it down
	if work := e.vector(size); e.err == nil {
		e.run(e.team, func() { ok = routine(&work[0], size) == 0 })
	}
	return ok
}

// LAPACK sees a row-major matrix as its transpose.
func (e systemEngine[T]) Eigen(a kernels.Matrix[T], w []T, v kernels.Matrix[T]) bool {
	n := a.Rows
	integers := make([]int32, 3+5*n)
	ok := e.withWork(func(work *T, size int) (info int32) {
		fortran(e.syevd[unsafe.Sizeof(T(0))/8], 2, letter('V'), letter('U'), integer(n), first(a.Data), integer(a.RowStride), first(w),
			unsafe.Pointer(work), integer(size), first(integers), integer(len(integers)), unsafe.Pointer(&info))
		return info
	})
	kernels.Copy(e.team, v, a.T())
	slices.Reverse(w)
	for i := range n {
		slices.Reverse(v.Row(i))
	}
	return ok
}

func (e systemEngine[T]) SVD(a, u kernels.Matrix[T], s []T, vt kernels.Matrix[T]) bool {
	if a.RowStride != 1 {
		a, u, vt = a.T(), vt.T(), u.T()
	}
	if float64(max(u.ColStride, vt.ColStride))*float64(a.Cols) > math.MaxInt32 {
		return false
	}
	vectors := byte('S')
	if u.Rows == 0 {
		vectors, u, vt = 'N', a, a // neither is read
	}
	integers := make([]int32, 8*len(s))
	return e.withWork(func(work *T, size int) (info int32) {
		fortran(e.gesdd[unsafe.Sizeof(T(0))/8], 1, letter(vectors), integer(a.Rows), integer(a.Cols), first(a.Data), integer(a.ColStride),
			first(s), first(u.Data), integer(u.ColStride), first(vt.Data), integer(vt.ColStride),
			unsafe.Pointer(work), integer(size), first(integers), unsafe.Pointer(&info))
		return info
	})
}

func letter(c byte) unsafe.Pointer { return unsafe.Pointer(&c) }

func integer(n int) unsafe.Pointer { return unsafe.Pointer(new(int32(n))) }

func first[E any](x []E) unsafe.Pointer { return unsafe.Pointer(&x[0]) }
