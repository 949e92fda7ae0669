package resident

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// The corners of each member show, at little cost, whether float32 is likely to serve it. Neighbouring
// columns are the most alike, and a table often has its measurements at one end and its dummy variables at the other.

// A sampling is what the corners showed of one member.
type sampling struct {
	condition, meanSquare float64
	// growth is the factor by which the other columns are likely to raise κ.
	growth float64
	// longest is the length that its longest column would have in the whole member.
	longest float64
	// sparse says that its first row is mostly zeros, as dummy variables are. Those often add up to columns beyond it.
	sparse bool
}

// growthSlack allows for a growth that is predicted too high.
const growthSlack = 2.5

// sampleShape returns that of the sample, which is tall.
func (t *task) sampleShape() (rows, cols int) {
	long, short := t.sides()
	cols = min(short, max(short/4, long/32, 1))
	return min(long, 4*cols+64), cols
}

// sample returns a new float32 copy of the four corners of A, or of Aᵀ if A is wide.
func (t *task) sample(s *backend.Scope) backend.Matrix {
	whole := t.a
	if whole.Rows() < whole.Cols() {
		whole = whole.T()
	}
	rows, cols := t.sampleShape()
	var sample backend.Matrix
	if whole.ColumnMajor() {
		sample = s.New(backend.Float32, whole.Batch(), cols, rows).T()
	} else {
		sample = s.New(backend.Float32, whole.Batch(), rows, cols)
	}
	for _, down := range bothEnds(rows, whole.Rows()) {
		for _, across := range bothEnds(cols, whole.Cols()) {
			corner := whole.RowRange(down.lo, down.hi).ColRange(across.lo, across.hi)
			s.Copy(sample.RowRange(down.at, down.end()).ColRange(across.at, across.end()), corner)
		}
	}
	return sample
}

// weighSample multiplies its samples by the roots of their weights, as they were given.
func (t *task) weighSample(s *backend.Scope, sample backend.Matrix) {
	if t.a.Rows() < t.a.Cols() {
		sample = sample.T()
	}
	s.Multiply(sample, sample, perMember(s, backend.Float32, t.members, sample.Rows(), 1, func(i int, roots []float64) {
		weights := t.members[i].weights
		for _, r := range bothEnds(len(roots), t.a.Rows()) {
			floats.ScaleTo(roots[r.at:r.end()], math.Ldexp(1, weights.exponent/2), weights.roots[r.lo:r.hi])
		}
	}))
}

// bothEnds returns the runs that take so many of a length, half from each end.
func bothEnds(taken, length int) []run {
	if taken == length || taken == 1 {
		return []run{{lo: 0, hi: taken}}
	}
	head := taken / 2
	return []run{{lo: 0, hi: head}, {lo: length - (taken - head), hi: length, at: head}}
}

// limitForSample goes from the first limit, for a sample with a quarter of the columns, to the second for one with all.
func (t *task) limitForSample(ofQuarter, ofAll float64) float64 {
	_, short := t.sides()
	_, cols := t.sampleShape()
	share := float64(cols) / float64(short)
	beyondQuarter := max(0, share-0.25) / 0.75
	return ofQuarter + beyondQuarter*(ofAll-ofQuarter)
}

// sampleLimits bound the κ of a member that is worth a try.
type sampleLimits struct {
	// part is for its sample, and whole for what its shape and the sample's growth foretell.
	part, whole float64
	// nearlySquare, unless 0, is a greater limit where the shape alone is to blame. That forecast is a close one.
	nearlySquare float64
}

// allowShape judges the κ of independent entries in a member's shape, given that of its sample.
func (l sampleLimits) allowShape(ifIndependent, ofSample float64) bool {
	const margin, independentSample = 0.8, 3
	return ifIndependent <= margin*l.whole || ifIndependent*max(ofSample/independentSample, 1) <= margin*l.nearlySquare
}

// chooseBySample selects the members that are within the limits.
func (t *task) chooseBySample(s *backend.Scope, limits sampleLimits) selection {
	long, short := t.sides()
	lambda := t.leastPenalty()
	if lambda == 0 && !limits.allowShape(randomCondition(long, short, 0), 1) {
		return selection{}
	}
	if t.samplings == nil {
		t.samplings = t.takeSamples(s)
	}
	return choosePending(t.members, func(m *member) bool {
		seen := t.samplings[m.index]
		restAllows := seen.condition <= sampleLimit || !seen.sparse && seen.condition*seen.growth <= growthSlack*limits.whole
		// Scaling float32 data into range would cost more than float64 arithmetic does.
		unscaled := t.data == backend.Float64 || withinHeadroom(safeMagnitude(backend.Float32), t.headroom(), seen.longest)
		shapeAllows := limits.allowShape(randomCondition(long, short, lambda/seen.meanSquare), seen.condition)
		return shapeAllows && seen.condition <= limits.part && restAllows && unscaled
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
	long, short := t.sides()
	tall := t.a.Rows() == long
	part := t.sample(s)
	firstRows := s.Values(part.RowRange(0, 1))
	if t.Intercept && tall {
		centreColumns(s, part)
	}
	if present(t.Weights) {
		t.weighSample(s, part)
	}
	sample := system{tall: part, members: newMembers(part.Batch())}
	blindToUnits := present(t.b) && tall && !t.spectral
	lambda := t.leastPenalty() * float64(part.Rows()) / float64(long)
	samplings := make([]sampling, part.Batch())
	estimates, pivots := sample.estimate(s, lambda, blindToUnits)
	for i, e := range estimates {
		squares := sample.members[i].trace()
		samplings[i] = sampling{
			condition:  e.condition,
			meanSquare: squares / float64(part.Rows()*part.Cols()),
			longest:    math.Sqrt(floats.Max(sample.members[i].diagonal) * float64(long) / float64(part.Rows())),
			growth:     extrapolatedFall(piece(pivots, i, part.Cols()), part.Rows(), short),
			sparse:     tall && part.Cols() < short && mostlyZeros(piece(firstRows, i, part.Cols())),
		}
	}
	return samplings
}

func mostlyZeros(values []float64) bool {
	return 4*floats.Count(func(v float64) bool { return v != 0 }, values) <= len(values)
}

// extrapolatedFall returns the factor, at least 1, by which a sample's pivots would fall if they went on
// to the given number of columns as they ended. Under a geometric spectrum they fall at a steady rate.
func extrapolatedFall(pivots []float64, rows, columns int) float64 {
	const shortestRun = 12 // of pivots, whose mean is steady enough
	count, run := len(pivots), len(pivots)/3
	if run < shortestRun {
		return 1
	}
	meanLog := func(lo int) float64 {
		sum := 0.0
		for j := lo; j < lo+run; j++ { // by chance alone, j columns span j/rows of the next one's square
			sum += math.Log(pivots[j] / math.Sqrt(1-float64(j)/float64(rows)))
		}
		return sum / float64(run)
	}
	rate := (meanLog(count-2*run) - meanLog(count-run)) / float64(run)
	return max(1, math.Exp(rate*float64(columns-count)))
}

// estimate forms the Gram matrix and estimates [T; √λ·I], with its columns scaled to norm 1 if unitColumns.
// Its pivots are the share of each column's norm that lies outside the span of those before it.
func (sys system) estimate(s *backend.Scope, lambda float64, unitColumns bool) (estimates []estimate, pivots []float64) {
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
	r, estimates := factorGram(s, sys.gram)
	pivots = s.Values(r.Diagonal())
	if !unitColumns {
		for i, m := range sys.members {
			for j, sum := range m.diagonal {
				pivots[i*r.Cols()+j] /= math.Sqrt(sum + lambda)
			}
		}
	}
	return estimates, pivots
}

// randomCondition returns the κ of a matrix of independent standard entries, which
// real data of the same shape seldom betters.
func randomCondition(long, short int, lambda float64) float64 {
	m, n := math.Sqrt(float64(long)), math.Sqrt(float64(short))
	return math.Sqrt((square(m+n) + lambda) / (square(m-n) + lambda))
}
