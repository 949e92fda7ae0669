package linalg

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/ridgeless/ridgeless/backend"
)

// Into returns a solver that writes its results into the given batches, and returns
// those, rather than new ones. Give them in the order of the result's fields:
//
//	Pinv, Ridge, RidgePerTarget, RidgePerMember   X
//	SVD, TruncatedSVD                             U, S, Vt
//	SingularValues                                S
//	RidgePath                                     each batch of X, LeaveOneOut, GCV
//
// Each needs its result's shape and precision, and may have any strides. None may share
// an entry with another, or lie within the span of an input. After an error that
// is no [BatchError], they may be partly written.
func (s Solver) Into(results ...Batch) Solver {
	results = slices.Clone(results)
	s.into = &results
	return s
}

// A result describes one batch that a call returns.
type result struct {
	name      string
	precision backend.Precision
	shape     [3]int
}

// room checks the solver, and returns a batch for each result: the caller's, or a new one.
func (s Solver) room(ctx context.Context, inputs []Batch, wanted ...result) ([]Batch, error) {
	if err := s.check(ctx); err != nil {
		return nil, err
	}
	if s.into != nil {
		return *s.into, checkRoom(*s.into, inputs, wanted)
	}
	if err := checkResultSize(wanted); err != nil {
		return nil, err
	}
	heapBallast.count(int(sizeOf(wanted)))
	batches := make([]Batch, len(wanted))
	for i, r := range wanted {
		batches[i] = newBatch(r.precision, r.shape[0], r.shape[1], r.shape[2])
	}
	return batches, nil
}

func newBatch(precision backend.Precision, members, rows, cols int) Batch {
	if precision == backend.Float32 {
		return FromSlice(newEntries[float32](members*rows*cols), members, rows, cols)
	}
	return FromSlice(newEntries[float64](members*rows*cols), members, rows, cols)
}

func newEntries[T float32 | float64](n int) []T {
	entries := unzeroed[T](n)
	askForHugePages(unsafe.Pointer(unsafe.SliceData(entries)), n*int(unsafe.Sizeof(T(0))))
	return entries
}

// sizeOf returns the bytes that results take.
func sizeOf(results []result) (bytes float64) {
	for _, r := range results {
		bytes += float64(r.shape[0]) * float64(r.shape[1]) * float64(r.shape[2]) * float64(r.precision.Size())
	}
	return bytes
}

// checkResultSize refuses results that the host cannot hold.
func checkResultSize(results []result) error {
	bytes := sizeOf(results)
	if total := uint64(backend.HostMemory()); bytes > float64(total) {
		const remedy = "ask for fewer members, targets or penalties at a time"
		return fmt.Errorf("%w: the results take %s and this process may use %s; %s",
			backend.ErrOutOfMemory, humanize.IBytes(uint64(min(bytes, math.MaxInt64))), humanize.IBytes(total), remedy)
	}
	return nil
}

// checkRoom refuses batches that cannot take the results.
func checkRoom(room, inputs []Batch, wanted []result) error {
	if len(room) != len(wanted) {
		return fmt.Errorf("the call has %d result(s), and Into was given %d; give a batch for each",
			len(wanted), len(room))
	}
	for i, b := range room {
		r := wanted[i]
		if b.shape[0] == 0 {
			return b.check("the room for " + r.name)
		}
		switch {
		case b.shape != r.shape || b.Precision() != r.precision:
			return fmt.Errorf("the room for %s is %v of shape %v; give %v of shape %v",
				r.name, b.Precision(), b.shape, r.precision, r.shape)
		case b.repeatsEntries():
			return fmt.Errorf("the room for %s has the strides %v, under which entries may coincide; "+
				"make each stride span the axes inside it", r.name, b.strides)
		case slices.ContainsFunc(inputs, b.meets):
			return fmt.Errorf("the room for %s lies within an input; give it memory of its own", r.name)
		case slices.ContainsFunc(room[max(i-2, 0):i], b.startsWith):
			return fmt.Errorf("the room for %s is also that of another result; give it memory of its own", r.name)
		}
	}
	return nil
}

// repeatsEntries reports whether some axis steps by less than the axes inside it span.
func (b Batch) repeatsEntries() bool {
	axes := [3]int{0, 1, 2}
	slices.SortFunc(axes[:], func(i, j int) int { return cmp.Compare(b.strides[i], b.strides[j]) })
	span := 1
	for _, axis := range axes {
		if b.shape[axis] > 1 && b.strides[axis] < span {
			return true
		}
		span += (b.shape[axis] - 1) * b.strides[axis]
	}
	return false
}

// span returns the addresses of the first entry and of the end of the last.
func (b Batch) span() (start, end uintptr) {
	start = uintptr(unsafe.Pointer(unsafe.SliceData(b.doubles)))
	if b.singles != nil {
		start = uintptr(unsafe.Pointer(unsafe.SliceData(b.singles)))
	}
	entries := b.offset(b.shape[0]-1, b.shape[1]-1, b.shape[2]-1) + 1
	return start, start + uintptr(entries*b.Precision().Size())
}

func (b Batch) meets(other Batch) bool {
	start, end := b.span()
	otherStart, otherEnd := other.span()
	return other.shape[0] > 0 && start < otherEnd && otherStart < end
}

func (b Batch) startsWith(other Batch) bool {
	start, _ := b.span()
	otherStart, _ := other.span()
	return start == otherStart
}

func (b Batch) offset(k, i, j int) int { return k*b.strides[0] + i*b.strides[1] + j*b.strides[2] }

// store copies m over the members from first on.
func (b Batch) store(s *backend.Scope, first int, m backend.Matrix) {
	s.Download(b.members(first, first+m.Batch()).host(), m)
}

// assign sets the first entries of a float64 batch to the row-major values.
func (b Batch) assign(values []float64) {
	rows, cols := b.shape[1], b.shape[2]
	if b.contiguous() {
		copy(b.doubles, values)
		return
	}
	for row := range len(values) / cols {
		for j, value := range values[row*cols:][:cols] {
			b.doubles[b.offset(row/rows, row%rows, j)] = value
		}
	}
}

// blank sets member k of a result to NaN.
func (b Batch) blank(k int) {
	for i := range b.shape[1] {
		for j := range b.shape[2] {
			if b.singles != nil {
				b.singles[b.offset(k, i, j)] = float32(math.NaN())
			} else {
				b.doubles[b.offset(k, i, j)] = math.NaN()
			}
		}
	}
}
