//go:build (linux || darwin) && (amd64 || arm64)

package cpu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

const canLoadLibraries = true

const accelerate = "/System/Library/Frameworks/Accelerate.framework/Accelerate"

// loadLibrary opens the named library or, if there is no name, the first of the usual ones.
func loadLibrary(path string) (system *library, err error) {
	candidates := []string{"libopenblas.so.0", "libopenblas.so"}
	switch conda := os.Getenv("CONDA_PREFIX"); {
	case path != "":
		candidates = []string{path}
	case runtime.GOOS == "darwin":
		candidates = []string{accelerate}
	case conda != "":
		candidates = append(candidates, filepath.Join(conda, "lib", candidates[0]))
	}
	for _, candidate := range candidates {
		if system, err = openLibrary(candidate); err == nil {
			break
		}
	}
	return system, err
}

func openLibrary(path string) (*library, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	// bind points a function variable at a symbol, if the library has it.
	bind := func(function any, symbol string) bool {
		address, err := purego.Dlsym(handle, symbol)
		if err == nil {
			purego.RegisterFunc(function, address)
		}
		return err == nil
	}
	l := &library{name: path, setThreads: func(int) {}}
	for name, routine := range map[string]*uintptr{"sgesdd": &l.gesdd[0], "dgesdd": &l.gesdd[1], "ssyevd": &l.syevd[0], "dsyevd": &l.syevd[1]} {
		// Accelerate keeps an old LAPACK under the plain names.
		if *routine, err = purego.Dlsym(handle, name+"$NEWLAPACK"); err != nil {
			if *routine, err = purego.Dlsym(handle, name+"_"); err != nil {
				return nil, errors.New("it lacks LAPACK's gesdd or syevd")
			}
		}
	}

	var (
		config      func() string
		parallelism func() int32
		set         func(int32)
	)
	switch {
	case bind(&config, "openblas_get_config") && bind(&parallelism, "openblas_get_parallel") && bind(&set, "openblas_set_num_threads"):
		if strings.Contains(config(), "USE64BITINT") {
			return nil, errors.New("it takes 64-bit integers")
		}
		const pthreads = 1
		l.name, l.reentrant, l.setThreads = config(), parallelism() == pthreads, func(threads int) { set(int32(threads)) }
	case bind(&set, "BLASSetThreading"):
		// Accelerate offers only all threads (0) or one (1).
		l.setThreads = func(threads int) {
			if threads < runtime.NumCPU() {
				set(1)
			} else {
				set(0)
			}
		}
	}
	if ilaver, err := purego.Dlsym(handle, "ilaver_"); err == nil && l.name == path {
		var version [3]int64 // wide enough for any library's integers
		fortran(ilaver, 0, first(version[:]), first(version[1:]), first(version[2:]))
		l.name = fmt.Sprintf("%s, LAPACK %d.%d or later", filepath.Base(path), version[0], version[1])
	}
	l.setThreads(1)
	return l, nil
}

// fortran calls a routine with its arguments by reference, followed by the hidden
// length of each of its one-letter strings.
func fortran(routine uintptr, letters int, arguments ...unsafe.Pointer) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	words := make([]uintptr, 0, len(arguments)+letters)
	for _, argument := range arguments {
		pinner.Pin(argument)
		words = append(words, uintptr(argument))
	}
	for range letters {
		words = append(words, 1)
	}
	purego.SyscallN(routine, words...)
}
