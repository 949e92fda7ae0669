package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// Smooth features of a few inputs have singular values that fall through the noise, at a low rank or a high one.
// Each takes a sample and a centre, both in the plane.
var smoothFeatures = map[string]func(x, c []float64) float64{
	"Gaussian":        func(x, c []float64) float64 { return math.Exp(-(square(x[0]-c[0]) + square(x[1]-c[1])) / 40) },
	"narrow Gaussian": func(x, c []float64) float64 { return math.Exp(-(square(x[0]-c[0]) + square(x[1]-c[1])) / 12) },
	"graded tanh":     func(x, c []float64) float64 { return math.Exp(2*c[1]) * math.Tanh((x[0]*c[0]+c[1])/2) },
}

func square(x float64) float64 { return x * x }

// smoothProblem returns such features, and targets that they nearly fit.
func smoothProblem(name string, shape [2]int, targets int) (a, b *mat.Dense) {
	rng := seeded(shape[0])
	samples, centres := gaussian(rng, shape[0], 2), gaussian(rng, shape[1], 2)
	a = mat.NewDense(shape[0], shape[1], nil)
	a.Apply(func(i, j int, _ float64) float64 {
		return smoothFeatures[name](samples.RawRowView(i), centres.RawRowView(j))
	}, a)
	b = product(a, gaussian(rng, shape[1], targets))
	b.Add(b, scaled(1e-3, gaussian(rng, shape[0], targets)))
	return a, b
}

var smoothShapes = [][2]int{{130, 130}, {400, 110}, {100, 330}}

// needCompression skips a test of that route's accuracy on a backend that does not have it.
func needCompression(t *testing.T, s linalg.Solver) {
	if !s.Backend.SharesHostMemory() {
		t.Skip("only a CPU compresses")
	}
}

func TestSmoothFeaturesMatchTheTruncatedSVD(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		needCompression(t, s)
		bySVD := s
		bySVD.Route = linalg.SVD
		for name := range smoothFeatures {
			for _, shape := range smoothShapes {
				features, targets := smoothProblem(name, shape, 2)
				a, b := batchOf(p, features), batchOf(p, targets)
				got, what := must(s.Ridge(t.Context(), a, b, 0)), fmt.Sprint(name, shape)
				near(t, what, got.X.Matrix(0), cutSolution(a.Matrix(0), b.Matrix(0), got.Reports[0].Rank), fadingTolerance(p))

				inverse, wanted := must(s.Pinv(t.Context(), a)), must(bySVD.Pinv(t.Context(), a))
				report, share := inverse.Reports[0], inverse.Reports[0].Condition/wanted.Reports[0].Condition
				if report.Rank != wanted.Reports[0].Rank || !(0.5 < share && share < 1.5) {
					t.Errorf("%s: %+v, but the SVD gives %+v", what, report, wanted.Reports[0])
				}
				near(t, what+", pseudoinverse", inverse.X.Matrix(0), wanted.X.Matrix(0), fadingTolerance(p))
			}
		}
	})
}

// Well above the noise, a cut is as sharp as a stable SVD makes it.
func TestSmoothFeaturesUnderACutoff(t *testing.T) {
	s, bySVD := newSolver(t), newSolver(t)
	bySVD.Route = linalg.SVD
	for _, cutoff := range []float64{1e-10, 1e-5} {
		s.Cutoff, bySVD.Cutoff = cutoff, cutoff
		for _, shape := range smoothShapes {
			features, targets := smoothProblem("Gaussian", shape, 2)
			a, b := batchOf(backend.Float64, features), batchOf(backend.Float64, targets)
			got, want := must(s.Ridge(t.Context(), a, b, 0)), must(bySVD.Ridge(t.Context(), a, b, 0))
			near(t, fmt.Sprint(shape, cutoff), got.X.Matrix(0), want.X.Matrix(0), 100*backend.Float64.Epsilon()/cutoff)
		}
	}
}

// stableError bounds how far rounding A moves a ridge solution X, beside its size.
func stableError(a, b, x *mat.Dense, lambda float64) float64 {
	return backend.Float64.Epsilon() * norm(a) * norm(minus(product(a, x), b)) / lambda / norm(x)
}

// Dropping the values up to 128·ε·σ₁ would move X by tens of times the bound on a stable method's error.
func TestSmoothFeaturesUnderATinyPenaltyMatchExactArithmetic(t *testing.T) {
	const lambda = 1e-14
	s, shapes := newSolver(t), [][2]int{{66, 66}, {120, 50}}
	if s.Backend.SharesHostMemory() { // a GPU finds a chance gap at the noise in this one, and drops what lies below
		shapes = append(shapes, [2]int{64, 72})
	}
	for _, name := range []string{"Gaussian", "narrow Gaussian"} {
		for _, shape := range shapes {
			a, b := smoothProblem(name, shape, 1)
			want := regression{a: a, b: b}.exactSolution(lambda)
			got := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), batchOf(backend.Float64, b), lambda))
			near(t, fmt.Sprint(name, shape, got.Reports[0]), got.X.Matrix(0), want, stableError(a, b, want, lambda))
		}
	}
}

func TestSmoothFeaturesIgnoreThreadsAndSurviveAnyLackOfMemory(t *testing.T) {
	one, many := openSolver(t, backend.Options{Threads: 1}), openSolver(t, backend.Options{Threads: 5})
	for _, p := range precisions {
		for name := range smoothFeatures {
			features, targets := smoothProblem(name, [2]int{210, 160}, 2)
			a, b := batchOf(p, features), batchOf(p, targets)
			want := must(one.Ridge(t.Context(), a, b, 0)).X.Matrix(0)
			sameResults(t, one, name, must(many.Ridge(t.Context(), a, b, 0)).X.Matrix(0), want)
			for limit := 300 << 10; limit < 3<<20 && one.Backend.SharesHostMemory(); limit += limit / 16 {
				got, err := openSolver(t, backend.Options{Memory: limit}).Ridge(t.Context(), a, b, 0)
				if !errors.Is(err, backend.ErrOutOfMemory) {
					sameResults(t, one, fmt.Sprint(name, " in ", limit, " bytes"), must(got, err).X.Matrix(0), want)
				}
			}
		}
	}
}

// Rectified units that never fire, or always do, repeat others. Those that seldom fire are very short.
func TestRectifiedFeaturesKeepTheirRankAndLeastNorm(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		needCompression(t, s)
		rng := seeded(5)
		inputs, biases := gaussian(rng, 300, 2), gaussian(rng, 1, 260)
		features := product(inputs, scaled(0.3, gaussian(rng, 2, 260)))
		features.Apply(func(_, j int, v float64) float64 { return max(v+biases.At(0, j), 0) }, features)
		a, b := batchOf(p, features), batchOf(p, gaussian(rng, 300, 2))
		for _, intercept := range []bool{false, true} {
			s.Intercept = intercept
			bySVD := s
			bySVD.Route = linalg.SVD
			got, want := must(s.Ridge(t.Context(), a, b, 0)), must(bySVD.Ridge(t.Context(), a, b, 0))
			if got.Reports[0].Rank != want.Reports[0].Rank || got.Reports[0].Dropped == 0 {
				t.Errorf("%+v, but the SVD gives %+v", got.Reports[0], want.Reports[0])
			}
			tolerance := max(backend.Float64.Epsilon()*want.Reports[0].Condition*10, 100*p.Epsilon())
			near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), tolerance)
		}
	})
}

// Copies of a long column share its coefficient exactly, beside columns that are far shorter and ill conditioned.
// Noise gives the short ones huge coefficients, and a target that the long ones fit does not.
func TestRepeatedColumnsBesideVeryShortOnes(t *testing.T) {
	const m, n, long, copies = 130, 60, 52, 20
	rng, s := seeded(6), newSolver(t)
	for _, c := range []struct {
		exponent int
		fitted   bool
		lambda   float64
	}{{-30, false, 0}, {-30, false, 1e-24}, {-15, true, 0}} {
		var distinct, a mat.Dense
		distinct.Apply(func(_, j int, v float64) float64 {
			return math.Ldexp(v, j/long*c.exponent)
		}, plant(rng, m, n, geometric(n, 1e6)))
		a.Augment(&distinct, distinct.Slice(0, m, 0, copies))
		b := gaussian(rng, m, 1)
		if c.fitted {
			b = product(&a, a.T(), b)
		}
		got := must(s.Ridge(t.Context(), batchOf(backend.Float64, &a), batchOf(backend.Float64, b), c.lambda))
		x, want := got.X.Matrix(0), regression{a: &a, b: b}.exactSolution(c.lambda)
		near(t, fmt.Sprint(c, got.Reports[0]), x.Slice(0, copies, 0, 1), want.Slice(0, copies, 0, 1), 1e-8)
		if !c.fitted { // otherwise the short ones are the rounding of b, magnified
			near(t, fmt.Sprint(c, ", all columns"), x, want, 1e-8)
		}
	}
}

func TestSmoothFeaturesOfExtremeSize(t *testing.T) {
	s := newSolver(t)
	for name := range smoothFeatures {
		a, b := smoothProblem(name, [2]int{150, 110}, 2)
		want := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), batchOf(backend.Float64, b), 0)).X.Matrix(0)
		for _, exponent := range []int{-800, -190, -90, 90, 190, 800} {
			size := math.Ldexp(1, exponent)
			got := must(s.Ridge(t.Context(), batchOf(backend.Float64, scaled(size, a)), batchOf(backend.Float64, b), 0))
			near(t, fmt.Sprint(name, " times 2^", exponent), scaled(size, got.X.Matrix(0)), want, fadingTolerance(backend.Float64))
		}
	}
}

func TestPathsOfGradedFeaturesMatchExactArithmetic(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		features, targets := smoothProblem("graded tanh", [2]int{60, 40}, 1)
		a, b, lambdas := batchOf(p, features), batchOf(p, targets), []float64{1e-5, 1}
		path := must(s.RidgePath(t.Context(), a, b, lambdas, linalg.KeepAll))
		for l, lambda := range lambdas {
			want := regression{a: a.Matrix(0), b: b.Matrix(0)}.exactSolution(lambda)
			tolerance := max(p.Epsilon(), backend.Float64.Epsilon()*path.Reports[0].Condition)
			near(t, fmt.Sprint("λ = ", lambda, path.Reports[0]), path.X[l].Matrix(0), want, 10*tolerance)
		}
	})
}

// Nothing is dropped under such a penalty, so null directions must cost no more than the weak ones beside them.
func TestSmoothFeaturesWithRepeatedAndEmptyColumnsUnderATinyPenalty(t *testing.T) {
	const lambda = 1e-14
	features, b := smoothProblem("narrow Gaussian", [2]int{120, 50}, 1)
	a := mat.NewDense(120, 64, nil)
	a.Slice(0, 120, 4, 54).(*mat.Dense).Copy(features)
	a.Slice(0, 120, 54, 64).(*mat.Dense).Copy(features)
	want := regression{a: a, b: b}.exactSolution(lambda)
	got := must(newSolver(t).Ridge(t.Context(), batchOf(backend.Float64, a), batchOf(backend.Float64, b), lambda))
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, stableError(a, b, want, lambda))
}
