package backend

import "github.com/ridgeless/ridgeless/backend/internal/driver"

// A RoundTrip takes thin matrices through A and back: Z = Alpha·A·X + B, and then Y = AᵀZ.
// An absent X or B stands for zeros, and an absent Z or Y is not wanted. Z may be B.
type RoundTrip struct {
	Alpha      float64
	X, B, Z, Y Matrix
}

// A roundTripper is a queue that can take a round trip in one reading of A. Absent operands have no block.
type roundTripper interface {
	RoundTrip(alpha float64, a, x, b, z, y driver.Matrix) error
}

// TakeRoundTrip does both products. A may be in float32 where the rest are in float64.
func (s *Scope) TakeRoundTrip(a Matrix, trip RoundTrip) {
	const cachedBytes, fewColumns = 1 << 19, 16
	outputs, inputs := given(trip.Z, trip.Y), given(trip.X, trip.B)
	if !s.require(len(outputs) > 0 && len(inputs) > 0, "TakeRoundTrip", "no input or no output", a) {
		return
	}
	out := outputs[0]
	fits := trip.fits(a, out.Cols()) && a.Precision().Size() <= out.Precision().Size()
	fits = fits && (a.Batch() == out.Batch() || a.Batch() == 1)
	if !s.usable("TakeRoundTrip", 0, a) || !s.conform("TakeRoundTrip", fits, len(outputs), append(outputs, inputs...)...) {
		return
	}
	tripper, fuses := s.queue.(roundTripper)
	cached := a.Rows()*a.Cols()*a.Precision().Size() <= cachedBytes
	pays := a.Precision() != out.Precision() || !cached && out.Cols() <= fewColumns
	if !fuses || !pays {
		s.takeTripByProducts(a, trip, out)
		return
	}
	view := func(m Matrix) driver.Matrix {
		if m.Batch() == 0 {
			return driver.Matrix{}
		}
		return operand(m, out.Batch())
	}
	s.Fail(tripper.RoundTrip(trip.Alpha, view(a), view(trip.X), view(trip.B), view(trip.Z), view(trip.Y)))
}

// fits reports whether the operands that are present suit A, and have k columns.
func (trip RoundTrip) fits(a Matrix, k int) bool {
	has := func(m Matrix, rows int) bool { return m.Batch() == 0 || m.is(rows, k) }
	return has(trip.X, a.Cols()) && has(trip.B, a.Rows()) && has(trip.Z, a.Rows()) && has(trip.Y, a.Cols())
}

func (s *Scope) takeTripByProducts(a Matrix, trip RoundTrip, out Matrix) {
	if a.Precision() != out.Precision() {
		a = s.Clone(out.Precision(), a)
		defer s.Free(a)
	}
	z := trip.Z
	switch {
	case z.Batch() > 0:
	case trip.X.Batch() == 0:
		z = trip.B
	default:
		z = s.New(out.Precision(), out.Batch(), a.Rows(), out.Cols())
		defer s.Free(z)
	}
	beta := 0.0
	if trip.B.Batch() > 0 {
		beta = 1
	}
	if beta != 0 && z != trip.B {
		s.Copy(z, trip.B)
	}
	if trip.X.Batch() > 0 {
		s.Gemm(trip.Alpha, a, trip.X, beta, z)
	}
	if trip.Y.Batch() > 0 {
		s.Gemm(1, a.T(), z, 0, trip.Y)
	}
}

// given returns those of two matrices that are present.
func given(first, second Matrix) []Matrix {
	both := make([]Matrix, 0, 4)
	for _, m := range [...]Matrix{first, second} {
		if m.Batch() > 0 {
			both = append(both, m)
		}
	}
	return both
}
