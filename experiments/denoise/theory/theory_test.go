package theory

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
)

// Values from an independent NumPy implementation; paper is 0 where it does not apply.
var references = []struct {
	d, n                                                               int
	etaTrain, etaTest, ridge, outside, finite, finiteRegression, paper float64
}{
	{300, 120, 1, 1, 0, 0, 0.021100178381336276, 0.002123618537214723, 0.021115040369088813},
	{300, 700, 1, 1, 0, 0, 0.02199931483635815, 0.0021875701032109457, 0.021945367216869842},
	{300, 120, 2, 0.5, 0, 0, 0.015672547384850362, 0.000927196894869331, 0.015487254901960784},
	{300, 700, 2, 0.5, 0, 0, 0.024061290495834463, 0.0014824735917463062, 0.02392686961181138},
	{300, 700, 0.5, 1, 0, 0.2, 0.22194162392343056, 0.0023751612808804584, 0},
	{300, 300, 1, 1, 0.1, 0, 0.025270188781849667, 0.002678782953581968, 0},
	{300, 120, 1.5, 1, 0.7, 0.2, 0.22061818944840642, 0.0017825695416255048, 0},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestReferenceValues(t *testing.T) {
	moments := mat.NewSymDense(4, slices.Repeat([]float64{0.002}, 16))
	for j, c := range []float64{0.082, 0.032, 0.022, 0.006} {
		moments.SetSym(j, j, c)
	}
	for _, want := range references {
		p := Problem{Dim: want.d, N: want.n, Sigma: []float64{9, 4, 2, 0.5}, EtaTrain: want.etaTrain, EtaTest: want.etaTest, Ridge: want.ridge}
		test := Test{moments, want.outside}
		paper, err := Paper(p, test)
		if errors.Is(err, ErrUndefined) != (want.paper == 0) {
			t.Errorf("%+v: Paper's error is %v", want, err)
		}
		finite := must(FiniteRank(p, test))
		p.Beta = []float64{0.5, -0.3, 0.2, 0.1}
		got := []float64{paper.Total(), finite.Total(), must(FiniteRank(p, test)).Total()}
		for i, value := range []float64{want.paper, want.finite, want.finiteRegression} {
			if !scalar.EqualWithinRel(got[i], value, 1e-9) {
				t.Errorf("%+v: got %v", want, got)
			}
		}
	}
}

// randomCase returns a ridgeless problem of rank 4 and two test sets.
func randomCase(random *rand.Rand, dim int, regression bool) (Problem, [2]Test) {
	p := Problem{Dim: dim, N: int(float64(dim) * []float64{0.3, 0.8, 1.3, 4}[random.IntN(4)]), EtaTrain: 0.3 + 2*random.Float64(), EtaTest: random.Float64()}
	for range 4 {
		if p.Sigma = append(p.Sigma, math.Exp(3*random.Float64()-1)); regression {
			p.Beta = append(p.Beta, random.NormFloat64())
		}
	}
	var tests [2]Test
	for i := range tests {
		factor, moments := mat.NewDense(4, 6, nil), new(mat.SymDense)
		factor.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, factor)
		moments.SymOuterK(0.1, factor)
		tests[i].Moments = moments
	}
	return p, tests
}

func TestFiniteRankTendsToThePaper(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 100 {
		p, tests := randomCase(random, 100_000_000, i%2 == 1)
		paper, finite := must(Paper(p, tests[0])), must(FiniteRank(p, tests[0]))
		if !scalar.EqualWithinRel(paper.Bias, finite.Bias, 1e-3) || !scalar.EqualWithinRel(paper.Variance, finite.Variance, 1e-5) {
			t.Errorf("%+v: paper %v, finite rank %v", p, paper, finite)
		}
	}
}

func TestBoundsHold(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 300 {
		p, tests := randomCase(random, 300, i%2 == 1)
		first, second := must(Paper(p, tests[0])).Total(), must(Paper(p, tests[1])).Total()
		if bound := must(TransferBound(p, tests[0], tests[1])); math.Abs(first-second) > bound {
			t.Errorf("%+v: risks %g and %g differ by more than %g", p, first, second, bound)
		}
		const gain = 1.5
		tests[0].Outside, tests[1].Outside = random.Float64(), random.Float64()
		_, highest := OutOfSubspaceBounds(first, tests[0].Outside, gain)
		lowest, _ := OutOfSubspaceBounds(second, tests[1].Outside, gain)
		if bound := must(ShiftBound(p, tests[0], tests[1], gain)); math.Sqrt(highest)-math.Sqrt(lowest) > bound {
			t.Errorf("%+v: risks as far apart as %g and %g escape the shift bound %g", p, lowest, highest, bound)
		}
	}
}

func TestIIDIsThePaperAveragedOverGaussianData(t *testing.T) {
	const rank = 150
	random := rand.New(rand.NewPCG(3, 3))
	for _, n := range []int{300, 900} {
		z := mat.NewDense(rank, n, nil)
		z.Apply(func(int, int, float64) float64 { return random.NormFloat64() / math.Sqrt(rank) }, z)
		var svd mat.SVD
		svd.Factorize(z, mat.SVDNone)
		for _, beta := range [][]float64{nil, slices.Repeat([]float64{0.2}, rank)} {
			p := Problem{Dim: 600, N: n, Sigma: svd.Values(nil), EtaTrain: 1.7, EtaTest: 0.6, Beta: beta}
			test := Test{Moments: mat.NewDiagDense(rank, slices.Repeat([]float64{0.3}, rank))}
			got, want := must(IID(p, test)), must(Paper(p, test))
			if !scalar.EqualWithinRel(got.Bias, want.Bias, 0.02) || !scalar.EqualWithinRel(got.Variance, want.Variance, 0.02) {
				t.Errorf("N = %d: closed form %v, from sampled singular values %v", n, got, want)
			}
		}
	}
}

func TestOptimalTrainingNoiseBeatsAGrid(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for i := range 40 {
		p, tests := randomCase(random, 300, i%2 == 1)
		p.EtaTrain = must(OptimalTrainingNoise(p, tests[0]))
		least := must(Paper(p, tests[0])).Total()
		for p.EtaTrain = 1e-3; p.EtaTrain < 1e3; p.EtaTrain *= 1.05 {
			if risk := must(Paper(p, tests[0])).Total(); risk < least*(1-1e-9) {
				t.Fatalf("%+v gives %g, below the optimum %g", p, risk, least)
			}
		}
	}
}

func TestBadProblemsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Problem, *Test){
		"no singular values": func(p *Problem, _ *Test) { p.Sigma = nil },
		"a zero":             func(p *Problem, _ *Test) { p.Sigma[3] = 0 },
		"rank above N":       func(p *Problem, _ *Test) { p.N = 3 },
		"N = d":              func(p *Problem, _ *Test) { p.N = p.Dim },
		"NaN noise":          func(p *Problem, _ *Test) { p.EtaTest = math.NaN() },
		"negative ridge":     func(p *Problem, _ *Test) { p.Ridge = -1 },
		"short beta":         func(p *Problem, _ *Test) { p.Beta = []float64{1} },
		"no moments":         func(_ *Problem, test *Test) { test.Moments = nil },
	} {
		p, tests := randomCase(rand.New(rand.NewPCG(5, 5)), 300, false)
		spoil(&p, &tests[0])
		for _, formula := range []func(Problem, Test) (Risk, error){Paper, FiniteRank, IID} {
			if risk, err := formula(p, tests[0]); err == nil {
				t.Errorf("%s gave %v", name, risk)
			}
		}
	}
}
