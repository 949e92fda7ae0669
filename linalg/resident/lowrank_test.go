package resident

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

// A plantedSVD is U·diag(sigma)·Vᵀ in float64.
type plantedSVD struct {
	u, v  backend.Matrix
	sigma []float64
}

func plantSVD(s *backend.Scope, rows, cols int, sigma []float64) plantedSVD {
	u, _ := s.QR(normals(s, 1, 1, rows, len(sigma)), true)
	v, _ := s.QR(normals(s, 2, 1, cols, len(sigma)), true)
	return plantedSVD{u, v, sigma}
}

func (a plantedSVD) matrix(s *backend.Scope) backend.Matrix {
	return s.Product(scaledColumns(s, a.u, a.sigma), a.v.T())
}

// ridgeOperator returns (AᵀA + λI)⁺Aᵀ for the first rank triplets.
func (a plantedSVD) ridgeOperator(s *backend.Scope, rank int, lambda float64) backend.Matrix {
	filter := make([]float64, len(a.sigma))
	for j, sigma := range a.sigma[:rank] {
		filter[j] = sigma / (sigma*sigma + lambda)
	}
	return s.Product(scaledColumns(s, a.v, filter), a.u.T())
}

// giveWeakestDirectionItsShare sets b's part along the last left singular vector to 1, a normal's usual size.
// Any method errs by ε·κ·|residual|/that part, so one that is nearly 0 by chance would void a bound of ε·κ.
func (a plantedSVD) giveWeakestDirectionItsShare(s *backend.Scope, b backend.Matrix) {
	weakest := a.u.ColRange(len(a.sigma)-1, len(a.sigma))
	part := s.Values(s.Product(weakest.T(), b))[0]
	s.Add(b, 1, b, 1-part, weakest)
}

// relativeGap returns |got − want| / |want| in the Frobenius norm.
func relativeGap(s *backend.Scope, got, want backend.Matrix) float64 {
	difference := s.Clone(backend.Float64, got)
	s.Add(difference, 1, difference, -1, want)
	return math.Sqrt(s.Reduce(backend.SumSquares, difference)[0] / s.Reduce(backend.SumSquares, want)[0])
}

func fallingTo(count int, last float64) []float64 {
	return tabulate(count, func(j float64) float64 { return math.Pow(last, j/float64(max(count-1, 1))) })
}

func solveLowRank(s *backend.Scope, p lowRankProblem) (backend.Matrix, Report, bool) {
	columns := p.a.Rows()
	if present(p.b) {
		columns = p.b.Cols()
	}
	x := s.New(p.a.Precision(), 1, p.a.Cols(), columns)
	outcome := p.solve(s, x)
	return x, outcome.Report, outcome.solved
}

func TestLowRankMatchesTheTruncatedSVD(t *testing.T) {
	const long, short = 170, 110
	noisy := func(level float64) []float64 {
		return slices.Concat(fallingTo(30, 0.1), slices.Repeat([]float64{level}, short-30))
	}
	for _, c := range []struct {
		precision backend.Precision
		sigma     []float64
		rank      int
		cutoff    float64
	}{
		{backend.Float64, fallingTo(1, 1), 1, 4e-14},
		{backend.Float64, fallingTo(25, 0.2), 25, 4e-14},
		{backend.Float64, fallingTo(short-1, 0.1), short - 1, 4e-14},
		{backend.Float64, fallingTo(short-1, 1e-4), short - 1, 4e-14},
		{backend.Float64, fallingTo(60, 1e-11), 60, 4e-14},
		{backend.Float64, fallingTo(short, 1e-9), short, 4e-14},
		{backend.Float64, noisy(1e-9), 30, 1e-6},
		{backend.Float64, noisy(1e-4), 30, 1e-2},
		{backend.Float32, fallingTo(25, 0.2), 25, 1e-6},
		{backend.Float32, fallingTo(short-1, 0.1), short - 1, 2e-5},
		{backend.Float32, fallingTo(40, 1e-3), 40, 2e-5},
	} {
		for _, shape := range [][2]int{{long, short}, {short, long}, {short, short}} {
			s := newScope(t)
			planted := plantSVD(s, shape[0], shape[1], c.sigma)
			a, b := planted.matrix(s), normals(s, 3, 1, shape[0], 3)
			condition := 1 / c.sigma[c.rank-1]
			check := func(what string, p lowRankProblem, want backend.Matrix) {
				p.a, p.cutoff, p.deficient = s.Clone(c.precision, a), c.cutoff, true
				x, report, ok := solveLowRank(s, p)
				name := fmt.Sprintf("%s, %v, %v of rank %d, κ = %.0e", what, c.precision, shape, c.rank, condition)
				if !ok || report.Rank != c.rank {
					t.Errorf("%s: solved is %v, with %+v and error %v", name, ok, report, s.Err())
					return
				}
				if gap := relativeGap(s, x, want); !(gap <= 20*c.precision.Epsilon()*condition) {
					t.Errorf("%s: error of %.1f·ε·κ", name, gap/c.precision.Epsilon()/condition)
				}
				if ratio := report.Condition / condition; p.lambda == 0 && (ratio < 0.4 || ratio > 1.1) {
					t.Errorf("%s: the condition is given as %g", name, report.Condition)
				}
			}
			check("pseudoinverse", lowRankProblem{}, planted.ridgeOperator(s, c.rank, 0))
			for _, lambda := range []float64{0, 1 / (condition * condition)} {
				want := s.Product(planted.ridgeOperator(s, c.rank, lambda), b)
				check(fmt.Sprint("λ = ", lambda), lowRankProblem{b: s.Clone(c.precision, b), lambda: lambda}, want)
			}
		}
	}
}

func TestLowRankDeclinesWithoutAGap(t *testing.T) {
	const n = 90
	s := newScope(t)
	for name, sigma := range map[string][]float64{
		"no gap":               fallingTo(n, 1e-18),
		"just over the cutoff": append(fallingTo(20, 0.1), 1.2e-12),
		"just under":           append(fallingTo(20, 0.1), 0.9e-12),
		"zero":                 {0},
	} {
		p := lowRankProblem{a: plantSVD(s, n+30, n, sigma).matrix(s), cutoff: 1e-12, deficient: true}
		if _, report, ok := solveLowRank(s, p); ok || s.Err() != nil {
			t.Errorf("%s: %+v, error %v", name, report, s.Err())
		}
	}
	p := lowRankProblem{a: plantSVD(s, n+30, n, fallingTo(n, 1e-9)).matrix(s), cutoff: 1e-13}
	if _, report, ok := solveLowRank(s, p); ok || report.Rank != 0 {
		t.Errorf("a matrix that is merely ill conditioned was not left to QR: %+v", report)
	}
}

// Copies of a column share its coefficient in proportion to their sizes, whatever the other columns' units.
func TestLowRankKeepsTheCallersUnits(t *testing.T) {
	const m, n = 200, 80
	s := newScope(t)
	units := tabulate(n, func(j float64) float64 { return math.Pow(10, math.Mod(7*j, 13)-6) })
	a := scaledColumns(s, normals(s, 1, 1, m, n), units)
	want := tabulate(n, func(j float64) float64 { return (1 + j) / units[int(j)] })
	for copied, original := range map[int]int{5: 11, 40: 0, 79: 20} {
		s.Affine(a.ColRange(copied, copied+1), 4, a.ColRange(original, original+1), 0)
		want[copied] = 4 * want[original]
	}
	s.Fill(a.ColRange(33, 34), 0)
	want[33] = 0
	b := s.Product(a, s.FromValues(backend.Float64, 1, n, 1, want))
	x, report, ok := solveLowRank(s, lowRankProblem{a: a, b: b, cutoff: 1e-14, unitFree: true})
	if !ok || report.Rank != n-4 {
		t.Fatalf("solved is %v, with %+v", ok, report)
	}
	for j, got := range s.Values(x) {
		if !(math.Abs(got-want[j]) <= 1e-11*want[j]) {
			t.Errorf("coefficient %d is %g, not %g", j, got, want[j])
		}
	}
}

// A short column of a wide matrix carries a direction that the cut-off would drop were it unscaled.
func TestLowRankDropsNoShortColumnOfAWideMatrix(t *testing.T) {
	s := newScope(t)
	a := plantSVD(s, 70, 100, fallingTo(10, 0.5)).matrix(s)
	short := a.ColRange(3, 4)
	s.Add(short, 1e-3, short, 1e-9, normals(s, 4, 1, 70, 1))
	p := lowRankProblem{a: a, b: normals(s, 3, 1, 70, 1), cutoff: 1e-7}
	if _, report, ok := solveLowRank(s, p); !ok || report.Rank != 10 {
		t.Errorf("unscaled: solved is %v, with %+v", ok, report)
	}
	p.unitFree = true
	if _, report, ok := solveLowRank(s, p); ok {
		t.Errorf("the direction was dropped: %+v", report)
	}
}

func TestCorrectionsOutgrowARoughW(t *testing.T) {
	const long, short = 260, 120
	spectra := map[string]func(rank int, last float64) []float64{
		"geometric": fallingTo,
		"one large": func(rank int, last float64) []float64 {
			return append([]float64{1}, slices.Repeat([]float64{last}, rank-1)...)
		},
		"one small": func(rank int, last float64) []float64 {
			return append(slices.Repeat([]float64{1}, rank-1), last)
		},
	}
	corrected := 0
	for name, spectrum := range spectra {
		for _, rank := range []int{32, 70, short - 1} {
			for _, condition := range []float64{1, 30, 300, 1000, 3000} {
				for _, shape := range [][2]int{{long, short}, {short, long}} {
					s := newScope(t)
					planted := plantSVD(s, shape[0], shape[1], spectrum(rank, 1/condition))
					a := planted.matrix(s)
					// The first target is within A's reach, and the second is not.
					b := normals(s, 3, 1, shape[0], 2)
					s.Gemm(1, a, normals(s, 4, 1, shape[1], 1), 0, b.ColRange(0, 1))
					planted.giveWeakestDirectionItsShare(s, b.ColRange(1, 2))
					p := lowRankProblem{a: a, b: b, cutoff: regressionNoise(long), unitFree: true, deficient: true}
					if k, _ := p.findSkeleton(s); k.corrections > 0 {
						corrected++
					}
					x, report, ok := solveLowRank(s, p)
					want := s.Product(planted.ridgeOperator(s, rank, 0), b)
					for j := range 2 {
						gap := relativeGap(s, x.ColRange(j, j+1), want.ColRange(j, j+1))
						gap /= backend.Float64.Epsilon() * condition
						if !ok || report.Rank != rank || !(gap <= 20) {
							t.Errorf("%s, %v of rank %d, κ = %g, target %d: error of %.1f·ε·κ, %+v",
								name, shape, rank, condition, j, gap, report)
						}
					}
				}
			}
		}
	}
	if corrected < 45 {
		t.Errorf("only %d of 90 problems were corrected", corrected)
	}
}
