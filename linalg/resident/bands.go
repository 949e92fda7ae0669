package resident

import (
	"cmp"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A square C whose columns differ greatly in size is decomposed one band of singular values at a time. Of each SVD the
// leading band is kept. The other right vectors are cleared of what C magnifies into that band, and decomposed again.

// bandWidth is the range of singular values that one SVD is trusted with.
const bandWidth = 1e3

// A banding is one member's way down its bands.
type banding struct {
	sigma []float64
	// lambda ends it at a band that reaches √λ, since a penalty outweighs the errors of the values below.
	lambda float64
	bandStep
	err error
}

// A bandStep says what the next band calls for.
type bandStep struct {
	done   int // values that are final
	sweeps int // of clearing
}

// newBanding takes room for the values, and about the factor by which the columns differ in size.
func newBanding(sigma []float64, spread, lambda float64) *banding {
	const digitsPerSweep = 12
	sweeps := 1 + int(math.Log10(min(spread, math.MaxFloat64))/digitsPerSweep)
	return &banding{sigma: sigma, lambda: lambda, bandStep: bandStep{sweeps: sweeps}}
}

// advance takes the values that were not final from their SVD, and moves past the leading band.
func (b *banding) advance(values []float64, err error) {
	copy(b.sigma[b.done:], values)
	floor := values[0] / bandWidth
	b.done, b.err = b.done+countAbove(values, floor), err
	if err != nil || !(values[0] > 0) || square(floor) <= b.lambda {
		b.done = len(b.sigma)
	}
}

// decomposeByBands returns the factors of each C = U·diag(sigma)·Vᵀ, and fills each member's sigma.
func decomposeByBands(s *backend.Scope, c backend.Matrix, each []*banding) (u, v backend.Matrix) {
	u, v = decomposeRest(s, c, each)
	for s.Err() == nil {
		step := slices.MinFunc(each, func(a, b *banding) int { return cmp.Compare(a.done, b.done) }).bandStep
		if step.done == c.Rows() {
			break
		}
		due := groupWhere(each, func(b *banding) bool { return b.bandStep == step })
		t := s.Nested()
		partU, partV := due.gather(t, u), due.gather(t, v)
		takeNextBand(t, due.gather(t, c), partU, partV, due.items)
		due.scatter(t, u, partU)
		due.scatter(t, v, partV)
		t.Close()
	}
	return u, v
}

// takeNextBand does so for members that have come to the same step.
func takeNextBand(s *backend.Scope, c, u, v backend.Matrix, each []*banding) {
	n, done := c.Rows(), each[0].done
	restU, restV := u.ColRange(done, n), v.ColRange(done, n)
	kept := rowsOf(s, each, func(b *banding) []float64 { return b.sigma[:done] })
	for range each[0].sweeps {
		leak := s.Product(u.ColRange(0, done).T(), s.Product(c, restV))
		s.Divide(leak, leak, kept.T())
		s.Gemm(-1, v.ColRange(0, done), leak, 1, restV)
	}
	left, right := decomposeRest(s, s.Product(restU.T(), s.Product(c, restV)), each)
	s.Copy(restU, s.Product(restU, left))
	s.Copy(restV, s.Product(restV, right))
}

// decomposeRest returns the singular vectors of what is left of each C, and advances its member.
func decomposeRest(s *backend.Scope, rest backend.Matrix, each []*banding) (u, v backend.Matrix) {
	u, sigma, vt, reports := ThinSVD(s, rest, true, Options{})
	values := s.Values(sigma)
	for i, b := range each {
		b.advance(piece(values, i, sigma.Cols()), reports[i].Err)
	}
	return u, vt.T()
}
