//go:build unix

package cpu

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

func mapBytes(size int) ([]byte, error) {
	bytes, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("%w (mmap: %w)", driver.ErrOutOfMemory, err)
	}
	if runtime.GOOS == "linux" {
		const hugePages = 14 // MADV_HUGEPAGE: far fewer page faults and TLB misses; only a hint
		_ = unix.Madvise(bytes, hugePages)
	}
	return bytes, nil
}

// unmapBytes cannot fail on what mapBytes returned.
func unmapBytes(bytes []byte) { _ = unix.Munmap(bytes) }
