package theory_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ridgeless/ridgeless/experiments/generative/theory"
)

func powerLaw(modes int, decay, targetDecay float64) (spectrum theory.Spectrum) {
	for i := 1.0; i <= float64(modes); i++ {
		spectrum.Modes = append(spectrum.Modes, theory.Mode{Eigenvalue: math.Pow(i, -decay), Power: math.Pow(i, -targetDecay)})
	}
	return spectrum
}

func risk(t rapid.TB, p theory.Problem, ridge float64) float64 {
	t.Helper()
	value, err := p.Risk(ridge)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*math.Abs(want) }

func ExampleProblem_OptimalRidge() {
	problem := theory.Problem{N: 256, P: 1000, Noise: 0.5}
	for i := 1.0; i <= 10_000; i++ {
		problem.Modes = append(problem.Modes, theory.Mode{Eigenvalue: math.Pow(i, -1.5), Power: math.Pow(i, -1.5)})
	}
	ridgeless, _ := problem.Risk(0)
	ridge, best, _ := problem.OptimalRidge()
	fmt.Printf("%.3f with no ridge, and %.3f at %.2f\n", ridgeless, best, ridge)
	// Output: 1.233 with no ridge, and 0.862 at 0.65
}

// The stored results of Simon, Karkada, Ghosh and Belkin, "More is Better".
func TestPublishedTable(t *testing.T) {
	for p, risks := range map[int][2]float64{100: {1.380114, 1.012229}, 1000: {1.224353, 0.866880}, 10000: {1.006619, 0.850425}} {
		for i, ridge := range []float64{0.001, 1} {
			got := risk(t, theory.Problem{Spectrum: powerLaw(10_000, 1.5, 1.5), N: 256, P: p, Noise: 0.5}, ridge)
			if !(math.Abs(got-risks[i]) < 1e-5) {
				t.Errorf("p = %d, δ = %g: got %.6f, want %.6f", p, ridge, got, risks[i])
			}
		}
	}
}

func drawProblem(t *rapid.T, outputs int) theory.Problem {
	spectrum := powerLaw(rapid.IntRange(1, 300).Draw(t, "modes"), rapid.Float64Range(0.2, 4).Draw(t, "decay"), rapid.Float64Range(0.2, 4).Draw(t, "target decay"))
	spectrum.Unlearnable = rapid.Float64Range(0, 0.1).Draw(t, "unlearnable")
	return theory.Problem{
		Spectrum: spectrum, SharedOutputs: outputs, Noise: rapid.Float64Range(1e-4, 2).Draw(t, "noise"),
		N: rapid.IntRange(1, 60).Draw(t, "n"), P: rapid.IntRange(1, 200).Draw(t, "p"),
	}
}

// moreIsBetter checks that more features raise neither the risk at the optimal ridge
// nor, once they outnumber the equations, the ridgeless risk.
func moreIsBetter(t *rapid.T, fewer theory.Problem) {
	more := fewer
	more.P += rapid.IntRange(1, 500).Draw(t, "further features")
	_, before, _ := fewer.OptimalRidge()
	if _, after, err := more.OptimalRidge(); err != nil || !(after <= before*(1+1e-9)) {
		t.Fatalf("the optimal risk rises from %g to %g (%v)", before, after, err)
	}
	equations := fewer.N * max(fewer.SharedOutputs, 1)
	fewer.P, more.P = fewer.P+equations, more.P+equations
	if before, after := risk(t, fewer, 0), risk(t, more, 0); !(after <= before*(1+1e-9)) {
		t.Fatalf("the ridgeless risk rises from %g to %g", before, after)
	}
}

func TestTheorem2(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { moreIsBetter(t, drawProblem(t, 0)) })
}

func TestTheorem13(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { moreIsBetter(t, drawProblem(t, rapid.IntRange(2, 5).Draw(t, "outputs"))) })
}

// Equation 33 is also the sum, in equation 32, of each output's equation 9.
func TestTheorem14(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, ridge := drawProblem(t, 0), rapid.Float64Range(1e-4, 10).Draw(t, "ridge")
		sum := risk(t, whole, ridge)
		for range rapid.IntRange(1, 4).Draw(t, "further outputs") {
			output := theory.Problem{Spectrum: powerLaw(len(whole.Modes), 1, rapid.Float64Range(0, 4).Draw(t, "decay")), N: whole.N, P: whole.P, Noise: 0.1}
			for i, mode := range output.Modes {
				output.Modes[i].Eigenvalue = whole.Modes[i].Eigenvalue
				whole.Modes[i].Power += mode.Power
			}
			sum, whole.Noise = sum+risk(t, output, ridge), whole.Noise+output.Noise
		}
		if got := risk(t, whole, ridge); !near(got, sum, 1e-10) {
			t.Fatalf("the network's risk is %g, and its outputs' add up to %g", got, sum)
		}
		moreIsBetter(t, whole)
	})
}

func TestEquation30IsEquation9Rescaled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, ridge := rapid.IntRange(1, 4).Draw(t, "outputs"), rapid.Float64Range(1e-4, 10).Draw(t, "ridge")
		vector := drawProblem(t, m)
		scalar := theory.Problem{N: m * vector.N, P: vector.P, Noise: vector.Noise + vector.Unlearnable}
		for _, mode := range vector.Modes {
			for range m {
				scalar.Modes = append(scalar.Modes, theory.Mode{Eigenvalue: mode.Eigenvalue, Power: mode.Power / float64(m)})
			}
		}
		if got, want := risk(t, vector, ridge), risk(t, scalar, float64(m)*ridge); !near(got, want, 1e-9) {
			t.Fatalf("got %g, want %g", got, want)
		}
	})
}

func TestOptimalRidgeIsTheLeast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		problem := drawProblem(t, rapid.IntRange(0, 3).Draw(t, "outputs"))
		ridge, least, err := problem.OptimalRidge()
		if got := risk(t, problem, ridge); err != nil || !near(got, least, 1e-9) {
			t.Fatalf("the risk at %g is %g, not %g (%v)", ridge, got, least, err)
		}
		for _, other := range []float64{0, 1e-8, 1e-5, 1e-3, 0.1, 1, 100, 0.99 * ridge, 1.01 * ridge} {
			if got := risk(t, problem, other); !(got >= least*(1-1e-9)) {
				t.Fatalf("the risk is %g at %g, below the optimal %g at %g", got, other, least, ridge)
			}
		}
	})
}

func TestRidgelessLimit(t *testing.T) {
	problem := theory.Problem{Spectrum: powerLaw(500, 1.5, 2), N: 40, Noise: 0.3}
	for _, problem.P = range []int{1, 10, 39, 41, 1000} {
		if limit, small := risk(t, problem, 0), risk(t, problem, 1e-13); !near(small, limit, 1e-6) {
			t.Errorf("p = %d: the risk is %g with no ridge, and %g with a tiny one", problem.P, limit, small)
		}
	}
	if problem.P = problem.N; !math.IsInf(risk(t, problem, 0), 1) {
		t.Errorf("the risk at p = n is %g, not +Inf", risk(t, problem, 0))
	}
	// Ten modes are least squares on ten variables.
	problem.Modes = problem.Modes[:10]
	for _, problem.P = range []int{10, 40, 1000} {
		if got, want := risk(t, problem, 0), 0.3/(1-10.0/40); !near(got, want, 1e-9) {
			t.Errorf("p = %d: got %g, want %g", problem.P, got, want)
		}
	}
}

func TestBadProblems(t *testing.T) {
	good := powerLaw(3, 1, 1)
	for want, problem := range map[string]theory.Problem{
		"must be positive": {Spectrum: good, N: 0, P: 1},
		"noise is NaN":     {Spectrum: good, N: 1, P: 1, Noise: math.NaN()},
		"no modes":         {N: 1, P: 1},
		"mode 0":           {Spectrum: theory.Spectrum{Modes: []theory.Mode{{Eigenvalue: -1}}}, N: 1, P: 1},
		"ridge is -1":      {Spectrum: good, N: 1, P: 1},
	} {
		if _, err := problem.Risk(-1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
