package kernels

// WidenCholesky overwrites the lower triangle of the row-major L with the Cholesky factor of
// L·Lᵀ + P·Pᵀ, and reports whether there is one. For k columns of P it takes 2kn² operations, and no n³.
//
// Reflections take [L P] to [L′ 0], a block of L's columns at a time. Each is orthogonal to about ε·κ², with
// the κ of its block of the diagonal of L′. So it is as accurate as factoring the sum while those κ are small.
func WidenCholesky[T Float](team *Team, l, p Matrix[T]) bool {
	n := l.Rows
	for j := 0; j < p.Cols; {
		count := ceilDiv(p.Cols-j, ceilDiv(p.Cols-j, mostWidened))
		if !widenBy(team.forWork(n*n*count), l, p.Block(0, j, n, count)) {
			return false
		}
		j += count
	}
	return true
}

const (
	// widenedCols is the width of a block of L, and mostWidened the columns of P for which a reflection stays in L2.
	widenedCols, mostWidened = 64, 600
	// widenedRows is the height of a task.
	widenedRows = 12 * tileRows
)

func widenBy[T Float](team *Team, l, columns Matrix[T]) bool {
	n := l.Rows
	// Zeros fill the last tile of each row.
	p, scratch := ScratchMatrix[T](n, roundUp(columns.Cols, tileCols[T]()))
	defer scratch.Release()
	Copy(team, p.Block(0, 0, n, columns.Cols), columns)
	Fill(team, p.from(0, columns.Cols), Whole, 0)

	current, next := newBlockReflection[T](p.Cols), newBlockReflection[T](p.Cols)
	defer current.scratch.Release()
	defer next.scratch.Release()
	width := min(widenedCols, n)
	ok := current.find(l.Block(0, 0, width, width), p.Block(0, 0, width, p.Cols))
	for j := 0; ok && j+widenedCols < n; j += widenedCols {
		apply := func(lo, hi int) { current.apply(l.Block(lo, j, hi-lo, widenedCols), p.Block(lo, 0, hi-lo, p.Cols)) }
		// The first task looks ahead to the next reflection, while the others apply this one.
		first := j + widenedCols
		width = min(widenedCols, n-first)
		rest := first + width
		team.For(1+ceilDiv(n-rest, widenedRows), func(task int) {
			if task == 0 {
				apply(first, rest)
				ok = next.find(l.Block(first, first, width, width), p.Block(first, 0, width, p.Cols))
				return
			}
			lo := rest + (task-1)*widenedRows
			apply(lo, min(lo+widenedRows, n))
		})
		current, next = next, current
	}
	return ok
}

// A blockReflection takes [L₁ P₁; L₂ P₂] to [L₁′ 0; L₂′ P₂′], where L₁ is a lower triangle:
//
//	L₁′·L₁′ᵀ = L₁·L₁ᵀ + P₁·P₁ᵀ
//	L₂ + L₂′ = L₂·(I + L₁′⁻¹L₁)ᵀ + P₂·(L₁′⁻¹P₁)ᵀ
//	P₂′      = P₂ − (L₂ + L₂′)·(L₁ + L₁′)⁻¹P₁
//
// It holds the three right-hand factors, packed.
type blockReflection[T Float] struct {
	fromL, fromP, toP columnPanels[T]
	scratch           Scratch[T]
}

func newBlockReflection[T Float](k int) *blockReflection[T] {
	return &blockReflection[T]{scratch: NewScratch[T](widenedCols * (widenedCols + 2*k + microFor[T]().panelCols()))}
}

// find overwrites L₁ with L₁′, and P₁ with scratch.
func (r *blockReflection[T]) find(l1, p1 Matrix[T]) bool {
	micro, n, k := microFor[T](), l1.Rows, p1.Cols
	top, scratch := ScratchMatrix[T](n, n+k)
	defer scratch.Release()
	left, right := top.Block(0, 0, n, n), top.from(0, n)
	Copy(nil, left, l1)
	ZeroAboveDiagonal(nil, left)
	Copy(nil, right, p1)
	Syrk(nil, Lower, 1, top, 0, l1)
	if !Cholesky(nil, l1) {
		return false
	}
	both, bothScratch := ScratchMatrix[T](n, n)
	defer bothScratch.Release()
	Copy(nil, both, left)
	micro.block.combine(n, n, &l1.Data[0], l1.RowStride, &both.Data[0], both.RowStride, 1, 1)
	SolveTriangular(nil, Lower, both, p1)
	SolveTriangular(nil, Lower, l1, top)
	for i := range n {
		*left.At(i, i)++
	}
	r.fromL = micro.packB(r.scratch.Data, left.T())
	r.fromP = micro.packB(r.scratch.Data[widenedCols*widenedCols:], right.T())
	r.toP = micro.packB(r.scratch.Data[widenedCols*(widenedCols+k):], p1)
	return true
}

// apply overwrites rows of L₂ and P₂. It does all three products on a tile's rows while they are in cache.
func (r *blockReflection[T]) apply(l2, p2 Matrix[T]) {
	micro := microFor[T]()
	sum, scratch := ScratchMatrix[T](tileRows, l2.Cols)
	defer scratch.Release()
	for i := 0; i < l2.Rows; i += tileRows {
		sum.Rows = min(tileRows, l2.Rows-i)
		l, p := l2.from(i, 0), p2.from(i, 0)
		micro.wholeTiles(1, l, r.fromL, 0, sum)
		micro.wholeTiles(1, p, r.fromP, 1, sum)
		micro.block.combine(sum.Rows, sum.Cols, &sum.Data[0], sum.RowStride, &l.Data[0], l.RowStride, 1, -1)
		p.Rows = sum.Rows
		micro.wholeTiles(-1, sum, r.toP, 1, p)
	}
}

// wholeTiles sets one row of whole tiles of C to alpha·A·B + beta·C.
func (k *microKernels[T]) wholeTiles(alpha T, a Matrix[T], b columnPanels[T], beta T, c Matrix[T]) {
	p := product[T]{micro: k, alpha: alpha, beta: beta, c: c, b: Matrix[T]{Rows: a.Cols}, roomy: true}
	p.rowOfTiles(0, panelsOfA(a), b, nil)
}
