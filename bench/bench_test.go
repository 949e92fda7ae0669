package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

const tiny = 0.01

func open(t *testing.T, options backend.Options) *backend.Backend {
	b, err := backend.Open(cmp.Or(os.Getenv("RIDGELESS_TEST_BACKEND"), "cpu"), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if inUse := b.Usage().InUse; inUse != 0 {
			t.Errorf("%d bytes leaked", inUse)
		}
		b.Close()
	})
	return b
}

func TestEveryCaseIsMeasuredAndReported(t *testing.T) {
	out, b := t.TempDir(), open(t, backend.Options{})
	r, err := Run(t.Context(), []*backend.Backend{b}, Options{Scale: tiny, Repeats: 2, Out: out, Cases: regexp.MustCompile("/")})
	if err != nil {
		t.Fatal(err)
	}
	var saved Report
	text, _ := os.ReadFile(filepath.Join(out, "bench.json"))
	if err := json.Unmarshal(text, &saved); err != nil || len(saved.Measurements) != 5*2*7 {
		t.Fatalf("%d measurements, %v", len(saved.Measurements), err)
	}
	for _, m := range saved.Measurements {
		bound := map[string]float64{"float64": 1e-12, "float32": 1e-4}[m.Precision]
		if len(m.Samples) != 2 || m.Residual > bound || !(m.GemmShare > 0) || (m.TransferSeconds > 0) == onCPU(b) || !strings.Contains(r.Table(), m.Name) {
			t.Errorf("%+v", m)
		}
	}
	text, _ = os.ReadFile(filepath.Join(out, "benchstat.txt"))
	if lines := regexp.MustCompile(`(?m)^BenchmarkSolve/\S+\t1\t\d+ ns/op\t\S+ GFLOP/s$`).FindAll(text, -1); len(lines) != 2*70 {
		t.Errorf("%d benchmark lines in:\n%s", len(lines), text)
	}
}

func TestSweepIsComparedAndDrawn(t *testing.T) {
	cpu, err := backend.Open("cpu", backend.Options{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer cpu.Close()
	out, backends := t.TempDir(), []*backend.Backend{open(t, backend.Options{}), cpu}
	r, err := Run(t.Context(), backends, Options{Scale: tiny, Out: out, Cases: regexp.MustCompile("sweep")})
	if err != nil || r.SweepDifference == nil {
		t.Fatalf("%+v, %v", r, err)
	}
	if _, err := os.Stat(filepath.Join(out, "sweep.svg")); err != nil {
		t.Error(err)
	}
	*r.SweepDifference = 2 * sweepTolerance
	if err := r.verdict(); err == nil || !strings.Contains(err.Error(), "disagree") {
		t.Errorf("a difference above the bound gave %v", err)
	}
}

func TestSkippedCasesAreListed(t *testing.T) {
	options := Options{Scale: tiny, Cases: regexp.MustCompile("pinv/float64/41x")}
	r, err := Run(t.Context(), []*backend.Backend{open(t, backend.Options{Memory: 200 << 10})}, options)
	if err != nil || !strings.Contains(r.Table(), overMemory+":\n  pinv/float64/41x32x32") {
		t.Errorf("%v:\n%s", err, r.Table())
	}
	options.Budget = time.Nanosecond
	r, err = Run(t.Context(), []*backend.Backend{open(t, backend.Options{})}, options)
	if err != nil || len(r.Measurements) != 0 || !strings.Contains(r.Table(), overBudget+":\n  pinv/float64/41x32x32") {
		t.Errorf("%v:\n%s", err, r.Table())
	}
}

func TestAWrongAnswerFails(t *testing.T) {
	r := &Report{}
	s := &runner{options: Options{Scale: tiny, Repeats: 1, Cases: regexp.MustCompile("float64/1x31x33"), Progress: func(string) {}},
		ctx: t.Context(), backend: open(t, backend.Options{}), report: r}
	cases := selectCases(s.options)
	for i, c := range cases {
		wrong := *c.solver
		wrong.solve = func(s *backend.Scope, p problem) ([]backend.Matrix, []resident.Report) {
			outputs, reports := c.solver.solve(s, p)
			s.Affine(outputs[0], 1+1e-5, outputs[0], 0)
			return outputs, reports
		}
		cases[i].solver = &wrong
	}
	s.run(cases)
	if len(r.Failed) != len(solvers) || len(r.Measurements) != 0 || r.verdict() == nil {
		t.Errorf("%+v", r)
	}
}

func TestCancellationKeepsWhatWasMeasured(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	steps := 0
	options := Options{Scale: tiny, Cases: regexp.MustCompile("pinv"), Progress: func(step string) {
		if strings.Contains(step, "pinv") {
			if steps++; steps == 3 {
				cancel()
			}
		}
	}}
	r, err := Run(ctx, []*backend.Backend{open(t, backend.Options{})}, options)
	if !errors.Is(err, context.Canceled) || len(r.Measurements) != 2 || len(r.Failed) != 0 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestTheReportIsSavedAfterEachCase(t *testing.T) {
	out, saves := t.TempDir(), 0
	var stored []int
	saving := func() func() {
		saves++
		return func() {
			var saved Report
			text, _ := os.ReadFile(filepath.Join(out, "bench.json"))
			if err := json.Unmarshal(text, &saved); err != nil || len(saved.Devices) != 1 {
				t.Errorf("save %d: %v:\n%s", saves, err, text)
			}
			stored = append(stored, len(saved.Measurements))
		}
	}
	options := Options{Scale: tiny, Cases: regexp.MustCompile("pinv/float../41x"), Out: out, Saving: saving}
	_, err := Run(t.Context(), []*backend.Backend{open(t, backend.Options{})}, options)
	if err != nil || !slices.Equal(stored, []int{1, 2, 2}) {
		t.Errorf("the saves held %v measurements (error: %v)", stored, err)
	}
}

func TestPredictionFollowsTheLastMeasurement(t *testing.T) {
	cases := selectCases(Options{Scale: 1, Cases: regexp.MustCompile("^svd/float64/1x3072x(256|1050)$")})
	s := &runner{latest: map[family]Measurement{cases[0].family: {Case: cases[0], Seconds: 2}}}
	if got, want := s.predict(cases[1]), 2*1050.0*1050*1050/(256*256*256); math.Abs(got-want) > 1e-9 {
		t.Errorf("predicted %g s, want %g", got, want)
	}
}
