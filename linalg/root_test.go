package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// rectified returns ReLU features of two inputs. Units that never fire, or always do, repeat others.
// They do so exactly in float64, since the inputs and the weights have 20 bits.
func rectified(seed, samples, units int) *mat.Dense {
	rng := seeded(seed)
	inputs, biases, weights := gaussian(rng, samples, 2), gaussian(rng, 1, units), scaled(0.3, gaussian(rng, 2, units))
	for _, m := range []*mat.Dense{inputs, biases, weights} {
		m.Apply(func(_, _ int, v float64) float64 { return math.Round(v*0x1p20) / 0x1p20 }, m)
	}
	features := product(inputs, weights)
	features.Apply(func(_, j int, v float64) float64 { return max(v+biases.At(0, j), 0) }, features)
	return features
}

// The weak directions are few or many.
func TestFloat32SpectraOfAnyReachMatchTheTruncatedSVD(t *testing.T) {
	s := newSolver(t)
	needCompression(t, s)
	const short = 96
	spectra := map[string][]float64{
		"just past the rounding": geometric(short, 1e8),
		"far past it":            geometric(short, 1e30),
		"well past it":           geometric(short, 1e14),
	}
	for name, sigma := range spectra {
		for _, shape := range [][2]int{{short, short}, {400, short}, {short, 400}} {
			for _, targets := range []int{2, 40} {
				rng := seeded(targets)
				a := batchOf(backend.Float32, plant(rng, shape[0], shape[1], sigma))
				b := batchOf(backend.Float32, gaussian(rng, shape[0], targets))
				got := must(s.Ridge(t.Context(), a, b, 0))
				what := fmt.Sprint(name, shape, targets, got.Reports[0])
				if got.Reports[0].Dropped == 0 {
					t.Errorf("%s: nothing was dropped", what)
				}
				want := cutSolution(a.Matrix(0), b.Matrix(0), got.Reports[0].Rank)
				near(t, what, got.X.Matrix(0), want, fadingTolerance(backend.Float32))
			}
		}
	}
}

// With a gap, rounding A moves X by about ε·κ, and the cut may not add as much.
func TestFloat32SpectraWithAGapFarDown(t *testing.T) {
	const rank, condition = 100, 3e4
	s := newSolver(t)
	for _, shape := range [][2]int{{200, 200}, {400, 120}, {120, 400}} {
		rng := seeded(8)
		a := batchOf(backend.Float32, plant(rng, shape[0], shape[1], geometric(rank, condition)))
		b := batchOf(backend.Float32, gaussian(rng, shape[0], 2))
		got := must(s.Ridge(t.Context(), a, b, 0))
		if got.Reports[0].Rank != rank {
			t.Errorf("%v: %+v", shape, got.Reports[0])
		}
		want := cutSolution(a.Matrix(0), b.Matrix(0), rank)
		near(t, fmt.Sprint(shape), got.X.Matrix(0), want, backend.Float32.Epsilon()*condition/4)
	}
}

// Well above their rounding, float32 data are cut to every digit that X holds.
func TestFloat32SmoothFeaturesUnderACutoff(t *testing.T) {
	s, bySVD := newSolver(t), newSolver(t)
	needCompression(t, s)
	bySVD.Route = linalg.SVD
	for _, cutoff := range []float64{3e-5, 1e-3} {
		s.Cutoff, bySVD.Cutoff = cutoff, cutoff
		for name := range smoothFeatures {
			for _, shape := range smoothShapes {
				features, targets := smoothProblem(name, shape, 2)
				a, b := batchOf(backend.Float32, features), batchOf(backend.Float32, targets)
				wideA, wideB := linalg.FromMatrix(a.Matrix(0)), linalg.FromMatrix(b.Matrix(0))
				got, want := must(s.Ridge(t.Context(), a, b, 0)), must(bySVD.Ridge(t.Context(), wideA, wideB, 0))
				near(t, fmt.Sprint(name, shape, cutoff), got.X.Matrix(0), want.X.Matrix(0), 10*backend.Float32.Epsilon())
			}
		}
	}
}

// Raw columns, each in its own unit and with its own offset, are so nearly constant that some directions are rounding.
func TestFloat32ColumnsWithLargeOffsetsMatchTheTruncatedSVD(t *testing.T) {
	const n = 100
	s := newSolver(t)
	needCompression(t, s)
	for seed := range 6 {
		rng := seeded(seed)
		var units, offsets [n]float64
		for j := range n {
			units[j], offsets[j] = math.Pow(10, 7*rng.Float64()-3), math.Pow(10, 8*rng.Float64()-2)
		}
		table := gaussian(rng, n, n)
		table.Apply(func(_, j int, v float64) float64 { return v*units[j] + offsets[j] }, table)
		a, b := batchOf(backend.Float32, table), batchOf(backend.Float32, product(table, gaussian(rng, n, 1)))
		got := must(s.Ridge(t.Context(), a, b, 0))
		want := cutSolution(a.Matrix(0), b.Matrix(0), got.Reports[0].Rank)
		near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, fadingTolerance(backend.Float32))
	}
}

// Units up to 2⁴⁰ apart magnify whatever error there is in the directions that are dropped.
func TestFloat32RectifiedFeaturesInWildUnitsMatchTheSVD(t *testing.T) {
	s, bySVD := newSolver(t), newSolver(t)
	needCompression(t, s)
	bySVD.Route = linalg.SVD
	for seed := range 40 {
		rng, features := seeded(seed), rectified(seed, 44, 44)
		exponents := rng.Perm(44)
		features.Apply(func(_, j int, v float64) float64 { return math.Ldexp(v, -exponents[j]*(4+seed)/44) }, features)
		a, b := batchOf(backend.Float32, features), batchOf(backend.Float32, product(features, gaussian(rng, 44, 1)))
		got, want := must(s.Ridge(t.Context(), a, b, 0)), must(bySVD.Ridge(t.Context(), a, b, 0))
		near(t, fmt.Sprint(seed, got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), fadingTolerance(backend.Float32))
	}
}

// Copies of a long column share its coefficient, beside columns that are far shorter.
func TestFloat32RepeatedColumnsBesideShortOnes(t *testing.T) {
	const m, n, long, copies = 260, 90, 80, 20
	s := newSolver(t)
	for _, exponent := range []int{-11, -18, -30} {
		rng := seeded(6)
		var distinct, a mat.Dense
		distinct.Apply(func(_, j int, v float64) float64 {
			return math.Ldexp(v, j/long*exponent)
		}, plant(rng, m, n, geometric(n, 1e3)))
		a.Augment(&distinct, distinct.Slice(0, m, 0, copies))
		got := must(s.Ridge(t.Context(), batchOf(backend.Float32, &a), batchOf(backend.Float32, gaussian(rng, m, 1)), 0))
		x, what := got.X.Matrix(0), fmt.Sprint("2^", exponent, got.Reports[0])
		if got.Reports[0].Rank != n {
			t.Errorf("%s: the rank is %d", what, n)
		}
		near(t, what, x.Slice(n, n+copies, 0, 1), x.Slice(0, copies, 0, 1), 1e-3)
	}
}

// QR alone would leave ε·κ of X in the null space, and far more of a target that A cannot reach.
func TestRectifiedFeaturesUnderATinyPenaltyMatchExactArithmetic(t *testing.T) {
	const lambda = 1e-13
	s, a := newSolver(t), rectified(2, 190, 170)
	a.Apply(func(_, j int, v float64) float64 { return math.Ldexp(v, -16*(j/160)) }, a)
	for _, noise := range []float64{0, 1} {
		rng := seeded(3)
		b := product(a, a.T(), gaussian(rng, 190, 1))
		b.Add(b, scaled(noise, gaussian(rng, 190, 1)))
		got := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), lambda))
		want, byQRAlone := regression{a: a, b: b}.exactSolution(lambda), backend.Float64.Epsilon()*got.Reports[0].Condition
		near(t, fmt.Sprint(noise, got.Reports[0]), got.X.Matrix(0), want, byQRAlone/16)
	}
}

func TestIllConditionedWideProblemsLoseOnlyTheirConditionNumber(t *testing.T) {
	s := newSolver(t)
	for _, condition := range []float64{1e8, 1e11} {
		rng := seeded(4)
		a := plant(rng, 70, 150, geometric(70, condition))
		want := product(a.v, gaussian(rng, 70, 3))
		got := must(s.Ridge(t.Context(), linalg.FromMatrix(a.Dense), linalg.FromMatrix(product(a, want)), 0))
		near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, 4*backend.Float64.Epsilon()*condition)
	}
}

// A pseudoinverse does not scale the columns. Lone ones far below the cut-off must not end the search for weak
// directions, such as those of long columns that nearly repeat, or that of many short ones that do.
func TestFloat32PinvLooksPastTinyColumns(t *testing.T) {
	const n, long, lone = 600, 20, 10
	s, bySVD := newSolver(t), newSolver(t)
	needCompression(t, s)
	bySVD.Route = linalg.SVD
	for _, copies := range []float64{0, 1.1e-8} {
		a := mat.NewDense(n+1, n, nil)
		a.Slice(0, long, 0, long).(*mat.Dense).Copy(plant(seeded(1), long, long, geometric(long, 1e6)))
		for j := long; j < n; j++ {
			if j < long+lone {
				a.Set(j, j, 1.2e-8)
			} else {
				a.Set(n, j, copies)
			}
		}
		got, want := must(s.Pinv(t.Context(), batchOf(backend.Float32, a))), must(bySVD.Pinv(t.Context(), batchOf(backend.Float32, a)))
		near(t, fmt.Sprint(got.Reports[0], want.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), fadingTolerance(backend.Float32))
	}
}
