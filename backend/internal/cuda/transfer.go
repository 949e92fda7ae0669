//go:build cuda

package cuda

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A copy can be queued only if its host side is page-locked. Each stream has
// pinnedBytes of such memory, for transfers of up to largestPinned.
const (
	pinnedBytes   = 4 << 20
	largestPinned = 256 << 10
)

func (q *queue) Upload(dst *driver.Block, offset int, src []byte) error {
	return q.run(func(j *job) {
		j.writes(driver.Matrix{Block: dst})
		j.upload(dst.Address+uint64(offset), src)
	})
}

func (q *queue) Download(dst []byte, src *driver.Block, offset int) error {
	return q.run(func(j *job) {
		j.reads(driver.Matrix{Block: src})
		j.download(dst, src.Address+uint64(offset))
	})
}

// upload is done with src when it returns. It waits only if src is large.
func (j *job) upload(to uint64, src []byte) {
	if len(src) > largestPinned {
		j.uploadBulk(to, src)
		return
	}
	staged := j.takePinned(len(src))
	copy(staged, src)
	j.send(to, staged)
}

func (j *job) download(dst []byte, from uint64) {
	j.downloadTo(func(offset int, arrived []byte) { copy(dst[offset:], arrived) }, from, len(dst), 1)
}

// A sink takes a stretch of a download, which is its to read until it returns.
type sink func(offset int, arrived []byte)

// downloadTo brings down count items of a size, and never parts an item.
func (j *job) downloadTo(take sink, from uint64, count, size int) {
	if count*size > largestPinned {
		j.downloadBulk(take, from, count, size)
		return
	}
	staged := j.takePinned(count * size)
	j.receive(staged, from)
	j.wait()
	if j.err == nil {
		take(0, staged)
	}
}

func (j *job) send(to uint64, pinned []byte) {
	j.do(func() error {
		host, size := unsafe.Pointer(&pinned[0]), int64(len(pinned))
		return failure("uploading", cu.MemcpyHtoDAsync(cu.DevicePtr(to), host, size, j.stream.handle))
	})
}

func (j *job) receive(pinned []byte, from uint64) {
	j.do(func() error {
		host, size := unsafe.Pointer(&pinned[0]), int64(len(pinned))
		return failure("downloading", cu.MemcpyDtoHAsync(host, cu.DevicePtr(from), size, j.stream.handle))
	})
}

// takePinned returns page-locked memory that no queued copy uses, or nil after an error.
func (j *job) takePinned(size int) []byte {
	const alignment = 64
	s := j.stream
	if s.pinnedUsed+size > len(s.pinned) {
		j.wait()
	}
	if j.err != nil {
		return nil
	}
	start := s.pinnedUsed
	s.pinnedUsed += ceilDiv(size, alignment) * alignment
	return s.pinned[start : start+size]
}

// values returns the entries of a contiguous float64 temporary, which are zeros after an error.
func (j *job) values(m driver.Matrix) []float64 {
	values := make([]float64, m.Batch*m.Rows*m.Cols)
	j.download(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 8*len(values)), address(m))
	return values
}
