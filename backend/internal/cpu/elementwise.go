package cpu

import (
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// Copy implements driver.Driver.
func (d *Device) Copy(dst, src driver.Matrix) error {
	joinMembers(&dst, &src)
	return kernels.Guard(func() { driver.CopyOnHost(d.team, dst, src) })
}

// CopyMembers copies member from of src to member to of dst, for each pair {to, from}.
func (d *Device) CopyMembers(dst, src driver.Matrix, pairs [][2]int) error {
	copyPair := func(k int) { driver.CopyOnHost(d.team, only(dst, pairs[k][0]), only(src, pairs[k][1])) }
	if dst.Single == src.Single && (areCompact(dst, src) || areCompact(dst.T(), src.T())) {
		unit := dst.ElementSize()
		size := unit * dst.Rows * dst.Cols
		to, from := dst.Block.Host[unit*dst.Offset:], src.Block.Host[unit*src.Offset:]
		toStride, fromStride := unit*dst.BatchStride, unit*src.BatchStride
		copyPair = func(k int) { copy(to[pairs[k][0]*toStride:][:size], from[pairs[k][1]*fromStride:]) }
	}
	return kernels.Guard(func() { driver.EachMember(d.team, len(pairs), dst.Rows*dst.Cols, copyPair) })
}

// only views member k as a batch of one.
func only(m driver.Matrix, k int) driver.Matrix {
	m.Offset, m.Batch = m.Offset+k*m.BatchStride, 1
	return m
}

// areCompact reports whether each member of both lies by rows, with no gaps.
func areCompact(a, b driver.Matrix) bool {
	compact := func(m driver.Matrix) bool {
		return (m.Cols == 1 || m.ColStride == 1) && (m.Rows == 1 || m.RowStride == m.Cols)
	}
	return compact(a) && compact(b)
}

// Fill implements driver.Driver.
func (d *Device) Fill(dst driver.Matrix, part kernels.Triangle, value float64) error {
	if part == kernels.Whole {
		joinMembers(&dst)
	}
	return d.eachOf(operands{dst: dst, alpha: value, part: part}, 1, fill[float64], fill[float32])
}

func fill[T kernels.Float](team *kernels.Team, o operands, k int) {
	kernels.Fill(team, driver.Member[T](o.dst, k), o.part, T(o.alpha))
}

// MirrorLower implements driver.Driver.
func (d *Device) MirrorLower(a driver.Matrix) error {
	return d.each(a, 1,
		func(k int) { kernels.MirrorLower(d.team, f64(a, k)) },
		func(k int) { kernels.MirrorLower(d.team, f32(a, k)) })
}

// FixSigns makes the largest entry of each column of U positive, and negates the same rows of Vᵀ. Both lie by rows.
func (d *Device) FixSigns(u, vt driver.Matrix) error {
	return d.eachOf(operands{dst: u, a: vt}, 2, fixSigns[float64], fixSigns[float32])
}

func fixSigns[T kernels.Float](team *kernels.Team, o operands, k int) {
	kernels.FixSigns(team, driver.Member[T](o.dst, k), driver.Member[T](o.a, k))
}

// FillNormal implements driver.Driver.
func (d *Device) FillNormal(dst driver.Matrix, stream kernels.Stream, firstRow int, scale float64) error {
	member := func(k int) kernels.Stream {
		return kernels.Stream{Seed: stream.Seed, Trial: stream.Trial + uint32(k), Role: stream.Role}
	}
	return d.each(dst, 8,
		func(k int) { kernels.FillNormal(d.team, f64(dst, k), member(k), firstRow, scale) },
		func(k int) { kernels.FillNormal(d.team, f32(dst, k), member(k), firstRow, scale) })
}

// Map implements driver.Driver.
func (d *Device) Map(op driver.MapOp, dst, a, b driver.Matrix, alpha, beta float64) error {
	joinMembers(&dst, &a, &b)
	if dst.Cols == 1 || dst.Rows > 1 && dst.RowStride < dst.ColStride {
		dst, a, b = dst.T(), a.T(), b.T()
	}
	if suitsMapByMembers(op, dst, a, b, alpha) {
		kernels.ScaleMembers(op == driver.Divide, batchOf[float64](dst), batchOf[float64](a), batchOf[float64](b))
		return nil
	}
	o := operands{dst: dst, a: a, b: b, alpha: alpha, beta: beta, op: op}
	return d.eachOf(o, 2, mapMember[float64], mapMember[float32])
}

// suitsMapByMembers reports whether a batch is multiplied or divided in less time than its members would take to set up.
func suitsMapByMembers(op driver.MapOp, dst, a, b driver.Matrix, alpha float64) bool {
	const mostEntries, mostInAll = 1 << 9, 1 << 17
	small := dst.Batch > 1 && dst.Rows*dst.Cols <= mostEntries && dst.Batch*dst.Rows*dst.Cols <= mostInAll
	plain := (op == driver.Multiply || op == driver.Divide) && alpha == 1 && !dst.Single
	return small && plain && dst.ColStride == 1 && a.ColStride == 1 && b.ColStride == 1
}

// scaledFunctions are the operations of the form alpha·f(a).
var scaledFunctions = [...]func(float64) float64{
	driver.Erf: math.Erf, driver.Exp: math.Exp, driver.Sqrt: math.Sqrt,
	driver.Tanh: math.Tanh, driver.Cos: math.Cos, driver.Acos: acos,
}

// acos keeps its relative accuracy near 1, where math.Acos subtracts from π/2.
func acos(x float64) float64 { return 2 * math.Atan2(math.Sqrt(1-x), math.Sqrt(1+x)) }

func mapMember[T kernels.Float](team *kernels.Team, o operands, k int) {
	const fewEntries = 1 << 12
	dst, a, b := driver.Member[T](o.dst, k), driver.Member[T](o.a, k), driver.Member[T](o.b, k)
	op, alpha, beta := o.op, o.alpha, o.beta
	if dst.Rows*dst.Cols <= fewEntries {
		mapMatrix(op, dst, a, b, alpha, beta)
		return
	}
	team.RowRanges(dst.Rows, dst.Cols, func(lo, hi int) {
		rows := func(m kernels.Matrix[T]) kernels.Matrix[T] { return m.Block(lo, 0, hi-lo, m.Cols) }
		mapMatrix(op, rows(dst), rows(a), rows(b), alpha, beta)
	})
}

func mapMatrix[T kernels.Float](op driver.MapOp, dst, a, b kernels.Matrix[T], alpha, beta float64) {
	n, ds, xs, ys := dst.Cols, dst.ColStride, a.ColStride, b.ColStride
	if ds == 1 && xs == 1 && mapBlock(op, dst, a, b, alpha, beta) {
		return
	}
	if ds == 1 && xs == 1 && ys == 0 && alpha == 1 && mapByColumn(op, dst, a, b) {
		return
	}
	for i := range dst.Rows {
		out, x, y := dst.Data[i*dst.RowStride:], a.Data[i*a.RowStride:], b.Data[i*b.RowStride:]
		if ds == 1 && xs == 1 && ys == 1 && mapContiguous(op, out[:n], x, y, alpha, beta) {
			continue
		}
		switch op {
		case driver.Affine:
			for j := range n {
				out[j*ds] = T(alpha*float64(x[j*xs]) + beta)
			}
		case driver.Add:
			for j := range n {
				out[j*ds] = T(alpha*float64(x[j*xs]) + beta*float64(y[j*ys]))
			}
		case driver.Multiply:
			for j := range n {
				out[j*ds] = T(alpha * float64(x[j*xs]) * float64(y[j*ys]))
			}
		case driver.Divide:
			for j := range n {
				out[j*ds] = T(alpha * float64(x[j*xs]) / float64(y[j*ys]))
			}
		case driver.FlipSign:
			signs := [2]T{1, -1} // a table, because these branches would be unpredictable
			for j := range n {
				negative := 0
				if y[j*ys] < 0 {
					negative = 1
				}
				out[j*ds] = signs[negative] * x[j*xs]
			}
		case driver.Sine:
			sineRow(out, x, y, n, [3]int{ds, xs, ys}, alpha)
		case driver.Max:
			for j := range n {
				out[j*ds] = max(x[j*xs], y[j*ys])
			}
		case driver.Clamp:
			for j := range n {
				out[j*ds] = min(max(x[j*xs], T(alpha)), T(beta))
			}
		default:
			function := scaledFunctions[op]
			for j := range n {
				out[j*ds] = T(alpha * function(float64(x[j*xs])))
			}
		}
	}
}

// mapBlock does the operations that vector kernels round as the plain loops do, and reports whether this is one.
func mapBlock[T kernels.Float](op driver.MapOp, dst, a, b kernels.Matrix[T], alpha, beta float64) bool {
	const longRow = 48 // from which one entry of b is worth spreading over a vector
	// If b is one number, contiguous rows are as good as one long row.
	if b.RowStride == 0 && b.ColStride == 0 && dst.RowStride == dst.Cols && a.RowStride == a.Cols {
		entries := dst.Rows * dst.Cols
		dst, a = kernels.RowMajor(dst.Data, 1, entries, entries), kernels.RowMajor(a.Data, 1, entries, entries)
	}
	plain := alpha == 1 && (b.ColStride == 1 || b.ColStride == 0 && dst.Cols >= longRow)
	signed := op == driver.Add && b.ColStride == 1 && math.Abs(alpha) == 1 && math.Abs(beta) == 1
	isDst := func(m kernels.Matrix[T]) bool { return &m.Data[0] == &dst.Data[0] && m.RowStride == dst.RowStride }
	switch {
	case op == driver.Multiply && plain:
		kernels.MultiplyEntries(dst, a, b)
	case op == driver.Divide && plain:
		kernels.DivideEntries(dst, a, b)
	case signed && isDst(a):
		kernels.AddEntries(dst, T(alpha), T(beta), b)
	case signed && isDst(b):
		kernels.AddEntries(dst, T(beta), T(alpha), a)
	case signed && a.RowStride >= a.Cols:
		kernels.Copy(nil, dst, a)
		kernels.AddEntries(dst, T(alpha), T(beta), b)
	default:
		return false
	}
	return true
}

// mapByColumn multiplies or divides short rows by an entry each, and reports whether op is one of those.
func mapByColumn[T kernels.Float](op driver.MapOp, dst, a, b kernels.Matrix[T]) bool {
	if op != driver.Multiply && op != driver.Divide {
		return false
	}
	for i := range dst.Rows {
		x, by := a.Row(i), *b.At(i, 0)
		out := dst.Row(i)[:len(x)]
		if op == driver.Multiply {
			for j, entry := range x {
				out[j] = entry * by
			}
		} else {
			for j, entry := range x {
				out[j] = entry / by
			}
		}
	}
	return true
}

// mapContiguous does the commonest operations with no index arithmetic, and reports whether op is one.
func mapContiguous[T kernels.Float](op driver.MapOp, out, x, y []T, alpha, beta float64) bool {
	x, y = x[:len(out)], y[:len(out)]
	switch op {
	case driver.Add:
		for j := range out {
			out[j] = T(alpha*float64(x[j]) + beta*float64(y[j]))
		}
	case driver.Affine:
		for j := range out {
			out[j] = T(alpha*float64(x[j]) + beta)
		}
	default:
		return false
	}
	return true
}

// sineRow gathers strided entries for the vector sine, so that a value does not depend on the layout.
func sineRow[T kernels.Float](out, x, y []T, n int, strides [3]int, alpha float64) {
	if strides == [3]int{1, 1, 1} {
		kernels.Sine(out[:n], alpha, x, y)
		return
	}
	scratch := kernels.NewScratch[T](2 * n)
	defer scratch.Release()
	a, b := scratch.Data[:n], scratch.Data[n:]
	for j := range n {
		a[j], b[j] = x[j*strides[1]], y[j*strides[2]]
	}
	kernels.Sine(a, alpha, a, b)
	for j, value := range a {
		out[j*strides[0]] = value
	}
}
