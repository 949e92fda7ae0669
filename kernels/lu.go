package kernels

// Solve overwrites the row-major [A B] with [LU A⁻¹B], by elimination with partial
// pivoting. It reports whether every pivot was a number other than zero.
func Solve[T Float](team *Team, augmented Matrix[T]) bool {
	n := augmented.Rows
	e := newElimination(team, augmented)
	e.extend(0, n)
	if e.rank < n {
		return false
	}
	e.updateColumns(span{0, n}, span{n, augmented.Cols})
	SolveTriangular(team, Upper, augmented.Block(0, 0, n, n), augmented.from(0, n))
	return true
}

// An elimination overwrites the row-major A with L, U and the Schur complement that they leave.
type elimination[T Float] struct {
	team *Team
	a    Matrix[T]
	// rank is the number of steps so far. Step j exchanged rows j and pivots[j].
	rank   int
	pivots []int
	// rows holds where each row came from.
	rows []int
	// choice, unless nil, may put off a column. Otherwise they come in order, until a pivot is zero.
	choice *columnChoice
}

func newElimination[T Float](team *Team, a Matrix[T]) *elimination[T] {
	return &elimination[T]{team: team, a: a, pivots: make([]int, min(a.Rows, a.Cols)), rows: countUpTo(a.Rows)}
}

// countUpTo returns 0, 1, …, n−1.
func countUpTo(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// A span is the columns, or the steps, from lo up to hi.
type span struct{ lo, hi int }

func (s span) size() int { return s.hi - s.lo }

// extend takes pivots from the columns up to end, until a whole panel has none. It touches no later column.
// The columns from fresh on have met none of the steps so far, and the others all.
func (e *elimination[T]) extend(fresh, end int) {
	width := min(max(roundUp(min(e.a.Rows, e.a.Cols)/16, 48), 48), 192)
	first := e.rank
	last := span{0, first}
	panels := []span{last}
	if fresh > first { // so they cannot all be updated while the first panel is factored
		e.updateColumns(last, span{fresh, end})
		last.lo = first
	}
	for {
		e.advance(last, e.nextPanel(width, end), end, 2*width)
		last = span{last.hi, e.rank}
		if last.size() == 0 {
			break
		}
		panels = append(panels, last)
	}

	// Each panel's L still lacks the exchanges of the later ones.
	const exchangeCost = 16 // of an entry, in multiply-adds
	e.team.forWork(exchangeCost*e.rank*(e.rank-first)).For(len(panels), func(i int) {
		e.exchangeRows(span{panels[i].hi, e.rank}, panels[i])
	})
	for j := first; j < e.rank; j++ {
		e.rows[j], e.rows[e.pivots[j]] = e.rows[e.pivots[j]], e.rows[j]
	}
}

// nextPanel returns the columns to try next, which may be none.
func (e *elimination[T]) nextPanel(width, end int) span {
	next := span{e.rank, min(e.rank+width, end)}
	if e.choice != nil {
		var exchanges []exchange
		next, exchanges = e.choice.fillPanel(next, end)
		e.exchangeColumns(e.team, exchanges)
	}
	return next
}

// advance factors the next panel while the last one updates the columns up to end, in strips of the given width.
func (e *elimination[T]) advance(last, next span, end, width int) {
	team := e.team.forWork(e.a.Rows * last.size() * (end - last.hi))
	strips := ceilDiv(end-next.hi, width)
	team.For(1+strips, func(task int) {
		if task == 0 {
			e.updateColumns(last, next)
			e.factorPanel(next)
			return
		}
		lo := next.hi + (task-1)*width
		e.updateColumns(last, span{lo, min(lo+width, end)})
	})
}

// updateColumns does the steps of a factored panel on later columns: it finds U₁₂ = L₁₁⁻¹A₁₂, and takes L₂₁·U₁₂ from the rows below.
func (e *elimination[T]) updateColumns(panel, columns span) {
	if panel.size() == 0 || columns.size() == 0 {
		return
	}
	e.exchangeRows(panel, columns)
	below := e.a.Rows - panel.lo
	subtractPanel(e.team, e.a.Block(panel.lo, panel.lo, below, panel.size()), e.a.Block(panel.lo, columns.lo, below, columns.size()))
}

// subtractPanel is that for rows that have been exchanged. L is unit lower trapezoidal.
func subtractPanel[T Float](team *Team, l, later Matrix[T]) {
	steps := l.Cols
	u12 := later.Block(0, 0, steps, later.Cols)
	SolveUnitTriangular(team, Lower, l.Block(0, 0, steps, steps), u12)
	Gemm(team, -1, l.from(steps, 0), u12, 1, later.from(steps, 0))
}

func (e *elimination[T]) exchangeRows(steps, columns span) {
	if columns.size() == 0 {
		return
	}
	swap := microFor[T]().block.swap
	for j := steps.lo; j < steps.hi; j++ {
		swap(1, columns.size(), e.a.At(j, columns.lo), 0, e.a.At(e.pivots[j], columns.lo), 0)
	}
}

// An exchange is of two columns.
type exchange struct{ i, j int }

// exchangeColumns does them in turn, a row at a time. It leaves the choice to follow.
func (e *elimination[T]) exchangeColumns(team *Team, exchanges []exchange) {
	const exchangeCost = 8 // in entries copied
	if len(exchanges) == 0 {
		return
	}
	team.RowRanges(e.a.Rows, exchangeCost*len(exchanges), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := e.a.Row(i)
			for _, x := range exchanges {
				row[x.i], row[x.j] = row[x.j], row[x.i]
			}
		}
	})
}
