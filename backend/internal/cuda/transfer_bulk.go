//go:build cuda

package cuda

import "github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"

// The driver moves ordinary memory at the speed of one host thread. So a large transfer passes through two
// page-locked buffers in turn: several threads fill or empty one while the GPU copies the other.
const (
	bulkBytes    = 8 << 20 // in each
	bytesPerTurn = 64 << 10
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
		j.shareOnHost(func(offset int, some []byte) { copy(filling[offset:], some) }, 0, piece, 1)
		if sent > 0 {
			j.wait() // for the other buffer, which is filled next
		}
		j.send(to+uint64(sent), filling[:len(piece)])
		filling, sending = sending, filling
	}
	j.wait()
}

func (j *job) downloadBulk(take sink, from uint64, count, size int) {
	receiving, arrived := j.bulkBuffers()
	arrived = arrived[:0]
	total, most := count*size, bulkBytes/size*size
	for offset := 0; offset < total && j.err == nil; offset += most {
		receiving = receiving[:min(most, total-offset)]
		j.receive(receiving, from+uint64(offset))
		j.shareOnHost(take, offset-most, arrived, size)
		j.wait()
		receiving, arrived = arrived, receiving
	}
	if j.err == nil {
		j.shareOnHost(take, total-len(arrived), arrived, size)
	}
}

// shareOnHost gives whole items to take, on the host's threads. The first lies at the offset.
func (d *device) shareOnHost(take sink, offset int, items []byte, size int) {
	if len(items) == 0 {
		return
	}
	d.team.Ranges(len(items)/size, bytesPerTurn/size, func(lo, hi int) { take(offset+lo*size, items[lo*size:hi*size]) })
}
