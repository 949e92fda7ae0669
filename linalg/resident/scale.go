package resident

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// safeExponent bounds the magnitudes, 2^±e, that need no scaling: their squares
// times a squared condition number stay far from overflow and underflow.
func safeExponent(precision backend.Precision) int {
	if precision == backend.Float32 {
		return 20
	}
	return 100
}

// safeMagnitude returns 2^safeExponent.
func safeMagnitude(precision backend.Precision) float64 {
	const bias, fractionBits = 1023, 52
	return math.Float64frombits(uint64(bias+safeExponent(precision)) << fractionBits)
}

// within reports whether a magnitude lies between 1/limit and limit.
func within(limit, magnitude float64) bool { return magnitude <= limit && magnitude*limit >= 1 }

func inRange(precision backend.Precision, magnitude float64) bool {
	return within(safeMagnitude(precision), magnitude)
}

// withinHeadroom is within, but allows a magnitude so many times larger.
func withinHeadroom(limit, headroom, magnitude float64) bool {
	return magnitude <= limit*headroom && magnitude*limit >= 1
}

func exponentOf(v float64) int {
	_, exponent := math.Frexp(v)
	return exponent
}

// A scalingRule reports whether to scale a member, given whether its largest entry is out of range.
type scalingRule func(m *member, outOfRange bool) bool

// bringInRange fails the members of a that are not finite. It returns a itself, or a
// copy in which the members that the rule picks are near 1.
func bringInRange(s *backend.Scope, members []*member, a backend.Matrix, scales scalingRule) backend.Matrix {
	exponents := make([]int, len(members))
	largest := s.Reduce(backend.Largest, a)
	for i, m := range members {
		switch {
		case !finite(largest[i]):
			m.Err = locate(s, "A", a.Member(i))
		case scales(m, !inRange(a.Precision(), math.Abs(largest[i]))):
			m.exponent = exponentOf(largest[i])
			exponents[i] = -m.exponent
		}
	}
	return scaledCopy(s, a, exponents)
}

// scaleTargets fails the members whose b is not finite, and returns b with every column in range.
func scaleTargets(s *backend.Scope, members []*member, b backend.Matrix) backend.Matrix {
	sizes, limit := rowValues(s, backend.Largest, b.T()), safeMagnitude(b.Precision())
	if !slices.ContainsFunc(sizes, func(size float64) bool { return size != 0 && !within(limit, math.Abs(size)) }) {
		return b
	}
	k := b.Cols()
	exponents := make([]int, b.Batch()*k)
	faults := map[int]error{}
	for at, largest := range sizes {
		switch i := at / k; {
		case !finite(largest) && faults[i] == nil:
			faults[i] = locate(s, "B", b.Member(i))
		case !inRange(b.Precision(), math.Abs(largest)):
			exponents[at] = exponentOf(largest)
		}
	}
	scaled := anyNonZero(exponents)
	for i, m := range members {
		if m.Err == nil {
			m.Err = faults[i%b.Batch()]
		}
		if scaled {
			m.targets = slices.Clone(piece(exponents, i%b.Batch(), k))
		}
	}
	for at := range exponents {
		exponents[at] *= -1
	}
	return scaledCopy(s, b, exponents)
}

// penalty returns λ in the member's scale. One that dwarfs A gives X = AᵀB/λ, so
// it is divided by a further 2^excess to stay in range, and X is divided later.
func (m *member) penalty(precision backend.Precision, lambda float64) (scaled float64, excess int) {
	if m.penaltyExponent == 0 && inRange(precision, lambda) {
		return lambda, 0
	}
	if lambda > 0 {
		excess = max(0, exponentOf(lambda)-m.penaltyExponent-2*safeExponent(precision)-30)
	}
	return math.Ldexp(lambda, -m.penaltyExponent-excess), excess
}

// target returns the power of two that column j of [B B ...] was divided by.
func (m *member) target(j int) int {
	if m.targets == nil {
		return 0
	}
	return m.targets[j%len(m.targets)]
}

// failOverflow fails the solved members whose result is not finite.
func failOverflow(s *backend.Scope, members []*member, result backend.Matrix) {
	for i, largest := range s.Reduce(backend.Largest, result) {
		if m := members[i]; !finite(largest) && m.solved && m.Err == nil {
			m.Err = fmt.Errorf("the result is %w: it overflows %v; rescale the input", ErrNotFinite, result.Precision())
		}
	}
}

func anyNonZero(values []int) bool {
	return slices.ContainsFunc(values, func(v int) bool { return v != 0 })
}

// scaledCopy is scaleColumns on a copy, or m itself if the exponents are all zero.
func scaledCopy(s *backend.Scope, m backend.Matrix, exponents []int) backend.Matrix {
	if !anyNonZero(exponents) {
		return m
	}
	scaled := newInLayout(s, m, m.Batch())
	scaleInto(s, scaled, m, exponents)
	return scaled
}

// scaleColumns multiplies m by 2^exponents, given for each member or each column
// of each member, in steps that the precision can hold.
func scaleColumns(s *backend.Scope, m backend.Matrix, exponents []int) { scaleInto(s, m, m, exponents) }

// scaleInto puts the product in dst, unless the exponents are all zero.
func scaleInto(s *backend.Scope, dst, m backend.Matrix, exponents []int) {
	most := 6 * safeExponent(m.Precision())
	for left := slices.Clone(exponents); anyNonZero(left); {
		factors := make([]float64, len(left))
		for i := range left {
			step := max(-most, min(left[i], most))
			factors[i] = math.Ldexp(1, step)
			left[i] -= step
		}
		row := s.FromValues(m.Precision(), m.Batch(), 1, len(left)/m.Batch(), factors)
		s.Multiply(dst, m, row)
		s.Free(row)
		m = dst
	}
}

// locate names the first entry of one matrix that is not finite.
func locate(s *backend.Scope, name string, m backend.Matrix) error {
	bad := func(v float64) bool { return !finite(v) }
	i := max(0, slices.IndexFunc(rowValues(s, backend.Largest, m), bad))
	row := s.Values(m.RowRange(i, i+1))
	j := max(0, slices.IndexFunc(row, bad))
	return fmt.Errorf("%s is %w: it holds %v at row %d, column %d (counting from 0); remove or replace that entry",
		name, ErrNotFinite, row[j], i, j)
}
