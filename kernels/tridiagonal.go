package kernels

// tridiagonalize reduces the symmetric A to diag(1, Q)ᵀ·A·diag(1, Q), with the
// diagonal d and e beside it. A is row-major, zero below its diagonal, and
// overwritten by the reflectors.
func tridiagonalize[T Float](team *Team, a Matrix[T], d, e []float64, tau []T) Reflectors[T] {
	n := a.Rows
	q := Reflectors[T]{v: a.Block(0, 1, n-1, n-1).T(), tau: tau[:n-1]}
	if reducesInCache(a) {
		tridiagonalizeInCache(a, d, e, tau)
		return q
	}
	pending := newDeferred[T](n, n)
	defer pending.scratch.Release()
	micro := pending.micro
	pass := newSymmetricPass(team, a)
	defer pass.scratch.Release()
	for j := range n {
		team.Check()
		if pending.full() {
			pending.flush(team, Upper, a, j, symmetricPieces[T](n-j))
		}
		row := a.Row(j)[j:]
		pending.correctRow(j, j, row)
		d[j] = float64(row[0])
		row[0] = 0
		if j == n-1 {
			break
		}
		v := row[1:]
		var beta T
		beta, tau[j] = micro.reflector(v)
		e[j] = float64(beta)

		// H·A·H = A − v·wᵀ − w·vᵀ, where w = p − ½τ(pᵀv)·v and p = τ·A·v.
		l0, r0 := pending.next(0)
		l1, r1 := pending.next(1)
		w := r0[j+1:]
		pass.run(tau[j], v, w)
		pending.correctProduct(j+1, j+1, tau[j], v, w)
		micro.axpy(-tau[j]/2*micro.dot(w, v), v, w)
		copy(l0[j+1:], v)
		copy(l1[j+1:], w)
		copy(r1[j+1:], v)
		pending.count(2)
	}
	return q
}

// A symmetricPass is Symv for the trailing blocks of a matrix that is zero below its diagonal. With U for the stored
// part, A·v = U·v + Uᵀv − diag(U)·v. The zeros let every row start on a cache line, and need no corners cut.
type symmetricPass[T Float] struct {
	team    *Team
	micro   *microKernels[T]
	a       Matrix[T]
	v       []T       // padded in front with zeros
	sums    Matrix[T] // for each piece
	scratch Scratch[T]
	task    func(piece int)

	// The present step.
	start, pieces int
	// backwards alternates, so that a pass starts with what the last one left in cache.
	backwards bool
}

func newSymmetricPass[T Float](team *Team, a Matrix[T]) *symmetricPass[T] {
	p := &symmetricPass[T]{team: team, micro: microFor[T](), a: a}
	var room Matrix[T]
	room, p.scratch = ScratchMatrix[T](1+symmetricPieces[T](a.Rows), a.Cols)
	p.v, p.sums = room.Row(0), room.from(1, 0)
	p.task = p.runPiece
	return p
}

func symmetricPieces[T Float](n int) int { return passPieces(Matrix[T]{Rows: n, Cols: n / 2}) }

// run sets w = τ·A·v, for the trailing block of v's length.
func (p *symmetricPass[T]) run(tau T, v, w []T) {
	p.start, p.pieces = len(p.v)-len(v), symmetricPieces[T](len(v))
	p.backwards = !p.backwards
	clear(p.v[p.start&-tileCols[T]() : p.start])
	copy(p.v[p.start:], v)
	p.team.For(p.pieces, p.task)
	clear(w)
	for piece := range p.pieces {
		p.micro.axpy(tau, p.sums.Row(piece)[p.start:], w)
	}
}

func (p *symmetricPass[T]) runPiece(piece int) {
	a, v, sum := p.a, p.v, p.sums.Row(piece)
	n, line := a.Rows, tileCols[T]()
	lo := p.start + Upper.edge(n-p.start, piece, p.pieces)
	hi := p.start + Upper.edge(n-p.start, piece+1, p.pieces)
	clear(sum[p.start&-line:])
	first, last := lo&-line, (hi-1)&-line // the columns at which the strips of rows start
	for step := first; step <= last && lo < hi; step += line {
		j := step
		if p.backwards {
			j = first + last - step
		}
		top, bottom := max(j, lo), min(j+line, hi)
		for i := top; i < bottom; i++ {
			sum[i] -= a.Data[i*(a.RowStride+1)] * v[i]
		}
		p.micro.dotsAndAxpys(bottom-top, n-j, a.At(top, j), a.RowStride, &v[j], 1, &sum[top], &v[top], &sum[j])
	}
}
