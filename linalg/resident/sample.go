package resident

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A corner of each member shows, at little cost, whether float32 is likely to serve it.

// A sampling is what the corner showed of one member.
type sampling struct{ condition, meanSquare float64 }

// sample returns a tall corner of A, or of Aᵀ if A is wide.
func (t *task) sample() backend.Matrix {
	long, short := t.sides()
	cols := min(short, max(short/4, long/32, 1))
	rows := min(long, 4*cols+64)
	if t.a.Rows() < t.a.Cols() {
		return t.a.T().Block(0, 0, rows, cols)
	}
	return t.a.Block(0, 0, rows, cols)
}

// chooseBySample selects the members whose sample has a κ of at most partLimit,
// and whose shape allows one of wholeLimit.
func (t *task) chooseBySample(s *backend.Scope, wholeLimit, partLimit float64) selection {
	long, short := t.sides()
	lambda := t.leastPenalty()
	shapeAllows := func(relativePenalty float64) bool {
		return randomCondition(long, short, relativePenalty) <= 0.8*wholeLimit
	}
	if lambda == 0 && !shapeAllows(0) {
		return selection{}
	}
	if t.samplings == nil {
		t.samplings = t.takeSamples(s)
	}
	return choosePending(t.members, func(m *member) bool {
		seen := t.samplings[m.index]
		return shapeAllows(lambda/seen.meanSquare) && seen.condition <= partLimit
	})
}

func (t *task) leastPenalty() float64 {
	if len(t.lambdas) == 0 {
		return 0
	}
	return floats.Min(t.lambdas)
}

func (t *task) takeSamples(parent *backend.Scope) []sampling {
	s := parent.Nested()
	defer s.Close()
	long, _ := t.sides()
	tall := t.a.Rows() == long
	part := convert(s, backend.Float32, t.sample())
	if t.Intercept && tall {
		part = s.Clone(backend.Float32, part)
		centreColumns(s, part)
	}
	sample := system{tall: part, members: newMembers(part.Batch())}
	blindToUnits := present(t.b) && tall && !t.spectral
	lambda := t.leastPenalty() * float64(part.Rows()) / float64(long)
	samplings := make([]sampling, part.Batch())
	for i, e := range sample.estimate(s, lambda, blindToUnits) {
		squares := floats.Sum(sample.members[i].diagonal)
		samplings[i] = sampling{condition: e.condition, meanSquare: squares / float64(part.Rows()*part.Cols())}
	}
	return samplings
}

// estimate forms the Gram matrix and estimates [T; √λ·I], with its columns scaled to norm 1 if unitColumns.
func (sys system) estimate(s *backend.Scope, lambda float64, unitColumns bool) []estimate {
	sys.formGram(s)
	s.Affine(sys.gram.Diagonal(), 1, sys.gram.Diagonal(), lambda)
	if unitColumns {
		norms := perMember(s, sys.gram.Precision(), sys.members, 1, sys.tall.Cols(), func(i int, norms []float64) {
			for j, sum := range sys.members[i].diagonal {
				norms[j] = math.Sqrt(sum + lambda)
			}
		})
		s.Divide(sys.gram, sys.gram, norms)
		s.Divide(sys.gram, sys.gram, norms.T())
	}
	_, estimates := factorGram(s, sys.gram)
	return estimates
}

// randomCondition returns the κ of a matrix of independent standard entries, which
// real data of the same shape seldom betters.
func randomCondition(long, short int, lambda float64) float64 {
	m, n := math.Sqrt(float64(long)), math.Sqrt(float64(short))
	return math.Sqrt((square(m+n) + lambda) / (square(m-n) + lambda))
}
