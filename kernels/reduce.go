package kernels

// A deferred update stands for A − LᵀR. A reduction adds a row to L and R for each
// rank-one change to A, and after a panel of steps makes them all in one product.
type deferred struct {
	left, right Matrix[float64] // row-major; their columns match A's rows and columns
	weights     []float64
}

// newDeferred borrows room for the panels of a rows×cols matrix, and returns the
// number of steps in each.
func newDeferred(rows, cols int) (u deferred, steps int, scratch Scratch[float64]) {
	steps = min(max(roundUp(min(rows, cols)/24, 8), 8), 32)
	leftStride, rightStride := PaddedStride[float64](rows), PaddedStride[float64](cols)
	scratch = NewScratch[float64](2 * steps * (leftStride + rightStride + 1))
	right := scratch.Data[2*steps*leftStride:]
	return deferred{RowMajor(scratch.Data, 0, rows, leftStride), RowMajor(right, 0, cols, rightStride), right[2*steps*rightStride:]}, steps, scratch
}

// t returns the update of Aᵀ.
func (u *deferred) t() *deferred { return &deferred{u.right, u.left, u.weights} }

// push makes room for one more change, −l·rᵀ.
func (u *deferred) push() (l, r []float64) {
	u.left.Rows++
	u.right.Rows++
	return u.left.Row(u.left.Rows - 1), u.right.Row(u.right.Rows - 1)
}

// correctRow brings x, which is row i of A from column j on, up to date.
func (u *deferred) correctRow(i, j int, x []float64) {
	for p := range u.left.Rows {
		u.weights[p] = u.left.Data[p*u.left.RowStride+i]
	}
	Gemv(nil, -1, u.right.from(0, j).T(), u.weights, x)
}

// correctProduct brings y = alpha·A[i:, j:]·x up to date, with the first count changes.
func (u *deferred) correctProduct(count, i, j int, alpha float64, x, y []float64) {
	clear(u.weights[:count])
	Gemv(nil, alpha, u.right.Block(0, j, count, len(x)), x, u.weights)
	Gemv(nil, -1, u.left.Block(0, i, count, len(y)).T(), u.weights, y)
}

// flush makes the changes to a part of A[j:, j:], and forgets them.
func (u *deferred) flush(team *Team, part Triangle, a Matrix[float64], j int) {
	GemmTriangle(team, part, -1, u.left.from(0, j).T(), u.right.from(0, j), 1, a.from(j, j))
	u.left.Rows, u.right.Rows = 0, 0
}

// tridiagonalize reduces the symmetric A to diag(1, Q)ᵀ·A·diag(1, Q), with the
// diagonal d and e beside it. A is row-major, zero below its diagonal, and
// overwritten by the reflectors.
func tridiagonalize(team *Team, a Matrix[float64], d, e, tau []float64) Reflectors[float64] {
	n := a.Rows
	pending, steps, scratch := newDeferred(n, n)
	defer scratch.Release()
	for j := range n {
		if j > 0 && j%steps == 0 {
			pending.flush(team, Upper, a, j)
		}
		row := a.Row(j)[j:]
		pending.correctRow(j, j, row)
		if d[j], row[0] = row[0], 0; j == n-1 {
			break
		}
		v := row[1:]
		e[j], tau[j] = makeReflector(v)
		// H·A·H = A − v·wᵀ − w·vᵀ, where w = p − ½τ(pᵀv)·v and p = τ·A·v.
		count := pending.left.Rows
		l0, r0 := pending.push()
		l1, r1 := pending.push()
		w := r0[j+1:]
		clear(w)
		Symv(team, Upper, tau[j], a.from(j+1, j+1), v, w)
		pending.correctProduct(count, j+1, j+1, tau[j], v, w)
		Axpy(-tau[j]/2*Dot(w, v), v, w)
		copy(l0[j+1:], v)
		copy(l1[j+1:], w)
		copy(r1[j+1:], v)
	}
	return Reflectors[float64]{a.Block(0, 1, n-1, n-1).T(), tau[:n-1]}
}

// bidiagonalize reduces the column-major m×n A, m ≥ n, to Qᵀ·A·diag(1, P), with the
// diagonal d and e above it. A is overwritten by Q's reflectors. P's go to p,
// unless it is empty.
func bidiagonalize(team *Team, q, p Reflectors[float64], d, e []float64) {
	a, n := q.v, q.v.Cols
	pending, steps, scratch := newDeferred(a.Rows, n)
	defer scratch.Release()
	for j := range n {
		if j > 0 && j%steps == 0 {
			pending.flush(team, Whole, a, j)
		}
		clear(a.column(j)[:j])
		v := a.column(j)[j:]
		pending.t().correctRow(j, j, v)
		if d[j], q.tau[j] = makeReflector(v); j == n-1 {
			break
		}
		// From the left: A − v·yᵀ, where y = τ·Aᵀv.
		count := pending.left.Rows
		l, r := pending.push()
		y := r[j+1:]
		clear(y)
		Gemv(team, q.tau[j], a.from(j, j+1).T(), v, y)
		pending.t().correctProduct(count, j+1, j, q.tau[j], v, y)
		copy(l[j:], v)

		// From the right: A − x·uᵀ, where x = τ·A·u.
		before := pending
		l, r = pending.push()
		x, u := l[j+1:], r[j+1:]
		for i := range u {
			u[i] = a.Data[j+(j+1+i)*a.ColStride]
		}
		before.correctRow(j, j+1, u)
		e[j], p.tau[j] = makeReflector(u)
		clear(x)
		Gemv(team, p.tau[j], a.from(j+1, j+1), u, x)
		pending.correctProduct(count+1, j+1, j+1, p.tau[j], u, x)
		if p.v.Rows > 0 {
			clear(p.v.column(j)[:j])
			copy(p.v.column(j)[j:], u)
		}
	}
}
