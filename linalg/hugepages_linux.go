package linalg

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// askForHugePages hints that the heap around a large result be mapped 2 MiB at a time. The page faults of
// fresh memory otherwise take longer than a quick solve. NumPy does the same for its largest arrays.
func askForHugePages(start unsafe.Pointer, bytes int) {
	const hugePage, leastBytes = 2 << 20, 128 << 10
	if bytes < leastBytes {
		return
	}
	lo := uintptr(start) / hugePage * hugePage
	hi := (uintptr(start) + uintptr(bytes) + hugePage - 1) / hugePage * hugePage
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, lo, hi-lo, unix.MADV_HUGEPAGE)
}
