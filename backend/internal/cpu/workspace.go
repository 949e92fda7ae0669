package cpu

import (
	"unsafe"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// A workspace holds the temporaries of one member's factorisation. Large ones come
// from the pool, and so count against the memory limit. After an error, which the
// caller checks before it uses them, they are empty.
type workspace[T kernels.Float] struct {
	pool   *driver.Pool
	blocks []*driver.Block
	small  []kernels.Scratch[T]
	err    error
}

func (w *workspace[T]) vector(n int) []T {
	const pooledSize = 256 << 10
	size := n * int(unsafe.Sizeof(T(0)))
	if w.err != nil {
		return nil
	}
	if size < pooledSize {
		w.small = append(w.small, kernels.NewScratch[T](n))
		return w.small[len(w.small)-1].Data
	}
	var block *driver.Block
	if block, w.err = w.pool.Get(size); w.err != nil {
		return nil
	}
	w.blocks = append(w.blocks, block)
	return unsafe.Slice((*T)(unsafe.Pointer(&block.Host[0])), n)
}

func (w *workspace[T]) rowMajor(rows, cols int) kernels.Matrix[T] {
	stride := kernels.PaddedStride[T](cols)
	return kernels.RowMajor(w.vector(rows*stride), rows, cols, stride)
}

func (w *workspace[T]) columnMajor(rows, cols int) kernels.Matrix[T] {
	return w.rowMajor(cols, rows).T()
}

// result returns a row-major matrix in which to compute member k of dst: the member
// itself if it is one. store finishes the job. An absent dst gives an empty matrix.
func (w *workspace[T]) result(dst driver.Matrix, k int) kernels.Matrix[T] {
	switch {
	case dst.Block == nil:
		return kernels.Matrix[T]{}
	case w.inPlace(dst):
		return driver.Member[T](dst, k)
	}
	return w.rowMajor(dst.Rows, dst.Cols)
}

func (w *workspace[T]) store(team *kernels.Team, dst driver.Matrix, k int, result kernels.Matrix[T]) {
	if dst.Block != nil && !w.inPlace(dst) {
		driver.StoreMember(team, dst, k, result)
	}
}

func (w *workspace[T]) inPlace(dst driver.Matrix) bool {
	return dst.ElementSize() == int(unsafe.Sizeof(T(0))) && dst.ColStride == 1 && dst.RowStride >= dst.Cols
}

func (w *workspace[T]) release() {
	for _, block := range w.blocks {
		w.pool.Put(block)
	}
	for _, scratch := range w.small {
		scratch.Release()
	}
}
