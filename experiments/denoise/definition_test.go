package denoise

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/internal/model"
	"github.com/ridgeless/ridgeless/experiments/internal/spec"
	"github.com/ridgeless/ridgeless/kernels"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testBackend() string { return cmp.Or(os.Getenv("RIDGELESS_TEST_BACKEND"), "cpu") }

// open leaves gonum its own BLAS, so that the oracles do not run on the kernels that they check.
func open(name string, options backend.Options) *backend.Backend {
	options.KeepGonumBLAS = true
	return must(backend.Open(name, options))
}

func start(t *testing.T, settings string) *worker {
	t.Helper()
	return startWithin(t, 0, settings)
}

// startWithin takes a limit on the backend's memory, or 0 for none.
func startWithin(t *testing.T, memory int, settings string) *worker {
	t.Helper()
	var entries []spec.Entry
	for setting := range strings.FieldsSeq(settings) {
		entries = append(entries, must(spec.ParseOverride(setting)))
	}
	values := must(spec.Resolve(keys, entries))
	values["seed"] = []string{"7"}
	b := open(testBackend(), backend.Options{Memory: memory, Threads: 4})
	planned := must(plan(values, os.Getenv("RIDGELESS_DATA")))
	must(planned.Load(t.Context()))
	w := must(planned.Start(t.Context(), b, func(float64) {})).(*worker)
	t.Cleanup(func() {
		if w.Close(); b.Usage().InUse != 0 {
			t.Errorf("%d bytes leaked", b.Usage().InUse)
		}
		// Systems wait for each other only in memory that is spare, which the estimate leaves out.
		if estimate := planned.Cost().Memory; w.systemsAtOnce == 1 && b.Usage().Peak > estimate+4<<20 {
			t.Errorf("the run took %d bytes, and was estimated at %d", b.Usage().Peak, estimate)
		}
		b.Close()
	})
	return w
}

// sameAlone compares a cell's risk alone with that in the grid. Only the CPU promises the same bits:
// cuBLAS chooses its kernel by the length of a batch.
func sameAlone(w *worker, alone, inGrid float64) bool {
	return alone == inGrid || testBackend() != "cpu" && math.Abs(alone-inGrid) <= 16*w.sweep.precision.Epsilon()*inGrid
}

func (w *worker) runAll(t *testing.T, trial int) [][]float64 {
	return must(w.Run(t.Context(), []int{trial}, slices.Repeat([]bool{true}, len(w.cells)), func(float64) {}))[0]
}

func times(factors ...mat.Matrix) *mat.Dense {
	var product mat.Dense
	product.Product(factors...)
	return &product
}

// ridgeByGonum returns X·Yᵀ(YYᵀ + λI)⁺.
func ridgeByGonum(x, y mat.Matrix, ridge float64) *mat.Dense {
	var svd mat.SVD
	var u, v mat.Dense
	svd.Factorize(y, mat.SVDThin)
	svd.UTo(&u)
	svd.VTo(&v)
	filter := svd.Values(nil)
	for i, s := range filter {
		filter[i] = s / (s*s + ridge)
	}
	return times(x, &v, mat.NewDiagDense(len(filter), filter), u.T())
}

// draws returns the transpose of the first rows of a stream.
func draws(trial, role uint32, rows, cols int) *mat.Dense {
	data := make([]float64, rows*cols)
	kernels.FillNormal(nil, kernels.RowMajor(data, rows, cols, cols), kernels.Stream{Seed: 7, Trial: trial, Role: role}, 0, 1)
	return mat.DenseCopyOf(mat.NewDense(rows, cols, data).T())
}

// byDefinition computes a cell's risk and ‖I − W‖₂ with the whole d×d denoiser.
func byDefinition(w *worker, c cell, trial uint32) (risk, outside, gain float64) {
	d, n := w.sweep.dim, w.sweep.ns[c.n]
	images := func(name string, count int, scale float64) *mat.Dense {
		data := make([]float64, count*d)
		w.sweep.sets[name].Rows(data, 0, scale)
		return mat.DenseCopyOf(mat.NewDense(count, d, data).T())
	}
	data := images("synthetic:train", n, 1)
	test := data
	if name := w.sweep.values["test"][c.test]; name != trainingSource {
		test = images(name, w.sweep.values.Int("n_test"), w.sweep.values.Real("test_scale"))
	}
	_, count := test.Dims()
	var svd mat.SVD
	var basis mat.Dense
	svd.Factorize(data, mat.SVDThin)
	svd.UTo(&basis)
	u := basis.Slice(0, d, 0, w.sweep.rankAt(w.sweep.ranks[c.rank], n))
	project := func(m mat.Matrix) *mat.Dense { return times(u, u.T(), m) }

	x, y := project(data), draws(trial, model.RoleTrainingNoise, n, d)
	y.Apply(func(i, j int, z float64) float64 {
		switch w.sweep.values.Text("noise") {
		case "rademacher":
			z = math.Copysign(1, z)
		case "uniform":
			z = math.Sqrt(3) * math.Erf(z/math.Sqrt2)
		}
		return x.At(i, j) + z*w.sweep.etas[c.eta].eta/math.Sqrt(float64(d))
	}, y)
	denoiser := ridgeByGonum(x, y, w.sweep.ridges[c.ridge])

	inside := project(test)
	if !w.sweep.rawTests {
		test = draws(0, model.RoleTestOffset, count, d)
		test.Sub(test, project(test))
		if norm := mat.Norm(test, 2); norm > 1e-9 {
			test.Scale(w.sweep.testAlpha/norm, test)
		}
		test.Add(test, inside)
	}
	var away, residual mat.Dense
	away.Sub(test, inside)
	target := mat.Matrix(mat.NewDiagDense(d, slices.Repeat([]float64{1}, d)))
	residual.Sub(target, denoiser)
	svd.Factorize(&residual, mat.SVDNone)
	if gain = svd.Values(nil)[0]; w.sweep.regression {
		beta := draws(0, model.RoleRegression, 1, d)
		beta.Scale(1/mat.Norm(beta, 2), beta)
		target = project(beta).T()
		gain *= mat.Norm(target, 2)
	}
	squared := func(m mat.Matrix) float64 { return math.Pow(mat.Norm(m, 2), 2) }
	etaTest := w.sweep.etaTests[c.etaTest]
	risk = squared(times(target, &residual, test))/float64(count) + etaTest*etaTest/float64(d)*squared(times(target, denoiser))
	return risk, squared(&away) / float64(count), gain
}

func TestDirectRisksMeetTheirDefinition(t *testing.T) {
	const grid = "synthetic_side=4 n=20,47,48,90 n_test=30 test_scale=0.3 rank=2,5,full eta_train=0.5 eta_test=1.5 ridge=0,0.2 "
	for _, settings := range []string{
		"test=synthetic:test,train eta_test=0,1.5",
		"test=synthetic:test,train test_alpha=raw",
		"test_alpha=0.7",
		"task=regression",
		"task=regression test_alpha=raw",
		"noise=rademacher",
		"rank=full n=70,90,2200 eta_train=0.5,2",
		"rank=full n=90 eta_train=1e-5 ridge=0",
		"noise=uniform",
		"rank=3 n=20,90 ridge=0,0.1,1,1e3 eta_train=0.5,2",
		"rank=3 n=4200,4300 ridge=0",
	} {
		t.Run(settings, func(t *testing.T) {
			w := start(t, grid+settings)
			for index, got := range w.runAll(t, 3) {
				risk, outside, gain := byDefinition(w, w.cells[index], 3)
				if !scalar.EqualWithinAbsOrRel(got[0], risk, 1e-14, 1e-8) {
					t.Errorf("%v: risk %g, by definition %g", w.sweep.labels(w.cells[index]), got[0], risk)
				}
				projected, lower, upper := got[3], got[4], got[5]
				if want := math.Pow(math.Sqrt(projected)+gain*math.Sqrt(outside), 2); outside > 1e-12 &&
					!(scalar.EqualWithinRel(upper, want, 1e-8) && lower <= risk && risk <= upper) {
					t.Errorf("%v: bounds %g and %g on the risk %g; the upper should be %g", w.sweep.labels(w.cells[index]), lower, upper, risk, want)
				}
			}
		})
	}
}

// Stored results depend on every stream, so these values must never change.
func TestStreamsAreFrozen(t *testing.T) {
	const small = "synthetic_side=3 n=60 n_test=20 rank=3 "
	for settings, want := range map[string]float64{
		"":                         0.1605653828148,
		"task=regression":          0.005401430266681,
		"test_alpha=2":             0.3835828889577,
		"method=reduced":           0.1298557580548,
		"method=reduced ridge=0.1": 0.1174641012609,
		"test=gaussian":            0.5768320782977,
		"train=gaussian gaussian_dim=27 gaussian_rank=3": 0.168707858588,
	} {
		if got := start(t, small+settings).runAll(t, 1)[0][0]; !scalar.EqualWithinRel(got, want, 1e-9) {
			t.Errorf("%q: %.13g, want %.13g", settings, got, want)
		}
	}
}
