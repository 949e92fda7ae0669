package resident

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

// Package linalg tests the solvers' results. These tests cover what it does not reach.

func newScope(t *testing.T) *backend.Scope {
	t.Helper()
	options := backend.Options{KeepGonumBLAS: true} // gonum is the oracle
	device, err := backend.Open(cmp.Or(os.Getenv("RIDGELESS_TEST_BACKEND"), "cpu"), options)
	if err != nil {
		t.Fatal(err)
	}
	s := device.Scope(t.Context())
	t.Cleanup(func() {
		s.Close()
		device.Close()
	})
	return s
}

func normals(s *backend.Scope, seed uint64, batch, rows, cols int) backend.Matrix {
	m := s.New(backend.Float64, batch, rows, cols)
	s.FillNormal(m, backend.Stream{Seed: seed}, 0, 1)
	return m
}

func tabulate(n int, f func(j float64) float64) []float64 {
	values := make([]float64, n)
	for j := range values {
		values[j] = f(float64(j))
	}
	return values
}

// scaledColumns returns M·diag(factors).
func scaledColumns(s *backend.Scope, m backend.Matrix, factors []float64) backend.Matrix {
	scaled := s.Like(m)
	s.Multiply(scaled, m, s.FromValues(m.Precision(), 1, 1, len(factors), factors))
	return scaled
}

// distance returns the largest entry of |A − B|, or NaN after an error.
func distance(s *backend.Scope, a, b backend.Matrix) (largest float64) {
	difference := s.Like(a)
	s.Add(difference, 1, a, -1, b)
	for _, v := range s.Reduce(backend.Largest, difference) {
		largest = max(largest, math.Abs(v))
	}
	if s.Err() != nil {
		return math.NaN()
	}
	return largest
}

func TestTopEigen(t *testing.T) {
	const n, k = 580, 40
	s := newScope(t)
	q, _ := s.QR(normals(s, 1, 1, n, n), true)
	for name, spectrum := range map[string]func(float64) float64{
		"power law":        func(j float64) float64 { return math.Pow(1+j, -2) },
		"huge":             func(j float64) float64 { return 1e30 * math.Pow(1+j, -2) },
		"low rank":         func(j float64) float64 { return max(0, 7-j) },
		"triples":          func(j float64) float64 { return math.Pow(1+math.Floor(j/3), -3) },
		"more than blocks": func(j float64) float64 { return math.Pow(max(1, j-34), -3) },
		"identity":         func(float64) float64 { return 2 },
		"flat":             func(j float64) float64 { return 2 - j/n },
		"zero":             func(float64) float64 { return 0 },
	} {
		want := tabulate(n, spectrum)
		for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
			gram := s.New(precision, 1, n+5, n+5).Block(2, 3, n, n)
			s.Copy(gram, s.Product(scaledColumns(s, q, want), q.T()))
			values, vectors := TopEigen(s, gram, k)
			tolerance := 100 * precision.Epsilon()
			for j, value := range values {
				if !(math.Abs(value-want[j]) <= tolerance*want[0]) {
					t.Fatalf("%s in %v: eigenvalue %d is %g, not %g", name, precision, j, value, want[j])
				}
			}
			residual, defect := distance(s, s.Product(gram, vectors), scaledColumns(s, vectors, values)), distance(s, s.Product(vectors.T(), vectors), identity(s, precision, 1, k))
			if !(residual <= tolerance*want[0] && defect <= tolerance) || slices.Min(rowValues(s, backend.Largest, vectors.T())) <= 0 {
				t.Errorf("%s in %v: residual %g, defect %g, or a wrong sign", name, precision, residual, defect)
			}
		}
	}
}

// The iteration is run on diagonal operators, so that a fall back to the dense solver cannot hide a fault.
func TestLanczos(t *testing.T) {
	const n = 1200
	s := newScope(t)
	// run starts on T, and reports whether it went over to G.
	run := func(k int, spectrum func(float64) float64) (vectors backend.Matrix, formedGram bool) {
		tall, vectors := identity(s, backend.Float64, 1, n), s.New(backend.Float64, 1, n, k)
		s.Copy(tall.Diagonal(), s.FromValues(backend.Float64, 1, 1, n, squareRoots(tabulate(n, spectrum))))
		l := lanczos{lanczosCosts: newLanczosCosts(2*n, n, k), tall: tall, scale: 1, budget: math.Inf(1)}
		l.trace = s.Reduce(backend.SumSquares, tall)[0]
		if l.run(s, vectors) == nil {
			t.Fatalf("no convergence for k = %d: %v", k, s.Err())
		}
		s.FixSigns(vectors)
		if defect := distance(s, s.Product(vectors.T(), vectors), identity(s, backend.Float64, 1, k)); !(defect < 1e-13) {
			t.Errorf("k = %d: defect %g", k, defect)
		}
		return vectors, present(l.gram)
	}
	for _, c := range []struct {
		k          int
		power      float64
		formedGram bool
	}{{5, -2, false}, {10, -3, false}, {50, -0.1, true}} {
		vectors, formedGram := run(c.k, func(j float64) float64 { return math.Pow(1+j, c.power) })
		gap := distance(s, vectors, identity(s, backend.Float64, 1, n).ColRange(0, c.k))
		if !(gap < 1e-9) || formedGram != c.formedGram {
			t.Errorf("%+v: error %g, and G formed: %v", c, gap, formedGram)
		}
	}
	run(30, func(j float64) float64 { return max(0, 1-j/3) })
	run(30, func(float64) float64 { return 1 })
}

func TestTopEigenRefusesBadInput(t *testing.T) {
	for want, k := range map[string]int{"cannot take 3": 3, "row 1, column 1": 1} {
		s := newScope(t)
		if TopEigen(s, s.FromValues(backend.Float64, 1, 2, 2, []float64{1, 0, 0, math.NaN()}), k); s.Err() == nil || !strings.Contains(s.Err().Error(), want) {
			t.Errorf("want %q, got %v", want, s.Err())
		}
	}
}

func TestRidgeEachEqualsRidge(t *testing.T) {
	s, lambdas := newScope(t), []float64{1, 0, 1e-6}
	for _, cols := range []int{5, 12, 30} {
		a, b := normals(s, 1, 6, 12, cols), normals(s, 2, 6, 12, 1)
		s.Fill(a.Member(3), 1)
		each, reports := RidgeEach(s, a, b, lambdas, Options{})
		for l, lambda := range lambdas {
			x, want := Ridge(s, a, b, lambda, Options{})
			if gap := distance(s, each[l], x); gap != 0 || !slices.Equal(reports[l], want) {
				t.Errorf("%d columns, λ = %g: results differ by %g", cols, lambda, gap)
			}
		}
	}
}

// The matrix is large enough for the estimate to work in several panels.
func TestConditionEstimateAndForcedRoutes(t *testing.T) {
	const n = 300
	s := newScope(t)
	u, _ := s.QR(normals(s, 1, 1, n+20, n), true)
	v, _ := s.QR(normals(s, 2, 1, n, n), true)
	for _, condition := range []float64{3, 1e4, 1e10} {
		for _, spectrum := range []func(float64) float64{
			func(j float64) float64 { return math.Pow(condition, -j/(n-1)) },
			func(j float64) float64 { return math.Pow(condition, -min(j, 1)) },
			func(j float64) float64 { return math.Pow(condition, -max(j-n+2, 0)) },
		} {
			a := s.Product(scaledColumns(s, u, tabulate(n, spectrum)), v.T())
			for _, route := range []Route{Cholesky, QR} {
				x, reports := Pinv(s, a, Options{Route: route})
				report := reports[0]
				if route == Cholesky && condition == 1e10 {
					if !errors.Is(report.Err, ErrIllConditioned) || !strings.Contains(report.Err.Error(), "use auto or svd") {
						t.Errorf("κ = %g: %+v", condition, report)
					}
					continue
				}
				ratio, gap := report.Condition/condition, distance(s, s.Product(x, a), identity(s, backend.Float64, 1, n))
				if report.Route != route || ratio < 1.0/estimateSlack || ratio > 1.001 || !(gap < 1e-14*condition) {
					t.Errorf("κ = %g by %v: %+v, |XA − I| = %g", condition, route, report, gap)
				}
			}
		}
	}
}

func TestRouteNames(t *testing.T) {
	for want, name := range []string{"auto", "cholesky", "qr", "svd"} {
		var route Route
		if err := route.UnmarshalText([]byte(name)); err != nil || route != Route(want) || route.String() != name {
			t.Errorf("%s: %v, %v", name, route, err)
		}
	}
	if new(Route).UnmarshalText([]byte("lu")) == nil {
		t.Error("an unknown route was accepted")
	}
}

// The shapes reach the fused, dense and iterated eigenvectors, and the members part ways after them.
func TestSVDIntoTakesItsRankFromTheRoom(t *testing.T) {
	s := newScope(t)
	a := normals(s, 1, 3, 40, 22)
	u, sigma, vt, _ := ThinSVD(s, a, true, Options{})
	for _, k := range []int{2, 22} {
		f := newTriplets(s, a, k, true)
		SVDInto(s, f.u, f.sigma, f.vt, a, Options{})
		gap := max(distance(s, f.u, u.ColRange(0, k)), distance(s, f.sigma, sigma.ColRange(0, k)), distance(s, f.vt, vt.RowRange(0, k)))
		if !(gap < 1e-11) {
			t.Errorf("%d terms differ from those of ThinSVD by %g", k, gap)
		}
	}
	reports := SVDInto(s, backend.Matrix{}, s.New(backend.Float64, 3, 1, 2), backend.Matrix{}, a, Options{})
	if err := reports[2].Err; err == nil || !strings.Contains(err.Error(), "cannot hold an SVD") {
		t.Errorf("room for a few values and no vectors gave %v", err)
	}
}

func TestTruncatedSVDOfAMixedBatch(t *testing.T) {
	spectra := []func(float64) float64{
		func(j float64) float64 { return 2 - j/1000 },
		func(j float64) float64 { return math.Pow(0.3, j) },
		func(j float64) float64 { return max(0, 2-j) },
		func(float64) float64 { return 0 },
		func(j float64) float64 { return max(1-j, 1e-5/(1+j)) },
	}
	const k = 4
	s := newScope(t)
	for _, shape := range [][2]int{{300, 12}, {60, 50}, {200, 90}, {520, 500}} {
		m, n := shape[0], shape[1]
		left, _ := s.QR(normals(s, 1, 1, m, n), true)
		right, _ := s.QR(normals(s, 2, 1, n, n), true)
		a := s.New(backend.Float64, len(spectra), m, n)
		for i, spectrum := range spectra {
			s.Gemm(1, scaledColumns(s, left, tabulate(n, spectrum)), right.T(), 0, a.Member(i))
		}
		for _, a := range []backend.Matrix{a, a.T()} {
			u, sigma, vt, reports := TruncatedSVD(s, a, k, Options{})
			for i, spectrum := range spectra {
				want := tabulate(k, spectrum)
				gaps := []float64{
					distance(s, sigma.Member(i), rowOf(s, want)),
					distance(s, s.Product(a.Member(i), vt.Member(i).T()), scaledColumns(s, u.Member(i), want)),
					distance(s, s.Product(a.Member(i).T(), u.Member(i)), scaledColumns(s, vt.Member(i).T(), want)) / 1e3,
					distance(s, s.Product(u.Member(i).T(), u.Member(i)), identity(s, backend.Float64, 1, k)),
				}
				if reports[i].Err != nil || !(slices.Max(gaps) < 5e-14) {
					t.Errorf("%v, member %d: %+v, with errors %.1e", shape, i, reports[i], gaps)
				}
			}
		}
	}
}

func TestTruncatedSVDNeedsNoFullDecomposition(t *testing.T) {
	const n, k = 160, 12
	s := newScope(t)
	u, _ := s.QR(normals(s, 1, 1, n+20, n), true)
	v, _ := s.QR(normals(s, 2, 1, n, n), true)
	for name, spectrum := range map[string]func(float64) float64{
		"power law": func(j float64) float64 { return 1 / (1 + j) },
		"steep":     func(j float64) float64 { return math.Pow(0.1, j) },
		"low rank":  func(j float64) float64 { return max(0, 1-j/4) },
		"noisy":     func(j float64) float64 { return max(1-j/4, 1e-6*(2-j/n)) },
		"tiered":    func(j float64) float64 { return max(1-j/2, 1e-6*(6-j), 1e-12*(2-j/n)) },
		"spiked":    func(j float64) float64 { return max(1-j, 1e-9*math.Pow(1+j, -2)) },
	} {
		want := tabulate(n, spectrum)
		d := decomposition{system: loadSystem(s, s.Product(scaledColumns(s, u, want), v.T()), (*system).formGram)}
		d.use(newTriplets(s, d.orient(d.tall), k, true))
		route := newTruncation(s, d.tall, k, backend.Float64)
		route.decomposition = d
		route.bySquaring(d, s)
		if gap := distance(s, d.sigma, s.FromValues(backend.Float64, 1, 1, k, want[:k])); !d.members[0].solved || !(gap < 1e-14) {
			t.Errorf("%s: solved is %v, with an error of %g", name, d.members[0].solved, gap)
		}
	}
}
