//go:build cuda

package cuda

import (
	"slices"
	"sync"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
)

// The driver moves ordinary memory at the speed of one host thread. So a large transfer passes through two
// page-locked buffers in turn: several threads fill or empty one while the GPU copies the other.
const (
	bulkBytes      = 8 << 20 // in each
	bytesPerCopier = 512 << 10
	mostCopiers    = 8
)

// bulkBuffers returns the stream's pair, which is made at first use and is idle between jobs.
func (j *job) bulkBuffers() (first, second []byte) {
	s := j.stream
	if s.bulk == nil {
		j.do(func() (err error) {
			s.bulk, err = nvidia.AllocatePinned(2 * bulkBytes)
			return err
		})
	}
	if j.err != nil {
		return nil, nil
	}
	return s.bulk[:bulkBytes], s.bulk[bulkBytes:]
}

func (j *job) uploadBulk(to uint64, src []byte) {
	filling, sending := j.bulkBuffers()
	for sent := 0; sent < len(src) && j.err == nil; sent += bulkBytes {
		piece := src[sent:min(sent+bulkBytes, len(src))]
		j.copyOnHost(filling, piece)
		if sent > 0 {
			j.wait() // for the other buffer, which is filled next
		}
		j.send(to+uint64(sent), filling[:len(piece)])
		filling, sending = sending, filling
	}
	j.wait()
}

func (j *job) downloadBulk(dst []byte, from uint64) {
	receiving, arrived := j.bulkBuffers()
	var waiting []byte // the part of dst for what has arrived
	for piece := range slices.Chunk(dst, bulkBytes) {
		if j.err != nil {
			return
		}
		j.receive(receiving[:len(piece)], from)
		j.copyOnHost(waiting, arrived[:len(waiting)])
		j.wait()
		receiving, arrived = arrived, receiving
		waiting, from = piece, from+bulkBytes
	}
	if j.err == nil {
		j.copyOnHost(waiting, arrived[:len(waiting)])
	}
}

// copyOnHost copies all of src, on as many threads as repay their start.
func (d *device) copyOnHost(dst, src []byte) {
	copiers := max(1, min(len(src)/bytesPerCopier, mostCopiers, d.info.Threads))
	share := ceilDiv(len(src), copiers)
	var others sync.WaitGroup
	for lo := share; lo < len(src); lo += share {
		others.Go(func() { copy(dst[lo:], src[lo:min(lo+share, len(src))]) })
	}
	copy(dst, src[:share])
	others.Wait()
}
