package experiments

import (
	"os"
	"testing"
)

func requireImages(t *testing.T) {
	t.Helper()
	if os.Getenv("RIDGELESS_DATA") == "" {
		t.Skip("needs CIFAR-10, STL-10 and SVHN: set RIDGELESS_DATA to their folder")
	} else if backendUnderTest() != "cpu" {
		t.Skip("full-size problems are too slow for the CUDA test double")
	}
}

// α is from the notebooks of the paper's authors; the rest is from an independent NumPy implementation.
func TestPublishedSpectraAndTheory(t *testing.T) {
	requireImages(t)
	summary := denoiseRun(t, "denoise/fig1 n=1050,3250,10400 rank=50 method=reduced").summary()
	for row, want := range [][5]float64{
		{881.887963, 20.0230145, 0.0247025885, 0.0243437662, 0.02435},
		{1549.527495, 33.6001679, 0.297050374, 0.292658408, 0.2945},
		{2786.537421, 59.7748485, 0.0230835987, 0.0229770506, 0.02298},
	} {
		for i, column := range []string{"sigma_max", "sigma_min", "theory_paper", "theory_finite_rank"} {
			requireNear(t, summary, row, column, want[i], 1e-6)
		}
		requireNear(t, summary, row, "risk_mean", want[4], 0.005)
	}
	for test, want := range [][2]float64{{56.5374, 54.7807}, {76.4720, 75.0983}, {34.1146, 31.5111}} {
		requireNear(t, summary, 3*test, "alpha", want[0], 1e-4)
		requireNear(t, summary, 3*test+2, "alpha", want[1], 1e-4)
	}
}

// The authors' risks for 1,000 images repeated.
func TestPublishedRisks(t *testing.T) {
	requireImages(t)
	summary := denoiseRun(t, "denoise/fig2d test=cifar10:test n=1000:5000:1000 rank=25,150 method=reduced trials=60").summary()
	for row, want := range []float64{0.0120, 0.0232, 0.3484, 0.0349, 0.0210, 0.0690, 0.1332, 2.0106, 0.2027, 0.1227} {
		tolerance := 0.005
		if summary.Text(row, "n") == "3000" {
			tolerance = 0.015
		}
		requireNear(t, summary, row, "risk_mean", want, tolerance)
	}
}

func TestSolversAgreeOnCIFAR(t *testing.T) {
	requireImages(t)
	const cell = "denoise/fig1 test=cifar10:test n=1050 rank=50 trials=1 solver="
	auto := denoiseRun(t, cell+"auto")
	for _, solver := range []string{"svd", "qr", "cholesky"} {
		requireSameRisks(t, solver, denoiseRun(t, cell+solver), auto, 1e-6)
	}
}
