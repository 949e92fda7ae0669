//go:build cuda

package backend_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

func qr(batch, rows, cols int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		q, r := s.QR(normals(s, batch, rows, cols), true)
		return []backend.Matrix{s.Product(q, r), s.Product(q.T(), q), s.Product(r.T(), r)}
	}
}

// fusedRidge refines every member, and returns X with the estimates that do not rest on an iteration.
func fusedRidge(batch, rows, cols, targets int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		a, b, x := normals(s, batch, rows, cols), backend.Matrix{}, s.New(backend.Float64, batch, cols, rows)
		if targets > 0 {
			b, x = normals(s, batch, rows, targets), s.New(backend.Float64, batch, cols, targets)
		}
		plan := backend.RidgePlan{Lambda: 0.1, RefineAbove: 0.5, GiveUpAbove: 1e6, Contraction: 1e-15, MisfitAbove: 0.5}
		var found []float64
		for _, e := range s.FusedRidge(x, a, b, backend.Float64, plan) {
			found = append(found, e.Squares, e.LeastSquare, e.LargestSquare, e.Misfit)
		}
		return []backend.Matrix{x, s.FromValues(backend.Float64, 1, batch, 4, found)}
	}
}

func triangularSolves(batch, n, cols int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		a, byRows, byColumns := normals(s, batch, n, n), normals(s, batch, n, cols), normals(s, batch, cols, n).T()
		s.Fill(a.Diagonal(), 3)
		s.SolveLower(a, byRows)
		s.SolveUpper(a, byColumns)
		return []backend.Matrix{byRows, byColumns}
	}
}

func invertedCholesky(batch, n int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		a := normals(s, batch, 2*n, n)
		l := s.Product(a.T(), a)
		if s.InvertsCholesky(l) {
			z, _ := s.InvertCholesky(l)
			return []backend.Matrix{l, z}
		}
		noneFailed(s, s.Cholesky(l))
		s.ZeroAboveDiagonal(l)
		z := s.Like(l)
		s.Fill(z, 0)
		s.Fill(z.Diagonal(), 1)
		s.SolveUpper(l.T(), z)
		return []backend.Matrix{l, z}
	}
}

func fusedFrame(batch, rows, cols int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		a, b, weights := normals(s, batch, rows, cols), normals(s, batch, rows, 2), normals(s, batch, rows, 1)
		s.Affine(a, 1, a, 3)
		s.Clamp(weights, weights, 0, 1)
		s.Fill(weights.RowRange(0, 1), 2)
		framed, means := s.New(backend.Float64, batch, rows, cols+2), s.New(backend.Float64, batch, 1, cols+2)
		var found []float64
		for _, summary := range s.FusedFrame(framed, means, a, b, weights) {
			found = append(found, float64(summary.Live), summary.Offsets)
		}
		return []backend.Matrix{framed, means, s.FromValues(backend.Float64, 1, batch, 2, found)}
	}
}

// Elsewhere the double gives a block one thread, which needs no barrier and has no team.
func TestWholeBlocksAgreeWithTheCPU(t *testing.T) {
	t.Setenv("CUDA_DOUBLE_FLOAT64_RATIO", "2")
	b := openGPU(t, "cuda", backend.Options{})
	t.Setenv("CUDA_DOUBLE_WHOLE_BLOCKS", "1")
	for _, shape := range [][2]int{{1, 1}, {2, 2}, {5, 3}, {40, 7}, {13, 13}, {150, 5}} {
		m, n := shape[0], shape[1]
		for name, w := range map[string]workload{
			"SVD": svd(2, m, n, n), "wide, deficient SVD": svd(1, n, m, (n+1)/2), "QR": qr(2, m, n),
			"ridge": fusedRidge(2, m, n, 3), "wide ridge": fusedRidge(2, n, m, 2), "frame": fusedFrame(2, m, n),
		} {
			t.Run(fmt.Sprint(name, shape), func(t *testing.T) { w.expectCPUResults(t, b) })
		}
	}
	t.Run("ridge on several warps", func(t *testing.T) { fusedRidge(1, 70, 50, 5).expectCPUResults(t, b) })
	t.Run("triangular solves", func(t *testing.T) { triangularSolves(2, 170, 9).expectCPUResults(t, b) })
	t.Run("Cholesky by panels", func(t *testing.T) { invertedCholesky(1, 165).expectCPUResults(t, b) })
	t.Run("pseudoinverse", func(t *testing.T) { fusedRidge(2, 40, 9, 0).expectCPUResults(t, b) })
}

func TestWholeBlocksEstimateNormsFromBelow(t *testing.T) {
	s := scopeOn(t, openGPU(t, "cuda", backend.Options{}))
	for _, n := range []int{1, 7, 50} {
		_, r := s.QR(normals(s, 1, n+5, n), false)
		_, sigma, _, _ := s.SVD(r, false)
		values := s.Values(sigma)
		t.Setenv("CUDA_DOUBLE_WHOLE_BLOCKS", "1")
		norms, fused := s.FusedTriangleNorms(r, 3)
		t.Setenv("CUDA_DOUBLE_WHOLE_BLOCKS", "0")
		if !fused {
			t.Fatalf("order %d was not fused: %v", n, s.Err())
		}
		for i, share := range []float64{norms[0][0] / values[0], norms[0][1] * values[n-1]} {
			if !(0.6 < share && share < 1+1e-12) {
				t.Errorf("order %d: norm %d is %v of the true one", n, i, share)
			}
		}
	}
}

func TestMembersTooLargeForSharedMemory(t *testing.T) {
	requireDouble(t)
	t.Setenv("CUDA_DOUBLE_CAPABILITY", "75")
	b := openGPU(t, "cuda", backend.Options{})
	svd(2, 200, 50, 50).expectCPUResults(t, b)
	qr(2, 200, 50).expectCPUResults(t, b)
	triangularSolves(2, 193, 3).expectCPUResults(t, b)
}

func TestScatteredMembersAreCopiedInOneLaunch(t *testing.T) {
	requireDouble(t)
	s := scopeOn(t, openGPU(t, "cuda", backend.Options{}))
	src, dst := normals(s, 9, 3, 4), s.New(backend.Float32, 3, 4, 3).T()
	counts := countCalls(t)
	pairs := [][2]int{{2, 0}, {0, 8}, {1, 4}}
	s.CopyMembers(dst, src, pairs)
	if launches := counts()["cuLaunchKernel"]; launches != 1 {
		t.Errorf("%d launches", launches)
	}
	for _, pair := range pairs {
		got := s.Values(dst.Member(pair[0]))
		for i, want := range s.Values(src.Member(pair[1])) {
			if !(math.Abs(got[i]-want) <= 1e-6) {
				t.Fatalf("pair %v: entry %d is %v, not %v", pair, i, got[i], want)
			}
		}
	}
}

// On the double, one pair of this matrix's columns keeps a cosine of about 1.5ε however often it is turned.
func TestJacobiSweepsEndAtTheRounding(t *testing.T) {
	const n, unit = 24, 0x1p-17 // the kernel scales by powers of two
	values := make([]float64, n*n)
	for at := range values {
		i, j := at/n, at%n
		values[at] = unit * 1e5
		if i%3 == j%3 {
			values[at] += unit * float64((i/3+1)*(j/3+61)*(i/3+14)%101)
		}
	}
	w := workload(func(s *backend.Scope) []backend.Matrix {
		_, sigma, _, failed := s.SVD(s.FromValues(backend.Float64, 1, n, n, values), false)
		noneFailed(s, failed)
		return []backend.Matrix{sigma}
	})
	w.expectCPUResults(t, openGPU(t, "cuda", backend.Options{}))
}
