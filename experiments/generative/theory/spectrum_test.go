package theory_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ridgeless/ridgeless/experiments/generative/theory"
)

// gaussians returns coordinates whose target is the identity.
func gaussians(means, deviations []float64) []theory.Coordinate {
	coordinates := make([]theory.Coordinate, len(means))
	for d, mean := range means {
		coordinates[d] = theory.Coordinate{
			Density: func(z float64) float64 { return distuv.Normal{Mu: mean, Sigma: deviations[d]}.Prob(z) },
			Breaks:  []float64{mean - 7*deviations[d], mean + 7*deviations[d]},
			Target: func(z float64) []float64 {
				value := make([]float64, len(means))
				value[d] = z
				return value
			},
		}
	}
	return coordinates
}

func compareRisks(t *testing.T, omega float64, coordinates []theory.Coordinate, want theory.Spectrum, tolerance float64) {
	t.Helper()
	got, err := theory.SineSpectrum(omega, coordinates...)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range []int{4, 128, 4096} {
		for _, ridge := range []float64{1e-3, 1} {
			x, y := risk(t, theory.Problem{Spectrum: got, N: 128, P: p, Noise: 0.01}, ridge), risk(t, theory.Problem{Spectrum: want, N: 128, P: p, Noise: 0.01}, ridge)
			if !near(x, y, tolerance) {
				t.Errorf("%d dimensions, p = %d, δ = %g: got %.8g, want %.8g", len(coordinates), p, ridge, x, y)
			}
		}
	}
}

// For a standard Gaussian latent the modes are Hermite functions, known in closed form.
func TestSpectrumMatchesHermiteFunctions(t *testing.T) {
	const omega, a, degrees = 2.0, 0.25, 200
	b := omega * omega / 2
	c := math.Sqrt(a*a + 2*a*b)
	// The squared coefficients of 1 and of z on each Hermite function, by the trapezoid rule.
	var one, identity [degrees]float64
	const step = 0.01
	for z := -12.0; z < 12; z += step {
		previous, mode := 0.0, math.Pow(c/a, 0.25)*math.Exp(-(c-a)*z*z)*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)*step
		for k := range degrees {
			one[k], identity[k] = one[k]+mode, identity[k]+z*mode
			previous, mode = mode, (2*math.Sqrt(c)*z*mode-math.Sqrt(float64(k))*previous)/math.Sqrt(float64(k+1))
		}
	}
	for m, tolerance := range map[int]float64{1: 1e-6, 3: 1e-6, 8: 1e-3} {
		var power [degrees]float64
		for k := range power {
			power[k] = float64(m) * identity[k] * identity[k]
		}
		for range m - 1 {
			var next [degrees]float64
			for k := range next {
				for j := range k + 1 {
					next[k] += power[k-j] * one[j] * one[j]
				}
			}
			power = next
		}
		var want theory.Spectrum
		means, deviations := make([]float64, m), make([]float64, m)
		for d := range deviations {
			deviations[d] = 1
		}
		for k := 0.0; k < degrees; k++ {
			want.Modes = append(want.Modes, theory.Mode{
				Eigenvalue:   math.Pow(2*a/(a+b+c), float64(m)/2) * math.Pow(b/(a+b+c), k) * (1 - math.Pow(-1, k)*math.Exp(-2)) / 2,
				Multiplicity: combin.GeneralizedBinomial(k+float64(m)-1, k), Power: power[int(k)],
			})
		}
		compareRisks(t, omega, gaussians(means, deviations), want, tolerance)
	}
}

// Away from the origin the kernel's two terms share no eigenfunctions.
func TestSpectrumMatchesAFullGrid(t *testing.T) {
	const omega, side = 2.0, 20
	means, deviations := []float64{0.4, -0.1}, []float64{0.25, 0.15}
	x, w := make([]float64, side), make([]float64, side)
	quad.Hermite{}.FixedLocations(x, w, math.Inf(-1), math.Inf(1))
	node := func(i int) (z0, z1, root float64) {
		return means[0] + math.Sqrt2*deviations[0]*x[i/side], means[1] + math.Sqrt2*deviations[1]*x[i%side], math.Sqrt(w[i/side] * w[i%side] / math.Pi)
	}
	kernel, target := mat.NewSymDense(side*side, nil), mat.NewDense(side*side, 2, nil)
	for i := range side * side {
		a0, a1, ra := node(i)
		target.SetRow(i, []float64{ra * a0, ra * a1})
		for j := range i + 1 {
			b0, b1, rb := node(j)
			bump := func(u, v float64) float64 { return math.Exp(-omega * omega * (u*u + v*v) / 2) }
			kernel.SetSym(i, j, ra*rb*(bump(a0-b0, a1-b1)-math.Exp(-2)*bump(a0+b0, a1+b1))/2)
		}
	}
	var eigen mat.EigenSym
	var vectors, coefficients mat.Dense
	eigen.Factorize(kernel, true)
	eigen.VectorsTo(&vectors)
	coefficients.Mul(vectors.T(), target)
	var want theory.Spectrum
	for i, eigenvalue := range eigen.Values(nil) {
		want.Modes = append(want.Modes, theory.Mode{Eigenvalue: max(eigenvalue, 0), Power: mat.Dot(coefficients.RowView(i), coefficients.RowView(i))})
	}
	compareRisks(t, omega, gaussians(means, deviations), want, 1e-6)
}

func TestBadCoordinates(t *testing.T) {
	for want, spoil := range map[string]func(*theory.Coordinate){
		"give a density":   func(c *theory.Coordinate) { c.Density = nil },
		"ascend":           func(c *theory.Coordinate) { c.Breaks = []float64{0, math.Inf(1)} },
		"integrates to 0":  func(c *theory.Coordinate) { c.Breaks = []float64{100, 101} },
		"is -1":            func(c *theory.Coordinate) { c.Density = func(float64) float64 { return -1 } },
		"is [NaN]":         func(c *theory.Coordinate) { c.Target = func(float64) []float64 { return []float64{math.NaN()} } },
		"2 and 1 outputs":  func(c *theory.Coordinate) { c.Target = func(float64) []float64 { return []float64{1} } },
		"is too high for ": func(c *theory.Coordinate) { c.Breaks = []float64{-1e9, 1e9} },
	} {
		coordinates := gaussians([]float64{0, 0}, []float64{1, 1})
		spoil(&coordinates[1])
		if _, err := theory.SineSpectrum(1, coordinates...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
	if _, err := theory.SineSpectrum(1, make([]theory.Coordinate, 65)...); !errors.Is(err, theory.ErrUnresolved) {
		t.Errorf("got the error %v for 65 coordinates", err)
	}
}
