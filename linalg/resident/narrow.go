package resident

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// float32 is a storage format. Its arithmetic is twice as fast, but serves only
// well-conditioned members, and a failed attempt costs half of a solve in float64.
// So a sample of each member decides, before the first large product.

const (
	// narrowWork is the m·n² below which float32 saves less than the sample costs.
	narrowWork = 1 << 22
	// A promising sample has a κ of at most sampleLimit, or samplePathLimit for a path.
	// One of independent entries has about 3.
	sampleLimit, samplePathLimit = 8, 5
)

// chooseNarrow selects the members that are worth trying in float32.
func (t *task) chooseNarrow(s *backend.Scope) selection {
	long, short := t.sides()
	worthwhile := float64(long)*square(float64(short)) >= narrowWork && t.a.Batch() == len(t.members)
	plain := !t.framed() && !t.Kernel && t.Route != SVD
	summable := long <= longestPlainSum || sumsInBlocks(s)
	if t.a.Precision() != backend.Float32 || !worthwhile || !plain || !summable || s.Err() != nil {
		return selection{}
	}
	// Fewer rows alone make a sample worse than the whole. So its limit rises from sampleLimit,
	// for a quarter of the columns, to narrowLimit for all of them.
	share := float64(t.sample().Cols()) / float64(short)
	beyondQuarter := max(0, share-0.25) / 0.75
	partLimit := sampleLimit + beyondQuarter*(narrowLimit-sampleLimit)
	wholeLimit := float64(narrowLimit)
	if t.offersProbation() && !t.offersMixed(s) {
		wholeLimit = probationLimit
	}
	if t.spectral {
		wholeLimit, partLimit = math.Sqrt(narrowPathLoss/2), samplePathLimit
	}
	return t.chooseBySample(s, t.sample(), wholeLimit, partLimit)
}

func (t *task) sides() (long, short int) {
	return max(t.a.Rows(), t.a.Cols()), min(t.a.Rows(), t.a.Cols())
}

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
func (t *task) chooseBySample(parent *backend.Scope, part backend.Matrix, wholeLimit, partLimit float64) selection {
	s := parent.Nested()
	defer s.Close()
	long, short := t.sides()
	lambda := 0.0
	if len(t.lambdas) > 0 {
		lambda = floats.Min(t.lambdas)
	}
	sample := system{tall: part, members: newMembers(part.Batch())}
	blindToUnits := present(t.b) && t.a.Rows() == long && !t.spectral
	estimates := sample.estimate(s, lambda*float64(part.Rows())/float64(long), blindToUnits)
	return choose(t.members, func(m *member) bool {
		meanSquare := floats.Sum(sample.members[m.index].diagonal) / float64(part.Rows()*part.Cols())
		shapeAllows := randomCondition(long, short, lambda/meanSquare) <= 0.8*wholeLimit
		return m.pending() && shapeAllows && estimates[m.index].condition <= partLimit
	})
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
