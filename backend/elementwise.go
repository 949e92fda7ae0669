package backend

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// broadcast stretches each dimension of m that is 1 to that of dst, as NumPy does.
func broadcast(m, dst Matrix) (v driver.Matrix, ok bool) {
	v = m.view
	if v.Batch == 1 {
		v.Batch, v.BatchStride = dst.Batch(), 0
	}
	if v.Rows == 1 && dst.Rows() > 1 {
		v.Rows, v.RowStride = dst.Rows(), 0
	}
	if v.Cols == 1 && dst.Cols() > 1 {
		v.Cols, v.ColStride = dst.Cols(), 0
	}
	return v, v.Batch == dst.Batch() && dst.is(v.Rows, v.Cols)
}

// Copy sets dst = src, converting the precision. Here and in the other element-wise
// primitives an input's dimensions of 1 are broadcast. src must not overlap dst.
func (s *Scope) Copy(dst, src Matrix) {
	from, fits := broadcast(src, dst)
	if s.usable("Copy", 1, dst, src) && s.require(fits, "Copy", "shapes that do not fit", dst, src) {
		s.Fail(s.queue.Copy(dst.view, from))
	}
}

// A memberCopier is a queue that copies scattered members in one step.
type memberCopier interface {
	CopyMembers(dst, src driver.Matrix, pairs [][2]int) error
}

// CopyMembers copies member from of src to member to of dst, for each pair {to, from}. No two may have the same to.
func (s *Scope) CopyMembers(dst, src Matrix, pairs [][2]int) {
	outside := func(pair [2]int) bool {
		return min(pair[0], pair[1]) < 0 || pair[0] >= dst.Batch() || pair[1] >= src.Batch()
	}
	fits := dst.is(src.Rows(), src.Cols()) && !slices.ContainsFunc(pairs, outside)
	if !s.usable("CopyMembers", 1, dst, src) || !s.require(fits, "CopyMembers", "members that do not fit", dst, src) {
		return
	}
	if queue, inOneStep := s.queue.(memberCopier); inOneStep && len(pairs) > 0 {
		s.Fail(queue.CopyMembers(dst.view, src.view, pairs))
		return
	}
	for _, pair := range pairs {
		s.Copy(dst.Member(pair[0]), src.Member(pair[1]))
	}
}

// Clone returns a new row-major copy of m in the given precision.
func (s *Scope) Clone(precision Precision, m Matrix) Matrix {
	clone := s.New(precision, m.Batch(), m.Rows(), m.Cols())
	s.Copy(clone, m)
	return clone
}

// Fill sets every entry of dst to value.
func (s *Scope) Fill(dst Matrix, value float64) {
	if s.usable("Fill", 1, dst) {
		s.Fail(s.queue.Fill(dst.view, kernels.Whole, value))
	}
}

// ZeroAboveDiagonal clears the entries (i, j) of a with j > i.
func (s *Scope) ZeroAboveDiagonal(a Matrix) {
	if s.usable("ZeroAboveDiagonal", 1, a) && a.Cols() > 1 {
		s.Fail(s.queue.Fill(a.ColRange(1, a.Cols()).view, kernels.Upper, 0))
	}
}

// MirrorLower copies the lower triangle of the square a over the upper.
func (s *Scope) MirrorLower(a Matrix) {
	if s.conform("MirrorLower", a.Rows() == a.Cols(), 1, a) {
		s.Fail(s.queue.MirrorLower(a.view))
	}
}

// A Stream names an endless matrix of standard normals, the same on every backend
// and in every release. docs/architecture.md defines it.
type Stream struct {
	Seed        uint64
	Trial, Role uint32
}

// FillNormal sets the row-major dst to scale times the stream's rows from firstRow
// on. Member k draws from trial stream.Trial+k.
func (s *Scope) FillNormal(dst Matrix, stream Stream, firstRow int, scale float64) {
	view, ok := asRowMajor(dst)
	if s.conform("FillNormal", ok && firstRow >= 0 && uint64(firstRow+dst.Rows()) <= math.MaxUint32, 1, dst) {
		s.Fail(s.queue.FillNormal(view, kernels.Stream(stream), firstRow, scale))
	}
}

func (s *Scope) apply(primitive string, op driver.MapOp, dst, a, b Matrix, alpha, beta float64) {
	left, leftFits := broadcast(a, dst)
	right, rightFits := broadcast(b, dst)
	if s.conform(primitive, leftFits && rightFits, 1, dst, a, b) {
		s.Fail(s.queue.Map(op, dst.view, left, right, alpha, beta))
	}
}

// Affine sets dst = alpha·a + beta, entry by entry. Here and below dst may be an input.
func (s *Scope) Affine(dst Matrix, alpha float64, a Matrix, beta float64) {
	s.apply("Affine", driver.Affine, dst, a, a, alpha, beta)
}

// Add sets dst = alpha·a + beta·b.
func (s *Scope) Add(dst Matrix, alpha float64, a Matrix, beta float64, b Matrix) {
	s.apply("Add", driver.Add, dst, a, b, alpha, beta)
}

// Multiply sets dst = a·b, entry by entry.
func (s *Scope) Multiply(dst, a, b Matrix) { s.apply("Multiply", driver.Multiply, dst, a, b, 1, 0) }

// Divide sets dst = a/b, entry by entry.
func (s *Scope) Divide(dst, a, b Matrix) { s.apply("Divide", driver.Divide, dst, a, b, 1, 0) }

// FlipSign sets dst = −a where b is negative, and a elsewhere.
func (s *Scope) FlipSign(dst, a, b Matrix) { s.apply("FlipSign", driver.FlipSign, dst, a, b, 1, 0) }

// Sine sets dst = alpha·sin(a + b), entry by entry.
func (s *Scope) Sine(dst Matrix, alpha float64, a, b Matrix) {
	s.apply("Sine", driver.Sine, dst, a, b, alpha, 0)
}

// Erf sets dst = alpha·erf(a), entry by entry, which turns normal draws into uniform ones.
func (s *Scope) Erf(dst Matrix, alpha float64, a Matrix) {
	s.apply("Erf", driver.Erf, dst, a, a, alpha, 0)
}

// Max sets dst to the greater of a and b, entry by entry, or to NaN where either is.
func (s *Scope) Max(dst, a, b Matrix) { s.apply("Max", driver.Max, dst, a, b, 1, 0) }

// Clamp sets dst to the nearest number to a in [low, high], entry by entry. NaN stays NaN.
// With low = 0 and high = +Inf it is the ReLU.
func (s *Scope) Clamp(dst, a Matrix, low, high float64) {
	if s.require(low <= high, "Clamp", "bounds that are NaN or out of order", a) {
		s.apply("Clamp", driver.Clamp, dst, a, a, low, high)
	}
}

// Exp sets dst = alpha·exp(a), entry by entry.
func (s *Scope) Exp(dst Matrix, alpha float64, a Matrix) {
	s.apply("Exp", driver.Exp, dst, a, a, alpha, 0)
}

// Sqrt sets dst = alpha·√a, entry by entry. It is NaN where a is negative.
func (s *Scope) Sqrt(dst Matrix, alpha float64, a Matrix) {
	s.apply("Sqrt", driver.Sqrt, dst, a, a, alpha, 0)
}

// Tanh sets dst = alpha·tanh(a), entry by entry.
func (s *Scope) Tanh(dst Matrix, alpha float64, a Matrix) {
	s.apply("Tanh", driver.Tanh, dst, a, a, alpha, 0)
}

// Cos sets dst = alpha·cos(a), entry by entry.
func (s *Scope) Cos(dst Matrix, alpha float64, a Matrix) {
	s.apply("Cos", driver.Cos, dst, a, a, alpha, 0)
}

// Acos sets dst = alpha·acos(a), entry by entry. It is NaN outside [−1, 1], so
// [Scope.Clamp] a computed cosine first.
func (s *Scope) Acos(dst Matrix, alpha float64, a Matrix) {
	s.apply("Acos", driver.Acos, dst, a, a, alpha, 0)
}

// A Reduction turns many entries into one, working in float64.
type Reduction int

// The reductions. Largest is the first entry of the greatest magnitude, with its
// sign, or NaN if any entry is NaN.
const (
	Sum        = Reduction(driver.Sum)
	SumSquares = Reduction(driver.SumSquares)
	Largest    = Reduction(driver.Largest)
)

// ReduceRows returns a new float64 column with the reduction of each row of a.
func (s *Scope) ReduceRows(op Reduction, a Matrix) Matrix {
	dst := s.New(Float64, a.Batch(), a.Rows(), 1)
	if s.usable("ReduceRows", 0, a) && s.require(op >= Sum && op <= Largest, "ReduceRows", "an unknown reduction", a) {
		s.Fail(s.queue.ReduceRows(driver.ReduceOp(op), dst.view, a.view))
	}
	return dst
}

// shortRow is a length below which the CPU reduces contiguous rows faster as one.
const shortRow = 1024

// Reduce returns the reduction of each whole member of a.
func (s *Scope) Reduce(op Reduction, a Matrix) []float64 {
	t := s.Nested()
	defer t.Close()
	combine := Sum
	if op == Largest {
		combine = Largest
	}
	if v := a.view; v.ColStride == 1 && v.RowStride == v.Cols && v.Cols < shortRow && s.backend.shared {
		a.view.Rows, a.view.Cols, a.view.RowStride = 1, v.Rows*v.Cols, v.Rows*v.Cols
	}
	byRows := t.ReduceRows(op, a)
	if a.Rows() == 1 {
		return t.Values(byRows)
	}
	return t.Values(t.ReduceRows(combine, byRows.T()))
}
