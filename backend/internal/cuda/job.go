//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A job is one primitive at work. It owns its temporaries and keeps its first
// error, after which its steps do nothing.
type job struct {
	*queue
	stream      *stream
	number      uint64 // among the stream's jobs
	temporaries []*driver.Block
	err         error
	cramped     bool // the error is that a temporary did not fit
	idle        bool // the host has waited for all that the job queued
}

func (j *job) fail(err error) {
	if j.err == nil {
		j.err = err
	}
}

// do queues a step unless the job has failed.
func (j *job) do(step func() error) {
	if j.err == nil {
		j.idle = false
		j.err = step()
	}
}

// wait blocks the host until the stream has finished.
func (j *job) wait() {
	j.do(j.stream.wait)
	j.idle = j.err == nil
}

func (q *queue) run(task func(j *job)) error { return q.attempt(task).err }

func (q *queue) attempt(task func(j *job)) *job {
	s := q.ownStream()
	q.open.RLock()
	defer q.open.RUnlock()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	j := &job{queue: q, stream: s, number: s.issued.Load() + 1, err: q.ctx.Err()}
	j.fail(q.inContext(func() error {
		task(j)
		return nil
	}))
	s.issued.Store(j.number)
	if j.idle {
		s.finished.Store(j.number)
	}
	for _, block := range j.temporaries {
		q.pool.Put(block)
	}
	return j
}

// A part of a batch stays well inside the libraries' 32-bit counts and 16-bit grid dimensions.
const (
	mostMembers   = 1 << 14
	mostPartBytes = 1 << 30
)

// A span is the members [lo, hi) of a batch.
type span struct{ lo, hi int }

func (s span) of(m driver.Matrix) driver.Matrix { return m.Members(s.lo, s.hi) }

// runInParts runs task on consecutive parts of a batch, halving them until their
// temporaries fit. A task must make all its temporaries before it changes an input.
func (q *queue) runInParts(task func(j *job, part span), operands ...driver.Matrix) error {
	return q.runInPartsOf(mostMembers, task, operands...)
}

// runInPartsOf is runInParts for a task that takes up to size members.
func (q *queue) runInPartsOf(size int, task func(j *job, part span), operands ...driver.Matrix) error {
	batch := operands[0].Batch
	for _, m := range operands {
		size = min(size, max(1, mostPartBytes/(m.Rows*m.Cols*m.ElementSize())))
	}
	for lo := 0; lo < batch; {
		part := span{lo, min(lo+size, batch)}
		j := q.attempt(func(j *job) { task(j, part) })
		switch {
		case j.err == nil:
			lo = part.hi
		case j.cramped && part.hi-lo > 1:
			size = (part.hi - lo) / 2
		default:
			return j.err
		}
	}
	return nil
}

// allocate returns a temporary block, or after an error one that is not to be used.
func (j *job) allocate(size int) *driver.Block {
	if j.err == nil {
		block, err := j.Allocate(size)
		if err == nil {
			j.temporaries = append(j.temporaries, block)
			j.writes(driver.Matrix{Block: block})
			return block
		}
		j.err, j.cramped = err, errors.Is(err, driver.ErrOutOfMemory)
	}
	return &driver.Block{History: new(history)}
}

// briefly runs steps whose temporaries go back to the pool as soon as the steps are queued.
func (j *job) briefly(steps func()) {
	kept := len(j.temporaries)
	steps()
	for _, block := range j.temporaries[kept:] {
		j.pool.Put(block)
	}
	j.temporaries = j.temporaries[:kept]
}

// rowMajor returns a contiguous temporary.
func (j *job) rowMajor(single bool, batch, rows, cols int) driver.Matrix {
	m := driver.Dense(nil, single, batch, rows, cols)
	m.Block = j.allocate(batch * rows * cols * m.ElementSize())
	return m
}

// columnMajor returns a temporary in the layout of cuSOLVER, with the batch and precision of like.
func (j *job) columnMajor(like driver.Matrix, rows, cols int) driver.Matrix {
	return j.rowMajor(like.Single, like.Batch, cols, rows).T()
}

func address(m driver.Matrix) uint64 { return m.Block.Address + uint64(m.Offset*m.ElementSize()) }

func member(m driver.Matrix, k int) driver.Matrix { return m.Members(k, k+1) }

func columnRange(m driver.Matrix, lo, hi int) driver.Matrix {
	m.Offset, m.Cols = m.Offset+lo*m.ColStride, hi-lo
	return m
}

func block(m driver.Matrix, rows, cols span) driver.Matrix {
	return columnRange(columnRange(m.T(), rows.lo, rows.hi).T(), cols.lo, cols.hi)
}

func diagonal(m driver.Matrix) driver.Matrix {
	m.Rows, m.ColStride = 1, m.RowStride+m.ColStride
	return m
}

// flat views each member of a temporary as one row.
func flat(m driver.Matrix) driver.Matrix {
	return driver.Dense(m.Block, m.Single, m.Batch, 1, m.Rows*m.Cols)
}

// columns describes m, whose RowStride is 1, to the libraries.
func columns(m driver.Matrix) nvidia.Matrix {
	if m.Cols == 1 { // whose stride is arbitrary
		m.ColStride = max(m.ColStride, m.Rows)
	}
	return nvidia.Matrix{
		Address: address(m), Single: m.Single, Batch: m.Batch, Rows: m.Rows, Cols: m.Cols,
		Leading: m.ColStride, Stride: m.BatchStride,
	}
}

// stored describes a BLAS operand as the libraries see its memory: a row-major
// matrix is their transpose.
func stored(m driver.Matrix) (view nvidia.Matrix, transposed bool) {
	if m.ColStride == 1 {
		return columns(m.T()), true
	}
	return columns(m), false
}

// listed adds the array of addresses that batched routines take.
func (j *job) listed(m nvidia.Matrix) nvidia.Matrix {
	m.List = j.allocate(8 * m.Batch).Address
	stride := m.Stride * driver.Matrix{Single: m.Single}.ElementSize()
	j.launch(j.kernels.listMembers, extent{1, 1, m.Batch}, alongRows, words{m.List, m.Address}.ints(stride))
	return m
}

// require32 fails the job if the libraries cannot count a dimension of an operand.
func (j *job) require32(operands ...driver.Matrix) {
	for _, m := range operands {
		if max(m.Rows, m.Cols, m.RowStride, m.ColStride) > math.MaxInt32 {
			j.fail(fmt.Errorf("the GPU takes at most %d rows or columns; split the matrix", math.MaxInt32))
		}
	}
}
