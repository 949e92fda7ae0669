package linalg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

func smallIntegers(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return float64(rng.IntN(19) - 9) }, m)
	return m
}

// drawDependent returns columns that depend on each other exactly, even in float32, in units up to 2^orders apart.
func drawDependent(rng *rand.Rand, m, n, orders int) (r regression, rank int) {
	rank = 1 + rng.IntN(min(m, n)/2+1)
	r = regression{a: product(smallIntegers(rng, m, rank), smallIntegers(rng, rank, n)), b: smallIntegers(rng, m, 2)}
	for j := range n {
		exponent := rng.IntN(orders+1) - orders/2
		changeColumn(r.a, j, func(_ int, v float64) float64 { return math.Ldexp(v, exponent) })
	}
	r.intercept = rng.IntN(3) == 0
	return r, rank
}

func TestMinimumNormIsInTheCallersUnits(t *testing.T) {
	s := newSolver(t)
	for seed := range 300 {
		rng := seeded(seed)
		m, n := 3+rng.IntN(12), 3+rng.IntN(12)
		if seed%40 == 0 {
			m, n = m+64, n+64
		}
		orders := []int{0, 6, 12, 40}[rng.IntN(4)]
		r, rank := drawDependent(rng, m, n, orders)
		lambda := []float64{0, decades(rng, -12, 4)}[rng.IntN(2)]
		x := answer{want: r.exactSolution(lambda), gap: r.gap}
		// Where only λ prevents singularity, the Gram matrix loses ε·κ², for κ up to 1e4, or 30 in float32.
		tolerances := map[backend.Precision]float64{backend.Float64: 3e-7, backend.Float32: 1e-4}
		if lambda == 0 {
			tolerances = map[backend.Precision]float64{backend.Float64: 1e-9, backend.Float32: 1e-6}
		}
		for _, p := range precisions {
			x.tolerance = tolerances[p]
			s, a, b := r.solverFor(s), batchOf(p, r.a), batchOf(p, r.b)
			what := fmt.Sprintf("seed %d, %d×%d of rank %d in %v, λ = %.1e", seed, m, n, rank, p, lambda)
			fit := must(s.Ridge(t.Context(), a, b, lambda))
			x.check(t, fmt.Sprint(what, ": Ridge ", fit.Reports[0]), fit.X.Matrix(0))
			path := must(s.RidgePath(t.Context(), a, b, []float64{lambda}, linalg.KeepAll))
			x.check(t, fmt.Sprint(what, ": RidgePath ", path.Reports[0]), path.X[0].Matrix(0))
		}
	}
}

// Powers of two change no digit, so a problem at an extreme scale must have its ordinary twin's answer.
func TestExtremeScalesWithEveryOption(t *testing.T) {
	s := newSolver(t)
	for seed := range 400 {
		rng := seeded(seed)
		m, n := 1+rng.IntN(7), 1+rng.IntN(7)
		r := regression{a: gaussian(rng, m, n), b: gaussian(rng, m, 2), intercept: rng.IntN(2) == 0}
		r.weights = geometric(m, 10)
		for range rng.IntN(m) {
			r.weights[1+rng.IntN(m-1)] = 0
		}
		if rng.IntN(3) == 0 {
			r = r.asKernel(func(x, y []float64) float64 { return math.Exp(-floats.Distance(x, y, 2)) })
		}
		lambda := []float64{0, 1, 1e-40, 1e40, 1e90}[rng.IntN(5)]
		want := r.exactSolution(lambda)

		ofA, ofB, ofWeights := 240*(rng.IntN(3)-1), 300*(rng.IntN(3)-1), 200*(rng.IntN(3)-1)
		r.a, r.b = scaled(math.Ldexp(1, ofA), r.a), scaled(math.Ldexp(1, ofB), r.b)
		floats.Scale(math.Ldexp(1, ofWeights), r.weights)
		lambda = math.Ldexp(lambda, ofA+ofWeights)
		if !r.kernel {
			lambda = math.Ldexp(lambda, ofA)
		}
		s, a, b := r.solverFor(s), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b)
		check := func(name string, x *mat.Dense) {
			x.Apply(func(i, _ int, v float64) float64 {
				if i == r.a.RawMatrix().Cols { // the intercept
					return math.Ldexp(v, -ofB)
				}
				return math.Ldexp(v, ofA-ofB)
			}, x)
			near(t, fmt.Sprint(name, ", seed ", seed), x, want, 1e-9)
		}
		check("Ridge", must(s.Ridge(t.Context(), a, b, lambda)).X.Matrix(0))
		samples := floats.Count(func(w float64) bool { return w > 0 }, r.weights)
		if samples > 1 || !r.intercept { // so that leave-one-out has something to fit
			check("RidgePath", must(s.RidgePath(t.Context(), a, b, []float64{lambda}, linalg.KeepAll)).X[0].Matrix(0))
		}
	}
}

// By chance the columns of a short A differ in length, and many have only a trace of its weakest direction.
func TestShortIllConditionedDesignsKeepTheirWeakDirections(t *testing.T) {
	s := newSolver(t)
	for seed := range 120 {
		rng := seeded(seed)
		shape := [][2]int{{3, 200}, {6, 300}, {6, 1956}, {20, 300}}[seed%4]
		condition := decades(rng, 9, 11.5)
		a := plant(rng, shape[0], shape[1], geometric(shape[0], condition))
		want := product(a.v, gaussian(rng, shape[0], 4))
		for _, s.Route = range []linalg.Route{linalg.Auto, linalg.SVD} {
			fit := must(s.Ridge(t.Context(), linalg.FromMatrix(a.Dense), linalg.FromMatrix(product(a, want)), 0))
			what := fmt.Sprintf("seed %d, %v with κ = %.1e by %v", seed, shape, condition, s.Route)
			near(t, what, fit.X.Matrix(0), want, 10*backend.Float64.Epsilon()*condition)
		}
	}
}
