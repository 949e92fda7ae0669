package kernels

// Orthogonal is the Q of A = Q·R.
//
// A very tall A is cut into slabs of rows, which are factored in cache and in parallel.
// Their R factors, stacked, are factored in turn, so Q = diag(Q₁, Q₂, …)·Q_stack.
type Orthogonal[T Float] struct {
	slabs []Reflectors[T]
	stack *Orthogonal[T] // nil if there is one slab
}

// QR factors the column-major m×n A, m ≥ n, as Q·R. A is overwritten by the
// reflectors that make up Q.
func QR[T Float](team *Team, a, r Matrix[T]) Orthogonal[T] {
	n := a.Cols
	count := slabCount[T](a.Rows, n)
	q := Orthogonal[T]{slabs: make([]Reflectors[T], count)}
	if count == 1 {
		q.slabs[0] = factorSlab(team, a, r)
		return q
	}
	stacked := RowMajor(make([]T, count*n*n), n, count*n, count*n).T()
	team.For(count, func(i int) {
		q.slabs[i] = factorSlab(team, slabOf(a, i, count), stacked.Block(i*n, 0, n, n))
	})
	q.stack = new(QR(team, stacked, r))
	return q
}

// slabCount returns 1 or an even number, which most teams share evenly.
func slabCount[T Float](m, n int) int {
	n = max(n, 1)
	rows := max(tuning.slabBytes/(n*sizeOf[T]()), tuning.slabAspect*n, n+2*tileCols[T]())
	return max((m/rows)&^1, 1)
}

// slabOf returns the rows of m that belong to slab i of count. They start on a cache line.
func slabOf[T Float](m Matrix[T], i, count int) Matrix[T] {
	start := func(i int) int { return min(roundUp(i*m.Rows/count, tileCols[T]()), m.Rows) }
	return m.Block(start(i), 0, start(i+1)-start(i), m.Cols)
}

// Expand overwrites the m rows of C with Q·[C₁; 0], where C₁ is the first n.
func (q Orthogonal[T]) Expand(team *Team, c Matrix[T]) {
	if q.stack == nil {
		q.slabs[0].Expand(team, c)
		return
	}
	n := q.slabs[0].v.Cols
	heads, scratch := scratchLike(c, len(q.slabs)*n)
	defer scratch.Release()
	Copy(team, heads.Block(0, 0, n, c.Cols), c.Block(0, 0, n, c.Cols))
	q.stack.Expand(team, heads)
	team.For(len(q.slabs), func(i int) {
		part := slabOf(c, i, len(q.slabs))
		Copy(nil, part.Block(0, 0, n, c.Cols), heads.Block(i*n, 0, n, c.Cols))
		q.slabs[i].Expand(team, part)
	})
}

// Project overwrites the first n rows of C with QᵀC, and spoils the others.
func (q Orthogonal[T]) Project(team *Team, c Matrix[T]) {
	if q.stack == nil {
		q.slabs[0].project(team, c)
		return
	}
	n := q.slabs[0].v.Cols
	heads, scratch := scratchLike(c, len(q.slabs)*n)
	defer scratch.Release()
	team.For(len(q.slabs), func(i int) {
		part := slabOf(c, i, len(q.slabs))
		q.slabs[i].project(team, part)
		Copy(nil, heads.Block(i*n, 0, n, c.Cols), part.Block(0, 0, n, c.Cols))
	})
	q.stack.Project(team, heads)
	Copy(team, c.Block(0, 0, n, c.Cols), heads.Block(0, 0, n, c.Cols))
}

// Form sets c to the first n columns of Q.
func (q Orthogonal[T]) Form(team *Team, c Matrix[T]) {
	if q.stack == nil {
		q.slabs[0].Form(team, c)
		return
	}
	SetIdentity(team, c.Block(0, 0, c.Cols, c.Cols))
	q.Expand(team, c)
}

// factorSlab is QR by panels, each of which leaves the triangle of its block. A panel is mostly
// serial work, so it is factored while the panel before it updates the columns beyond.
func factorSlab[T Float](team *Team, a, r Matrix[T]) Reflectors[T] {
	if reducesInCache(a) {
		return factorInCache(a, r)
	}
	n := a.Cols
	h := Reflectors[T]{v: a}
	width := min(h.blockWidth(), tuning.qrPanel.at(n))
	room := make([]T, n*(width+1))
	h.tau = room[:n]
	h.triangles = RowMajor(room[n:], n, width, width).T()
	h.ends = panelEnds(a, width)
	Fill(team, r, Lower, 0)

	factorPanel := func(j int) {
		count := min(width, n-j)
		h.panel(j, count).factor(team, r.Block(j, j, count, count), h.triangles.Block(0, j, count, count))
	}
	factorPanel(0)
	for j := 0; j+width < n; j += width {
		panel, t := h.panel(j, width), h.triangles.Block(0, j, width, width)
		update := func(lo, hi int) {
			panel.finishRows(team, t, a.Block(j, lo, panel.v.Rows, hi-lo), r.Block(j, lo, width, hi-lo))
		}
		next, beyond := j+width, min(j+2*width, n)
		strips := ceilDiv(n-beyond, tuning.qrStrip)
		team.forWork(reflectionCost*panel.v.Rows*width*(n-next)).For(1+strips, func(task int) {
			if task == 0 {
				update(next, beyond)
				factorPanel(next)
				return
			}
			lo := beyond + (task-1)*tuning.qrStrip
			update(lo, min(lo+tuning.qrStrip, n))
		})
	}
	return h
}

// panelEnds returns, for each panel, the row from which it and those before it are zero. Reflectors
// leave such rows alone, so the zeros that pad a wide matrix cost nothing.
func panelEnds[T Float](a Matrix[T], width int) []int {
	ends, end := make([]int, ceilDiv(a.Cols, width)), 0
	for j := range a.Cols {
		column, last := a.column(j), a.Rows
		end = max(end, j+1)
		for last > end && column[last-1] == 0 {
			last--
		}
		end = last
		ends[j/width] = end
	}
	return ends
}

// factor turns the columns of h.v into reflectors, with the triangle t. It sets the upper triangle of r.
func (h Reflectors[T]) factor(team *Team, r, t Matrix[T]) {
	n, leaf := h.v.Cols, tuning.qrLeafBytes.at(h.v.Rows*sizeOf[T]())/sizeOf[T]()
	if n <= leaf {
		h.factorLeaf(team, r, t)
		return
	}
	half := roundUp(n/2, leaf)
	rest := n - half
	first, second := h.block(0, half), h.block(half, rest)
	t1, t2 := t.Block(0, 0, half, half), t.from(half, half)
	first.factor(team, r.Block(0, 0, half, half), t1)
	first.finishRows(team, t1, h.v.from(0, half), r.Block(0, half, half, rest))
	second.factor(team, r.from(half, half), t2)

	// T = [T₁ −T₁·V₁ᵀV₂·T₂; 0 T₂].
	corner := t.Block(0, half, half, rest)
	product, scratch := scratchColumns[T](half, rest)
	defer scratch.Release()
	Gemm(team, 1, first.v.from(half, 0).T(), second.v, 0, corner)
	Gemm(team, 1, t1, corner, 0, product)
	Gemm(team, -1, product, t2, 0, corner)
	Fill(nil, t.Block(half, 0, rest, half), Whole, 0)
}

// finishRows applies Qᵀ to the columns C that follow a factored panel. That completes their
// first rows, which move to r and leave zeros.
func (h Reflectors[T]) finishRows(team *Team, t, c, r Matrix[T]) {
	if c.Cols == 0 {
		return
	}
	reflect(team, h.v, t.T(), c, c.Rows)
	done := c.Block(0, 0, r.Rows, c.Cols)
	Copy(team, r, done)
	Fill(team, done, Whole, 0)
}

func (h Reflectors[T]) factorLeaf(team *Team, r, t Matrix[T]) {
	micro, n := microFor[T](), h.v.Cols
	scratch := NewScratch[T](n)
	defer scratch.Release()
	products := scratch.Data
	for j := range n {
		team.Check()
		column := h.v.column(j)
		for i, entry := range column[:j] {
			*r.At(i, j) = entry
		}
		clear(column[:j])
		*r.At(j, j), h.tau[j] = micro.reflector(column[j:])
		// Products with the columns before v extend T, and those with the columns after it update them.
		// They take in v's zeros too, and so start on a cache line.
		v, columns := column, h.v.T()
		clear(products)
		micro.addProduct(1, columns, v, products)
		micro.extendTriangle(t, j, h.tau[j], products)
		micro.addOuter(-h.tau[j], products[j+1:], v, columns.from(j+1, 0))
	}
}
