package kernels

import "math"

// keptShare is the least part of its squared length that a vector may keep in a pass of Gram-Schmidt, and need no other.
const keptShare = 1.0 / 4

// krylovStream draws the first block and any fresh start. Its role is apart from those of the experiments.
var krylovStream = Stream{Role: 1<<31 + 2}

// A krylovBasis holds orthonormal vectors as rows, which come a block at a time.
type krylovBasis[T Float] struct {
	team  *Team
	rows  Matrix[T] // with room for more
	width int
}

func (b *krylovBasis[T]) block(first int) Matrix[T] {
	return b.rows.Block(first, 0, b.width, b.rows.Cols)
}

// negligible returns a length that is far below the rounding of σ₁, since the scaled matrix has a norm of 1.
func (b *krylovBasis[T]) negligible() float64 { return machineEpsilon[T]() / float64(b.rows.Cols) }

// reserve makes room for so many rows in all, and reports whether it had the memory.
func (b *krylovBasis[T]) reserve(count int, workspace Workspace[T]) bool {
	stride := PaddedStride[T](b.rows.Cols)
	parts := workspace.borrow(count * stride)
	if parts == nil {
		return false
	}
	copy(parts[0], b.rows.Data)
	b.rows = RowMajor(parts[0], count, b.rows.Cols, stride)
	return true
}

// draw fills the first block.
func (b *krylovBasis[T]) draw() bool {
	FillNormal(b.team, b.block(0), krylovStream, 0, 1)
	_, ok := b.settle(0)
	return ok
}

// recur completes a step of Lanczos's recurrence, once the next block holds the image of the last. It extends H,
// given the coupling of the step before, and returns the new one.
func (b *krylovBasis[T]) recur(h *blockBand, coupling *blockTriangle) (blockTriangle, bool) {
	size, w := h.order(), b.width
	current, next := b.block(size), b.block(size+w)
	if size > 0 {
		subtractRows(next, coupling, b.block(size-w))
	}
	var diagonal blockTriangle
	for j := range w {
		for i := range w {
			overlap := Dot(current.Row(i), next.Row(j))
			Axpy(-overlap, current.Row(i), next.Row(j))
			diagonal[i][j] = float64(overlap)
		}
	}
	h.extend(coupling, &diagonal)
	return b.settle(size + w)
}

// settle makes the block from row first on orthonormal, and orthogonal to the rows above it. Beside those,
// its row j was the sum of c[i][j] times the new row i. It fails only if the basis has nearly filled the space.
func (b *krylovBasis[T]) settle(first int) (c blockTriangle, ok bool) {
	fresh := b.block(first)
	var before [WidestKrylovBlock]float64
	for j := range b.width {
		before[j] = SumOfSquares(fresh.Row(j))
	}
	b.removeSpan(first, fresh)
	for j := range b.width {
		if !b.settleRow(first, j, before[j], &c) {
			return c, false
		}
	}
	return c, true
}

// settleRow does so for row j of the block. That had the given squared length before its pass against the earlier blocks.
func (b *krylovBasis[T]) settleRow(first, j int, before float64, c *blockTriangle) bool {
	const mostPasses = 6
	fresh := b.block(first)
	row := fresh.Block(j, 0, 1, fresh.Cols)
	for range mostPasses {
		removeRowsAbove(fresh, j, c)
		after := SumOfSquares(row.Row(0))
		switch {
		case after <= square(b.negligible()): // the basis spans an invariant subspace, so the iteration starts afresh
			FillNormal(b.team, row, krylovStream, first+j, 1)
			after, c = float64(row.Cols), new(blockTriangle)
		case after >= keptShare*before:
			c[j][j] = math.Sqrt(after)
			scaleVector(row.Row(0), T(1/c[j][j]))
			return true
		}
		before = after
		b.removeSpan(first, row)
	}
	return false
}

// removeSpan takes from the rows of X what lies along the first so many of the basis.
func (b *krylovBasis[T]) removeSpan(count int, x Matrix[T]) {
	if count == 0 {
		return
	}
	along, scratch := ScratchMatrix[T](x.Rows, x.Cols)
	defer scratch.Release()
	known := b.rows.Block(0, 0, count, x.Cols)
	TakeRoundTrip(b.team.forWork(32*count*x.Cols), known, RoundTrip[T]{Alpha: 1, X: x.T(), Y: along.T()})
	for i := range x.Rows {
		Axpy(-1, along.Row(i), x.Row(i))
	}
}

// combine sets the columns of V to those of Y, taken as coordinates in the basis.
func (b *krylovBasis[T]) combine(v Matrix[T], y Matrix[float64]) {
	coordinates, scratch := ScratchMatrix[T](y.Rows, y.Cols)
	defer scratch.Release()
	Copy(b.team, coordinates, y)
	Gemm(b.team, 1, b.rows.Block(0, 0, y.Rows, v.Rows).T(), coordinates, 0, v)
}

// A blockTriangle is an upper triangular matrix of the order of a block.
type blockTriangle [WidestKrylovBlock][WidestKrylovBlock]float64

func (t *blockTriangle) times(other *blockTriangle) (product blockTriangle) {
	for i := range t {
		for q := i; q < len(t); q++ {
			for j := q; j < len(t); j++ {
				product[i][j] += t[i][q] * other[q][j]
			}
		}
	}
	return product
}

// stretch returns |T·x| for one column.
func (t *blockTriangle) stretch(x Matrix[float64]) float64 {
	sum := 0.0
	for i := range x.Rows {
		entry := 0.0
		for j := i; j < x.Rows; j++ {
			entry += t[i][j] * *x.At(j, 0)
		}
		sum += square(entry)
	}
	return math.Sqrt(sum)
}

// removeRowsAbove takes from row j of a block what lies along the rows above it, and adds the amounts to column j of R.
func removeRowsAbove[T Float](block Matrix[T], j int, r *blockTriangle) {
	for i := range j {
		overlap := Dot(block.Row(i), block.Row(j))
		Axpy(-overlap, block.Row(i), block.Row(j))
		r[i][j] += float64(overlap)
	}
}

// orthonormalizeBlock overwrites the rows Z with U, where Z = RᵀU. A row of negligible
// length becomes zero. It reports whether any lost most of its length on the way.
func orthonormalizeBlock[T Float](z Matrix[T], negligible float64) (r blockTriangle, cancelled bool) {
	for j := range z.Rows {
		removeRowsAbove(z, j, &r)
		after, removed := SumOfSquares(z.Row(j)), 0.0
		for i := range j {
			removed += square(r[i][j])
		}
		cancelled = cancelled || after < square(keptShare)*removed
		if after < keptShare*(after+removed) {
			removeRowsAbove(z, j, &r)
			after = SumOfSquares(z.Row(j))
		}
		if after <= square(negligible) {
			clear(z.Row(j))
			cancelled = true
			continue
		}
		r[j][j] = math.Sqrt(after)
		scaleVector(z.Row(j), T(1/r[j][j]))
	}
	return r, cancelled
}

// subtractRows takes T·X from Y.
func subtractRows[T Float](y Matrix[T], t *blockTriangle, x Matrix[T]) {
	for i := range y.Rows {
		for j := i; j < x.Rows; j++ {
			Axpy(T(-t[i][j]), x.Row(j), y.Row(i))
		}
	}
}

// divideRows overwrites Y with R⁻ᵀY.
func divideRows[T Float](y Matrix[T], r *blockTriangle) {
	for j := range y.Rows {
		for i := range j {
			Axpy(T(-r[i][j]), y.Row(i), y.Row(j))
		}
		scaleVector(y.Row(j), T(1/r[j][j]))
	}
}
