package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// A draw is a planted matrix of norm 1, and the scale at which solvers see it.
type draw struct {
	planted
	rows, cols       int
	condition, scale float64
	name             string
}

func drawScale(rng *rand.Rand, p backend.Precision) float64 {
	if rng.IntN(3) == 0 {
		return 1
	}
	return math.Pow(10, []float64{-1, 1, 2*rng.Float64() - 1, 2*rng.Float64() - 1}[rng.IntN(4)]*map[backend.Precision]float64{backend.Float64: 250, backend.Float32: 30}[p])
}

func drawMatrix(rng *rand.Rand, p backend.Precision) draw { return drawMatrixUpTo(rng, p, 24, 80) }

func drawMatrixUpTo(rng *rand.Rand, p backend.Precision, short, long int) draw {
	d := draw{rows: 1 + rng.IntN(short), cols: 1 + rng.IntN(long), scale: drawScale(rng, p)}
	if rng.IntN(2) == 0 {
		d.rows, d.cols = d.cols, d.rows
	}
	rank := min(d.rows, d.cols)
	if rng.IntN(3) == 0 {
		rank = 1 + rng.IntN(rank)
	}
	d.planted = plant(rng, d.rows, d.cols, geometric(rank, math.Pow(1e-3/p.Epsilon(), rng.Float64()*rng.Float64())))
	d.condition = 1 / d.sigma[rank-1]
	d.name = fmt.Sprintf("%d×%d of rank %d, κ %.1e, scale %.1e", d.rows, d.cols, rank, d.condition, d.scale)
	return d
}

// inAnyLayout stores m plainly, transposed, with padded rows, or with gaps between its entries.
func inAnyLayout(rng *rand.Rand, p backend.Precision, m mat.Matrix) linalg.Batch {
	rows, cols := m.Dims()
	layout := rng.IntN(4)
	if layout == 0 || min(rows, cols) == 1 { // slicing a tensor drops its axes of length 1
		return batchOf(p, m)
	}
	if layout == 1 {
		return batchOf(p, m.T()).T()
	}
	step := layout - 1
	padded := mat.NewDense(rows, step*cols+3, nil)
	padded.Apply(func(i, j int, _ float64) float64 {
		if j%step != 0 || j/step >= cols {
			return math.NaN()
		}
		return m.At(i, j/step)
	}, padded)
	return linalg.FromTensor(must(batchOf(p, padded).Tensor().Slice(nil, nil, tensor.S(0, step*cols, step))).(*tensor.Dense))
}

func TestPenroseConditions(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		routes := map[linalg.Route]int{}
		for seed := range 400 {
			rng := seeded(seed)
			d := drawMatrix(rng, p)
			got := must(s.Pinv(t.Context(), inAnyLayout(rng, p, scaled(d.scale, d))))
			x, report := scaled(d.scale, got.X.Matrix(0)), got.Reports[0]
			tolerance, what := 30*p.Epsilon()*d.condition, fmt.Sprint(d.name, " by ", report.Route)
			near(t, what+": AXA", product(d, x, d), d, tolerance)
			near(t, what+": XAX", product(x, d, x), x, tolerance)
			near(t, what+": AX", product(d, x).T(), product(d, x), tolerance)
			near(t, what+": XA", product(x, d).T(), product(x, d), tolerance)
			if ratio := report.Condition / d.condition; report.Rank != len(d.sigma) || ratio < 0.25 || ratio > 1.05 {
				t.Errorf("%s: %+v", what, report)
			}
			routes[report.Route]++
		}
		if len(routes) != 3 {
			t.Errorf("not every route was taken: %v", routes)
		}
	})
}

func TestRidgeOptimality(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed := range 1200 {
			rng := seeded(seed)
			d := drawMatrix(rng, p)
			b, lambda := gaussian(rng, d.rows, 1+rng.IntN(20)), math.Pow(p.Epsilon(), 1.2*rng.Float64()-0.2)
			if lambda*d.scale*d.scale < 1e-300 || lambda*d.scale*d.scale > 1e300 || rng.IntN(3) == 0 {
				lambda = 0
			}
			s.Route = linalg.Route(seed % 4)
			got, err := s.Ridge(t.Context(), inAnyLayout(rng, p, scaled(d.scale, d)), inAnyLayout(rng, p, scaled(d.scale, b)), lambda*d.scale*d.scale)
			least := 1 / d.condition
			if len(d.sigma) < min(d.rows, d.cols) {
				least = 0
			}
			what, condition := fmt.Sprintf("%s, λ %.1e, by %v", d.name, lambda, s.Route), math.Sqrt((1+lambda)/(least*least+lambda))
			if forced := s.Route == linalg.Cholesky || s.Route == linalg.QR; forced && errors.Is(err, linalg.ErrIllConditioned) && condition*condition*p.Epsilon() > 1e-3 {
				continue
			}
			if err != nil || s.Route != linalg.Auto && got.Reports[0].Route != s.Route {
				t.Fatalf("%s: %v, %+v", what, err, got.Reports)
			}
			// A backward stable solve leaves a gradient of ε·(|X| + |B|), with |A| = 1. Below
			// the threshold for refinement, a wide solve may leave κ times that.
			x := got.X.Matrix(0)
			gradient := minus(product(d.T(), minus(b, product(d, x))), scaled(lambda, x))
			if bound := 30 * p.Epsilon() * min(condition, math.Pow(p.Epsilon(), -1.0/8)) * ((1+lambda)*norm(x) + norm(b)); !(norm(gradient) <= bound) {
				t.Errorf("%s: gradient %.2g exceeds %.2g", what, norm(gradient), bound)
			}
			if lambda == 0 {
				near(t, what+": minimum norm", product(d.v, d.v.T(), x), x, 30*p.Epsilon()*d.condition)
			}
		}
	})
}

func TestConsistentSystemsLoseOnlyTheConditionNumber(t *testing.T) {
	s, rng := newSolver(t), seeded(4)
	for _, c := range []struct {
		condition float64
		targets   int
		route     linalg.Route
	}{{3, 40, linalg.Cholesky}, {1e3, 2, linalg.Cholesky}, {1e3, 40, linalg.QR}, {1e6, 2, linalg.Cholesky}, {1e6, 40, linalg.QR}, {1e10, 2, linalg.QR}} {
		for _, shape := range [][2]int{{90, 40}, {40, 90}} {
			a := plant(rng, shape[0], shape[1], geometric(40, c.condition))
			want := product(a.v, gaussian(rng, 40, c.targets))
			got := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(product(a, want)), 0))
			near(t, fmt.Sprint(c, shape), got.X.Matrix(0), want, 2e-15*c.condition)
			if s.Backend.SharesHostMemory() && got.Reports[0].Route != c.route { // a GPU fuses all of these
				t.Errorf("%v %v took %v", c, shape, got.Reports[0].Route)
			}
		}
	}
}

func TestUnrelatedScales(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		big, rng := map[backend.Precision]float64{backend.Float64: 1e250, backend.Float32: 1e30}[p], seeded(5)
		for _, shape := range [][2]int{{7, 4}, {4, 7}} {
			a, b := plant(rng, shape[0], shape[1], geometric(4, 2)), gaussian(rng, shape[0], 2)
			for s.Route = linalg.Auto; s.Route <= linalg.SVD; s.Route++ {
				got := must(s.Ridge(t.Context(), batchOf(p, scaled(1/big, a)), batchOf(p, scaled(big, b)), big))
				near(t, "a penalty that dwarfs A by "+s.Route.String(), scaled(big, got.X.Matrix(0)), product(a.T(), b), 30*p.Epsilon())
				got = must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, product(b, rowsOf(2, big, 0, 0, 1/big))), 1))
				near(t, "targets far apart", product(got.X.Matrix(0), rowsOf(2, 1/big, 0, 0, big)), a.ridge(b, 1), 30*p.Epsilon())
			}
		}
	})
}

func TestSVD(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		routes := map[linalg.Route]int{}
		for seed := range 450 {
			rng, short, long := seeded(seed), 24, 80
			if seed >= 300 { // most of the smaller ones are fused, and take no route
				short, long = 50, 300
			}
			if seed >= 400 && !s.Backend.SharesHostMemory() { // a GPU fuses larger ones too
				short, long = 90, 600
			}
			d := drawMatrixUpTo(rng, p, short, long)
			a, n := inAnyLayout(rng, p, scaled(d.scale, d)), min(d.rows, d.cols)
			f := must(s.SVD(t.Context(), a))
			want := scaled(d.scale, rowsOf(n, slices.Concat(d.sigma, make([]float64, n-len(d.sigma)))...))
			near(t, d.name, f.S.Matrix(0), want, 20*p.Epsilon())
			near(t, d.name, must(s.SingularValues(t.Context(), a)).S.Matrix(0), want, 20*p.Epsilon())
			checkFactors(t, d.name, scaled(d.scale, d), f, 50*p.Epsilon())
			routes[f.Reports[0].Route]++
		}
		if len(routes) != 3 {
			t.Errorf("not every route was taken: %v", routes)
		}
	})
}

func TestTruncatedSVD(t *testing.T) {
	const n, k = 400, 6
	spectrum := func(f func(j float64) float64) (sigma []float64) {
		for j := range n {
			sigma = append(sigma, f(float64(j)))
		}
		return sigma
	}
	rng := seeded(6)
	u, v := orthonormal(rng, n+30, n), orthonormal(rng, n, n)
	for name, sigma := range map[string][]float64{
		"power law": spectrum(func(j float64) float64 { return 1 / (1 + j) }),
		"steep":     spectrum(func(j float64) float64 { return math.Pow(0.01, j) }),
		"low rank":  spectrum(func(j float64) float64 { return max(0, 3-j) }),
		"zero":      make([]float64, n),
		"spike":     spectrum(func(j float64) float64 { return max(1-j, 1e-9*(2-j/n)) }),
	} {
		a := product(u, mat.NewDiagDense(n, sigma), v.T())
		for _, p := range precisions {
			wide := scaled(drawScale(rng, p), a.T())
			f := must(newSolver(t).TruncatedSVD(t.Context(), batchOf(p, wide), k))
			checkFactors(t, name, wide, f, 200*p.Epsilon())
			if name != "zero" {
				near(t, name, f.S.Matrix(0), scaled(norm(wide)/norm(a), rowsOf(k, sigma[:k]...)), 50*p.Epsilon())
			}
		}
	}
}

// The last triplets that are wanted lie in the noise, far below the signal.
func TestTruncatedSVDReachesIntoTheNoise(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, shape := range [][3]int{{140, 140, 8}, {900, 60, 12}, {60, 900, 25}, {400, 20, 5}, {1000, 200, 30}, {90, 4500, 20}} {
			m, n, k := shape[0], shape[1], shape[2]
			for _, level := range []float64{1e-3, math.Sqrt(p.Epsilon()), 8 * p.Epsilon()} {
				rng := seeded(seed)
				a := product(gaussian(rng, m, 3), gaussian(rng, 3, n))
				a.Add(a, scaled(level, gaussian(rng, m, n)))
				given, what := batchOf(p, a), fmt.Sprint(shape, " with noise of ", level)
				f := must(s.TruncatedSVD(t.Context(), given, k))
				checkFactors(t, what, given.Matrix(0), f, 200*p.Epsilon())

				var whole mat.SVD
				whole.Factorize(given.Matrix(0), mat.SVDNone)
				near(t, what, f.S.Matrix(0), rowsOf(k, whole.Values(nil)[:k]...), 50*p.Epsilon())
				if report := f.Reports[0]; report.Rank+report.Dropped != k {
					t.Errorf("%s: %+v covers other terms than the %d", what, report, k)
				}
			}
		}
	})
}

// An eigensolver that sees only noise in the small block may return the exact vector of its least value.
func TestTruncatedSVDSkipsNoValueOfASmallBlock(t *testing.T) {
	const n, head = 73, 3
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed := range 16 {
			rng, a, size := seeded(seed), mat.NewDense(n, n, nil), 0.1/p.Epsilon()
			small := gaussian(rng, n-head, n-head)
			a.Slice(0, head, 0, head).(*mat.Dense).Scale(size, gaussian(rng, head, head))
			a.Slice(head, n, head, n).(*mat.Dense).Copy(small)
			var want mat.SVD
			want.Factorize(small, mat.SVDNone)
			got, last := must(s.TruncatedSVD(t.Context(), batchOf(p, a), head+1)).S.Float64s(), want.Values(nil)[0]
			if !(math.Abs(got[head]-last) <= 20*p.Epsilon()*got[0]) {
				t.Errorf("seed %d: the values are %v, and the last should be %g", seed, got, last)
			}
		}
	})
}

// The iteration is slow on values that lie close together, and must not stop short of rounding level.
func TestTruncatedSVDOfCloseValuesKeepsEveryDigit(t *testing.T) {
	const n = 1500
	for _, ratio := range []float64{0.9, 0.95, 0.98} {
		a := mat.NewDense(n, n, nil)
		for j, i := range seeded(7).Perm(n) {
			a.Set(i, j, math.Pow(ratio, float64(j)))
		}
		f := must(newSolver(t).TruncatedSVD(t.Context(), linalg.FromMatrix(a), 3))
		checkFactors(t, fmt.Sprint("ratio ", ratio), a, f, 1e-14)
	}
}

// With so few triplets of so large a matrix, no Gram matrix is formed.
func TestTruncatedSVDWithoutGramMatrix(t *testing.T) {
	const n = 1500
	a := mat.NewDense(n, n, nil)
	for j, i := range seeded(7).Perm(n) {
		a.Set(i, j, 1/float64(1+j))
	}
	s := newSolver(t)
	f := must(s.TruncatedSVD(t.Context(), linalg.FromMatrix(a), 3))
	checkFactors(t, "", a, f, 1e-14)
	near(t, "σ", f.S.Matrix(0), rowsOf(3, 1, 1.0/2, 1.0/3), 1e-14)
	if peak := s.Backend.Usage().Peak; s.Backend.Info().Name == "cpu" && peak > 8*n*n/2 {
		t.Errorf("%d bytes were used", peak)
	}
}
