package cpu

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

func (d *Device) load(a driver.Matrix, k int) *mat.Dense {
	m := mat.NewDense(a.Rows, a.Cols, nil)
	driver.LoadMember(d.team, viewOf(m), a, k)
	return m
}

func viewOf(m *mat.Dense) kernels.Matrix[float64] {
	raw := m.RawMatrix()
	return kernels.RowMajor(raw.Data, raw.Rows, raw.Cols, raw.Stride)
}

func finite(m *mat.Dense) bool {
	return !slices.ContainsFunc(m.RawMatrix().Data, func(v float64) bool { return math.IsNaN(v - v) })
}

func (d *Device) factorEach(a driver.Matrix, factor func(k int) bool) []bool {
	failed := make([]bool, a.Batch)
	driver.EachMember(d.team, a.Batch, a.Rows*a.Cols*a.Cols, func(k int) { failed[k] = !factor(k) })
	return failed
}

// Solve implements driver.Driver.
func (d *Device) Solve(a, b driver.Matrix) ([]bool, error) {
	return d.factorEach(a, func(k int) bool {
		lu, x, pivots := d.load(a, k), d.load(b, k), make([]int, a.Rows)
		if !lapack64.Getrf(lu.RawMatrix(), pivots) {
			return false
		}
		lapack64.Getrs(blas.NoTrans, lu.RawMatrix(), x.RawMatrix(), pivots)
		driver.StoreMember(d.team, b, k, viewOf(x))
		return true
	}), nil
}

// QR implements driver.Driver.
func (d *Device) QR(a, q, r driver.Matrix) error {
	d.factorEach(a, func(k int) bool {
		m, tau, work := d.load(a, k), make([]float64, a.Cols), make([]float64, 64*a.Cols)
		lapack64.Geqrf(m.RawMatrix(), tau, work, len(work))
		upper := mat.DenseCopyOf(m.Slice(0, a.Cols, 0, a.Cols))
		kernels.ZeroAboveDiagonal(d.team, viewOf(upper).T())
		driver.StoreMember(d.team, r, k, viewOf(upper))
		if q.Block != nil {
			lapack64.Orgqr(m.RawMatrix(), tau, work, len(work))
			driver.StoreMember(d.team, q, k, viewOf(m))
		}
		return true
	})
	return nil
}

// Eigen implements driver.Driver.
func (d *Device) Eigen(a, w, v driver.Matrix) ([]bool, error) {
	return d.factorEach(a, func(k int) bool {
		m := d.load(a, k)
		kernels.MirrorLower(d.team, viewOf(m))
		var eigen mat.EigenSym
		if !finite(m) || !eigen.Factorize(mat.NewSymDense(a.Rows, m.RawMatrix().Data), true) {
			return false
		}
		values := eigen.Values(nil)
		slices.Reverse(values)
		eigen.VectorsTo(m)
		for i := range a.Rows {
			slices.Reverse(m.RawRowView(i))
		}
		driver.StoreMember(d.team, w, k, kernels.RowMajor(values, 1, a.Rows, a.Rows))
		driver.StoreMember(d.team, v, k, viewOf(m))
		return true
	}), nil
}

// SVD implements driver.Driver.
func (d *Device) SVD(a, u, s, vt driver.Matrix) ([]bool, error) {
	return d.factorEach(a, func(k int) bool {
		var svd mat.SVD
		if m := d.load(a, k); !finite(m) || !svd.Factorize(m, mat.SVDThin) {
			return false
		}
		driver.StoreMember(d.team, s, k, kernels.RowMajor(svd.Values(nil), 1, s.Cols, s.Cols))
		if u.Block != nil {
			var left, right mat.Dense
			svd.UTo(&left)
			svd.VTo(&right)
			driver.StoreMember(d.team, u, k, viewOf(&left))
			driver.StoreMember(d.team, vt, k, viewOf(&right).T())
		}
		return true
	}), nil
}
