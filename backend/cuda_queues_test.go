//go:build cuda

package backend_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

func scopeOn(t *testing.T, b *backend.Backend) *backend.Scope {
	s := b.Scope(t.Context())
	t.Cleanup(s.Close)
	return s
}

func filled(s *backend.Scope, n int, value float64) backend.Matrix {
	m := s.New(backend.Float64, 1, 1, n)
	s.Fill(m, value)
	return m
}

func expectAll(t *testing.T, s *backend.Scope, m backend.Matrix, want float64) {
	t.Helper()
	for i, got := range s.Values(m) {
		if got != want || s.Err() != nil {
			t.Fatalf("entry %d is %v, not %v (error: %v)", i, got, want, s.Err())
		}
	}
}

// countCalls returns a function that reads the double's counts from now on.
func countCalls(t *testing.T) func() map[string]int {
	file := filepath.Join(t.TempDir(), "counts.json")
	t.Setenv("CUDA_DOUBLE_COUNTS", file)
	return func() (counts map[string]int) {
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &counts)
		}
		if err != nil {
			t.Fatal(err)
		}
		return counts
	}
}

func hostWaits(counts map[string]int) int {
	return counts["cuStreamSynchronize"] + counts["cuCtxSynchronize"] + counts["cuMemFree_v2"] + counts["cuMemFreeHost"]
}

func TestAReadFollowsAWriteOfAnotherScope(t *testing.T) {
	b := openGPU(t, "cuda", backend.Options{})
	writer, reader := scopeOn(t, b), scopeOn(t, b)
	m := filled(writer, 9, 1)
	expectAll(t, writer, m, 1)
	writer.Fill(m, 2)
	expectAll(t, reader, reader.Clone(backend.Float64, m), 2)
}

func TestAWriteFollowsAReadOfAnotherScope(t *testing.T) {
	b := openGPU(t, "cuda", backend.Options{})
	writer, reader := scopeOn(t, b), scopeOn(t, b)
	m := filled(writer, 9, 1)
	before := reader.Clone(backend.Float64, m)
	writer.Fill(m, 2)
	expectAll(t, writer, m, 2)
	expectAll(t, reader, before, 1)
}

// With room for two blocks, the second scope must take, or free, one that the first has yet to read.
func TestABlockIsNotReusedEarly(t *testing.T) {
	const n = 1024
	for name, nextSize := range map[string]int{"from the pool": n, "after a free": n / 2} {
		t.Run(name, func(t *testing.T) {
			b := openGPU(t, "cuda", backend.Options{Memory: 2 * 8 * n})
			first, second := scopeOn(t, b), scopeOn(t, b)
			source := filled(first, n, 1)
			expectAll(t, first, source, 1)
			copied := first.Clone(backend.Float64, source)
			first.Free(source)
			expectAll(t, second, filled(second, nextSize, 2), 2)
			expectAll(t, first, copied, 1)
		})
	}
}

// The double can run a stream's earlier work, or else the work that it waits for, first.
func inBothOrders(t *testing.T, w workload) {
	for name, fault := range map[string]string{"own work first": "", "others first": "others-first"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CUDA_DOUBLE_FAIL", fault)
			w.expectCPUResults(t, openGPU(t, "cuda", backend.Options{}))
		})
	}
}

func TestLanesComeBetweenTheirStreamsWork(t *testing.T) { inBothOrders(t, solvers(3, 90)) }

// Every primitive must say what it reads and writes. Here each runs in a scope of its own.
func TestPrimitivesAreOrderedAcrossScopes(t *testing.T) {
	const batch, n = 2, 70
	inBothOrders(t, func(s *backend.Scope) []backend.Matrix {
		var scopes []*backend.Scope
		for range 3 {
			scope := s.Backend().Scope(t.Context())
			defer scope.Close()
			scopes = append(scopes, scope)
		}
		turn := 0
		next := func() *backend.Scope {
			turn++
			return scopes[turn%len(scopes)]
		}
		a, gram, x := normals(next(), batch, 2*n, n), s.New(backend.Float64, batch, n, n), normals(next(), batch, n, 2)
		failed := next().FromValues(backend.Float64, batch, 1, 1, make([]float64, batch))
		q, r := next().QR(a, true)
		next().Syrk(1, next().Product(q, r).T(), 0, gram)
		next().MirrorLower(gram)
		w, _, _ := next().Eigen(gram)
		_, sigma, _, _ := next().SVD(next().Clone(backend.Float64, gram), false)
		next().SolveMarking(gram, x, failed)
		next().CholeskyMarking(gram, failed)
		next().SolveLower(gram, x)
		sums := next().ReduceRows(backend.Sum, x)
		next().Fill(x, 0)
		next().FillNormal(gram, backend.Stream{}, 0, 1)
		for _, scope := range scopes {
			s.Fail(scope.Err())
		}
		results := []backend.Matrix{gram, x, sums, failed, w, sigma}
		for i, m := range results {
			results[i] = s.Clone(backend.Float64, m)
		}
		return results
	})
}

func TestUploadsOutliveTheirSource(t *testing.T) {
	s := scopeOn(t, openGPU(t, "cuda", backend.Options{}))
	var uploaded []backend.Matrix
	// Together they pass through the page-locked memory more than once, and the last is too large for it.
	for i, n := range append(slices.Repeat([]int{30_000}, 40), 40_000) {
		source := slices.Repeat([]float64{float64(i)}, n)
		uploaded = append(uploaded, s.FromValues(backend.Float64, 1, 1, n, source))
		clear(source)
	}
	for i, m := range uploaded {
		expectAll(t, s, m, float64(i))
	}
}

func TestOnlyResultsForTheHostWait(t *testing.T) {
	requireDouble(t)
	b := openGPU(t, "cuda", backend.Options{Memory: 3 << 20})
	counts := countCalls(t)
	shared := normals(scopeOn(t, b), 3, 100, 90)
	const rounds = 12
	for round := range rounds {
		s := b.Scope(t.Context())
		s.New(backend.Float64, 1, 100+10*round, 1000) // new sizes, so that the pool must free
		a := shared.Members(0, 1+round%3)
		failed := s.FromValues(backend.Float64, a.Batch(), 1, 1, make([]float64, a.Batch()))
		q, r := s.QR(a, true)
		gram := s.Product(a.T(), a)
		s.SolveMarking(gram, r, failed)
		s.CholeskyMarking(gram, failed)
		s.SolveLower(gram, q.T())
		expectAll(t, s, failed, 0)
		s.Close()
	}
	if got := counts(); hostWaits(got) != rounds || got["cuMemFreeAsync"] == 0 {
		t.Errorf("%d waits in %d rounds: %v", hostWaits(got), rounds, got)
	}
}

func TestScopesDoNotWaitForUnrelatedWork(t *testing.T) {
	requireDouble(t)
	b := openGPU(t, "cuda", backend.Options{})
	busy, other := scopeOn(t, b), scopeOn(t, b)
	busy.Free(filled(busy, 1000, 1))
	counts := countCalls(t)
	expectAll(t, other, filled(other, 1000, 2), 2)
	// The one wait on the GPU is for a new block, in place of the busy scope's.
	if got := counts(); got["cuMemAllocAsync"] != 1 || got["cuStreamWaitEvent"] != 1 || got["cuStreamCreate"] != 1 {
		t.Errorf("got %v", got)
	}
}

func TestMoreScopesThanStreamsShareAMatrix(t *testing.T) {
	for name, setting := range map[string][2]string{
		"by default":      {"RIDGELESS_CUDA_STREAMS", ""},
		"on one stream":   {"RIDGELESS_CUDA_STREAMS", "1"},
		"no memory pools": {"CUDA_DOUBLE_FAIL", "memory-pools"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(setting[0], setting[1])
			b := openGPU(t, "cuda", backend.Options{Memory: 1 << 20})
			owner := scopeOn(t, b)
			ones, totals := filled(owner, 500, 1), owner.New(backend.Float64, 20, 1, 1)
			var group sync.WaitGroup
			for k := range totals.Batch() {
				s := scopeOn(t, b)
				group.Go(func() {
					for n := range 30 {
						inner := s.Nested()
						inner.New(backend.Float64, 1, 1, 2000+100*n)
						inner.Copy(totals.Member(k), inner.Product(ones, inner.Clone(backend.Float64, ones).T()))
						inner.Close()
					}
				})
			}
			group.Wait()
			expectAll(t, owner, totals, 500)
		})
	}
}

func TestStreamSetting(t *testing.T) {
	requireDouble(t)
	t.Setenv("RIDGELESS_CUDA_STREAMS", "1")
	counts := countCalls(t)
	b := openGPU(t, "cuda", backend.Options{})
	svd(3, 40, 9, 9).expectCPUResults(t, b)
	if made := counts()["cuStreamCreate"]; made != 0 || b.Queues() != 1 {
		t.Errorf("%d streams were made, for %d queues", made, b.Queues())
	}
	for setting, want := range map[string]int{"": 4, "2": 2, "8": 8} {
		t.Setenv("RIDGELESS_CUDA_STREAMS", setting)
		if got := openGPU(t, "cuda", backend.Options{}).Queues(); got != want {
			t.Errorf("%q gives %d queues, not %d", setting, got, want)
		}
	}
	t.Setenv("RIDGELESS_CUDA_STREAMS", "many")
	if _, err := backend.Open("cuda", backend.Options{}); err == nil || !strings.Contains(err.Error(), "from 1 to 8") {
		t.Errorf("got %v", err)
	}
}

// The last piece is a short one, and does not divide evenly among the host's threads.
func TestTransfersOfSeveralPieces(t *testing.T) {
	s := scopeOn(t, openGPU(t, "cuda", backend.Options{}))
	values := make([]float64, 3<<20+312346)
	for i := range values {
		values[i] = float64(i)
	}
	m := s.FromValues(backend.Float64, 1, 1, len(values), values)
	if !slices.Equal(s.Values(m), values) || s.Err() != nil {
		t.Errorf("the values changed on their way (error: %v)", s.Err())
	}
}
