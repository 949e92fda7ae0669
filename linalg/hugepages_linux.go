package linalg

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// askForHugePages hints that a large result be mapped 2 MiB at a time, as NumPy does for its arrays.
// The page faults of fresh memory otherwise take longer than a quick solve.
func askForHugePages(start unsafe.Pointer, bytes int) {
	const hugePage = 2 << 20
	if bytes < 2*hugePage {
		return
	}
	skipped := int(-uintptr(start) % hugePage)
	whole := (bytes - skipped) / hugePage * hugePage
	_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Add(start, skipped)), whole), unix.MADV_HUGEPAGE)
}
