package kernels

import (
	"fmt"
	"runtime"
	"testing"
	"time"
)

// BenchmarkProducts covers each method of Gemm, on both sides of its thresholds. A layout
// gives A and B as row-major (r) or column-major (c), and s stands for Syrk.
func BenchmarkProducts(b *testing.B) {
	for _, c := range []struct {
		layout            string
		rows, cols, inner int
	}{
		{"rr", 2000, 2000, 2000}, {"rr", 300, 300, 300}, {"rr", 1500, 1500, 128},
		{"cr", 64, 1500, 1500}, {"rc", 1500, 64, 1500},
		{"cs", 3072, 3072, 3000}, {"cs", 500, 500, 1400}, {"cs", 111, 111, 14000}, {"cs", 91, 91, 900}, {"cs", 20, 20, 300},
		{"rs", 341, 341, 836}, {"rs", 113, 113, 70000}, {"rs", 73, 73, 958}, {"rs", 28, 28, 480},
		{"rr", 10000, 4, 3072}, {"rr", 10000, 8, 3072}, {"rr", 10000, 10, 3072}, {"rr", 10000, 16, 3072}, {"rr", 600, 4, 300},
		{"cr", 3072, 4, 10000}, {"cr", 3072, 8, 10000}, {"cr", 3072, 16, 10000}, {"cr", 300, 4, 600}, {"cr", 70000, 4, 113},
		{"cr", 70000, 4, 8}, {"cr", 20, 4, 100000}, {"cs", 190, 190, 5000}, {"cs", 200, 200, 5000},
	} {
		name := fmt.Sprintf("%s/%dx%dx%d", c.layout, c.rows, c.cols, c.inner)
		b.Run(name+"/float64", func(b *testing.B) { benchmarkProduct[float64](b, c.layout, c.rows, c.cols, c.inner) })
		b.Run(name+"/float32", func(b *testing.B) { benchmarkProduct[float32](b, c.layout, c.rows, c.cols, c.inner) })
	}
}

func benchmarkProduct[T Float](b *testing.B, layout string, rows, cols, inner int) {
	team := NewTeam(runtime.GOMAXPROCS(0))
	filled := func(order byte, rows, cols int) Matrix[T] {
		m := RowMajor(make([]T, rows*cols), rows, cols, cols)
		FillNormal(team, m, Stream{}, 0, 1)
		if order == 'c' {
			m.RowStride, m.ColStride = 1, rows
		}
		return m
	}
	left, out := filled(layout[0], rows, inner), filled('r', rows, cols)
	part, right, flops := Lower, left.T(), float64(rows*cols*inner)
	if layout[1] != 's' {
		part, right, flops = Whole, filled(layout[1], inner, cols), 2*flops
	}
	best := time.Hour
	for b.Loop() {
		start := time.Now()
		GemmTriangle(team, part, 1, left, right, 0, out)
		best = min(best, time.Since(start))
	}
	b.ReportMetric(flops/float64(best.Nanoseconds()), "best-GFLOP/s")
}

// BenchmarkSpectral times the decompositions of a Gaussian matrix, on both sides of their thresholds.
func BenchmarkSpectral(b *testing.B) {
	for _, n := range []int{100, 340, 700, 1000, 1500, 2200, 3000} {
		b.Run(fmt.Sprint("svd/", n, "/float64"), func(b *testing.B) { benchmarkSpectral[float64](b, n, true) })
		b.Run(fmt.Sprint("svd/", n, "/float32"), func(b *testing.B) { benchmarkSpectral[float32](b, n, true) })
		b.Run(fmt.Sprint("eigen/", n, "/float64"), func(b *testing.B) { benchmarkSpectral[float64](b, n, false) })
	}
}

func benchmarkSpectral[T Float](b *testing.B, n int, svd bool) {
	team := NewTeam(runtime.GOMAXPROCS(0))
	square := func() Matrix[T] { return RowMajor(make([]T, n*PaddedStride[T](n)), n, n, PaddedStride[T](n)) }
	a, u, v, values, work := square(), square(), square(), make([]T, n), make([]T, 8*(n+64)*(n+64))
	workspace := func(size int) []T { return work[:size] }
	best := time.Hour
	for b.Loop() {
		FillNormal(team, a, Stream{}, 0, 1)
		start := time.Now()
		if svd {
			SVD(team, a.T(), u, values, v.T(), workspace)
		} else {
			ZeroAboveDiagonal(team, a.T())
			Eigen(team, a.T(), values, v, workspace)
		}
		best = min(best, time.Since(start))
	}
	b.ReportMetric(best.Seconds()*1000, "best-ms")
}
