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

func inRange(precision backend.Precision, magnitude float64) bool {
	limit := math.Ldexp(1, safeExponent(precision))
	return magnitude <= limit && magnitude >= 1/limit
}

func exponentOf(v float64) int {
	_, exponent := math.Frexp(v)
	return exponent
}

// A system is a batch of matrices A, checked and scaled by powers of two.
type system struct {
	// tall is Aᵀ if A is wide or square, and otherwise A. Below it is the m×n T, m ≥ n.
	tall    backend.Matrix
	wide    bool
	gram    backend.Matrix // the lower triangle of TᵀT, if wanted
	members []*member
}

// newSystem prepares a for penalties up to lambda. The diagonal of the Gram matrix
// shows that the entries are finite and in range without another pass over them.
func newSystem(s *backend.Scope, a backend.Matrix, lambda float64, wantGram bool) system {
	sys := system{wide: a.Rows() <= a.Cols(), members: newMembers(a.Batch())}
	precision, n := a.Precision(), min(a.Rows(), a.Cols())
	tame := lambda < 1 || inRange(precision, math.Sqrt(lambda))
	if sys.tall = sys.orient(a); wantGram {
		sys.gram = s.New(precision, a.Batch(), n, n)
		s.Syrk(1, sys.tall.T(), 0, sys.gram)
		outside := func(square float64) bool { return !inRange(precision, math.Sqrt(square)) }
		if tame && !slices.ContainsFunc(rowValues(s, backend.Largest, sys.gram.Diagonal()), outside) {
			return sys
		}
	}
	exponents := make([]int, a.Batch())
	for i, largest := range s.Reduce(backend.Largest, a) {
		if !finite(largest) {
			sys.members[i].Err = locate(s, "A", a.Member(i))
		} else if !tame || !inRange(precision, math.Abs(largest)) {
			sys.members[i].exponent = exponentOf(largest)
			exponents[i] = -exponentOf(largest)
		}
	}
	if anyNonZero(exponents) {
		scaled := s.Clone(precision, a)
		scaleColumns(s, scaled, exponents)
		if sys.tall = sys.orient(scaled); wantGram {
			s.Syrk(1, sys.tall.T(), 0, sys.gram)
		}
	}
	return sys
}

// orient turns A into T, and T into A.
func (sys system) orient(m backend.Matrix) backend.Matrix {
	if sys.wide {
		return m.T()
	}
	return m
}

// scaleTargets checks b and returns it with every column in range.
func (sys system) scaleTargets(s *backend.Scope, b backend.Matrix) backend.Matrix {
	k := b.Cols()
	exponents, faults := make([]int, b.Batch()*k), make([]error, b.Batch())
	for at, largest := range rowValues(s, backend.Largest, b.T()) {
		if i := at / k; !finite(largest) && faults[i] == nil {
			faults[i] = locate(s, "B", b.Member(i))
		} else if !inRange(b.Precision(), math.Abs(largest)) {
			exponents[at] = exponentOf(largest)
		}
	}
	scaled := anyNonZero(exponents)
	for i, m := range sys.members {
		i %= b.Batch()
		if m.Err == nil {
			m.Err = faults[i]
		}
		if scaled {
			m.targets = slices.Clone(exponents[i*k : (i+1)*k])
		}
	}
	if scaled {
		for at := range exponents {
			exponents[at] *= -1
		}
		b = s.Clone(b.Precision(), b)
		scaleColumns(s, b, exponents)
	}
	return b
}

// penalty returns λ in the member's scale. One that dwarfs A gives X = AᵀB/λ, so
// it is divided by a further 2^excess to stay in range, and X is divided later.
func (m *member) penalty(precision backend.Precision, lambda float64) (scaled float64, excess int) {
	if lambda > 0 {
		excess = max(0, exponentOf(lambda)-2*m.exponent-2*safeExponent(precision)-30)
	}
	return math.Ldexp(lambda, -2*m.exponent-excess), excess
}

// target returns the power of two that column j of [B B ...] was divided by.
func (m *member) target(j int) int {
	if m.targets == nil {
		return 0
	}
	return m.targets[j%len(m.targets)]
}

// unscale turns solutions of the scaled problems into the caller's, where column j
// of member i had the penalty lambda(i, j). It fails the members that overflow.
func (p problem) unscale(s *backend.Scope, lambda func(i, j int) float64) {
	if s.Err() != nil {
		return
	}
	members, x, k := p.members, p.x, p.x.Cols()
	exponents := make([]int, len(members)*k)
	for i, m := range members {
		for j := range k {
			_, excess := m.penalty(x.Precision(), lambda(i, j))
			exponents[i*k+j] = m.target(j) - m.exponent - excess
		}
	}
	if anyNonZero(exponents) || p.Cutoff != 0 {
		scaleColumns(s, x, exponents)
		failOverflow(s, members, x)
	}
	blankFailures(s, members, x)
}

func failOverflow(s *backend.Scope, members []*member, result backend.Matrix) {
	for i, largest := range s.Reduce(backend.Largest, result) {
		if !finite(largest) && members[i].Err == nil {
			members[i].Err = fmt.Errorf("the result is %w: it overflows %v; rescale the input", ErrNotFinite, result.Precision())
		}
	}
}

func anyNonZero(values []int) bool {
	return slices.ContainsFunc(values, func(v int) bool { return v != 0 })
}

// scaleColumns multiplies m by 2^exponents, given for each member or each column
// of each member, in steps that the precision can hold.
func scaleColumns(s *backend.Scope, m backend.Matrix, exponents []int) {
	most := 6 * safeExponent(m.Precision())
	for left := slices.Clone(exponents); anyNonZero(left); {
		factors := make([]float64, len(left))
		for i := range left {
			step := max(-most, min(left[i], most))
			factors[i], left[i] = math.Ldexp(1, step), left[i]-step
		}
		row := s.FromValues(m.Precision(), m.Batch(), 1, len(left)/m.Batch(), factors)
		s.Multiply(m, m, row)
		s.Free(row)
	}
}

// locate names the first entry of one matrix that is not finite.
func locate(s *backend.Scope, name string, m backend.Matrix) error {
	bad := func(v float64) bool { return !finite(v) }
	i := max(0, slices.IndexFunc(rowValues(s, backend.Largest, m), bad))
	row := s.Values(m.RowRange(i, i+1))
	j := max(0, slices.IndexFunc(row, bad))
	return fmt.Errorf("%s is %w: it holds %v at row %d, column %d (counting from 0); remove or replace that entry", name, ErrNotFinite, row[j], i, j)
}
