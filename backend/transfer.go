package backend

import (
	"unsafe"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// Host is a batch of matrices in the caller's memory.
type Host struct{ view driver.Matrix }

// HostOf views data as a contiguous row-major batch.
func HostOf[T float32 | float64](data []T, batch, rows, cols int) Host {
	size := int(unsafe.Sizeof(T(0)))
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*size)
	return Host{driver.Dense(&driver.Block{Host: bytes, Size: len(bytes)}, size == 4, batch, rows, cols)}
}

// Strided returns the view in which entry (i, j) of member k is
// data[k*batch+i*row+j*col].
func (h Host) Strided(batch, row, col int) Host {
	h.view.BatchStride, h.view.RowStride, h.view.ColStride = batch, row, col
	return h
}

func (h Host) valid() bool {
	v := h.view
	if v.Block == nil || min(v.Batch, v.Rows, v.Cols) < 1 || min(v.BatchStride, v.RowStride, v.ColStride) < 0 {
		return false
	}
	reach := func(count, stride int) float64 { return float64(count-1) * float64(stride) } // so as not to overflow
	last := reach(v.Batch, v.BatchStride) + reach(v.Rows, v.RowStride) + reach(v.Cols, v.ColStride)
	return last < float64(v.Block.Size/v.ElementSize())
}

func (s *Scope) hostFits(primitive string, outputs int, m Matrix, h Host) bool {
	if !h.valid() {
		s.Fail(errHostShape)
	}
	sameShape := m.Batch() == h.view.Batch && m.is(h.view.Rows, h.view.Cols)
	return s.usable(primitive, outputs, m) && s.require(sameShape, primitive, "unequal shapes", m, Matrix{view: h.view})
}

// Borrow returns src as a matrix to read from. The CPU uses the caller's memory
// where its layout allows, so src must not change until the scope is closed.
func (s *Scope) Borrow(src Host) Matrix {
	if !src.valid() {
		s.Fail(errHostShape)
	}
	view := src.view
	if _, ok := asOperand(view, view.Batch); ok && s.backend.shared && s.Err() == nil {
		return s.own(view, view.Block, true)
	}
	if !view.Contiguous() && view.T().Contiguous() {
		return s.Borrow(Host{view.T()}).T()
	}
	m := s.Like(Matrix{view: view})
	s.Upload(m, src)
	return m
}

// RoomFor returns a contiguous matrix in which to compute what will be downloaded to dst. The CPU
// uses dst itself where its layout allows, and the download then costs nothing.
func (s *Scope) RoomFor(dst Host) Matrix {
	if !dst.valid() {
		s.Fail(errHostShape)
	}
	if !s.backend.shared || !dst.view.Contiguous() || s.Err() != nil {
		return s.Like(Matrix{view: dst.view})
	}
	view := dst.view
	size := view.Batch * view.Rows * view.Cols * view.ElementSize()
	block := &driver.Block{Host: view.Block.Host[:size:size], Size: size}
	room := s.own(driver.Dense(block, view.Single, view.Batch, view.Rows, view.Cols), block, true)
	room.storage.room = true
	return room
}

// isRoomFor reports whether m, which has the shape of dst, lies where dst does.
func (m Matrix) isRoomFor(dst Host) bool {
	alike := m.view.Offset == 0 && m.view.Single == dst.view.Single && m.view.Contiguous() && dst.view.Contiguous()
	return m.storage.room && alike && &m.view.Block.Host[0] == &dst.view.Block.Host[0]
}

// Upload sets dst = src, converting the precision.
func (s *Scope) Upload(dst Matrix, src Host) {
	if !s.hostFits("Upload", 1, dst, src) {
		return
	}
	switch {
	case s.backend.shared:
		s.Fail(s.queue.Copy(dst.view, src.view))
	case !src.view.Contiguous():
		staged := stagingFor(src.view)
		s.onHost(func(team *kernels.Team) { driver.CopyOnHost(team, staged.view, src.view) })
		s.Upload(dst, staged)
	case !dst.view.Contiguous() || dst.view.Single != src.view.Single:
		staged := s.Like(Matrix{view: src.view})
		s.Upload(staged, src)
		s.Copy(dst, staged)
		s.Free(staged)
	default:
		s.Fail(s.queue.Upload(dst.view.Block, dst.view.Offset*dst.view.ElementSize(), s.crossing(src)))
	}
}

// Download sets dst = src, converting the precision.
func (s *Scope) Download(dst Host, src Matrix) {
	if !s.hostFits("Download", 0, src, dst) {
		return
	}
	switch {
	case src.isRoomFor(dst):
	case s.backend.shared:
		s.Fail(s.queue.Copy(dst.view, src.view))
	case !dst.view.Contiguous() && dst.view.T().Contiguous(): // the device transposes far sooner
		s.Download(Host{view: dst.view.T()}, src.T())
	case !dst.view.Contiguous():
		staged := stagingFor(dst.view)
		s.Download(staged, src)
		s.onHost(func(team *kernels.Team) { driver.CopyOnHost(team, dst.view, staged.view) })
	case !src.view.Contiguous() || dst.view.Single != src.view.Single:
		staged := s.Like(Matrix{view: dst.view})
		s.Copy(staged, src)
		s.Download(dst, staged)
		s.Free(staged)
	default:
		s.Fail(s.queue.Download(s.crossing(dst), src.view.Block, src.view.Offset*src.view.ElementSize()))
	}
}

func stagingFor(v driver.Matrix) Host {
	if v.Single {
		return HostOf(make([]float32, v.Batch*v.Rows*v.Cols), v.Batch, v.Rows, v.Cols)
	}
	return HostOf(make([]float64, v.Batch*v.Rows*v.Cols), v.Batch, v.Rows, v.Cols)
}

// crossing returns the bytes of a contiguous host matrix, and counts them as traffic.
func (s *Scope) crossing(h Host) []byte {
	size := int64(h.view.Batch * h.view.Rows * h.view.Cols * h.view.ElementSize())
	s.backend.transferred.Add(size)
	for largest := &s.backend.largestTransfer; ; {
		if old := largest.Load(); old >= size || largest.CompareAndSwap(old, size) {
			return h.view.Block.Host[:size]
		}
	}
}

// FromValues returns a new matrix that holds the row-major values.
func (s *Scope) FromValues(precision Precision, batch, rows, cols int, values []float64) Matrix {
	m := s.New(precision, batch, rows, cols)
	s.Upload(m, HostOf(values, batch, rows, cols))
	return m
}

// Values returns the entries of m in row-major order; after an error they are zeros.
func (s *Scope) Values(m Matrix) []float64 {
	values := make([]float64, max(m.Batch(), 0)*max(m.Rows(), 0)*max(m.Cols(), 0))
	const fewValues = 1 << 10 // which take less time to copy than a download does to start
	switch {
	case !s.usable("Values", 0, m):
	case s.backend.shared && m.Batch() == 1 && len(values) <= fewValues:
		driver.LoadMember(nil, kernels.RowMajor(values, m.Rows(), m.Cols(), m.Cols()), m.view, 0)
	default:
		s.Download(HostOf(values, m.Batch(), m.Rows(), m.Cols()), m)
	}
	return values
}
