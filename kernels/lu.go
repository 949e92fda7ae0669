package kernels

// Solve overwrites the row-major [A B] with [LU A⁻¹B], by elimination with partial
// pivoting. It reports whether every pivot was a number other than zero.
func Solve[T Float](team *Team, augmented Matrix[T]) bool {
	n := augmented.Rows
	e := elimination[T]{team: team, a: augmented, pivots: make([]int, n)}
	if !e.extend(0, n) {
		return false
	}
	e.updateColumns(span{0, n}, span{n, augmented.Cols})
	SolveTriangular(team, Upper, augmented.Block(0, 0, n, n), augmented.from(0, n))
	return true
}

// An elimination overwrites the leading square of the row-major A with L and U. Step j exchanges rows j and pivots[j].
type elimination[T Float] struct {
	team   *Team
	a      Matrix[T]
	pivots []int
	// floors, unless nil, take the place of zero as the sizes that the pivots must exceed.
	floors []float64
}

// A span is the columns, or the steps, from lo up to hi.
type span struct{ lo, hi int }

func (s span) size() int { return s.hi - s.lo }

// extend factors the columns up to end, given the factors of those before done, and reports whether every
// pivot was above its floor. It touches no later column.
func (e *elimination[T]) extend(done, end int) bool {
	width := min(max(roundUp(e.a.Rows/16, 48), 48), 192)
	panels := []span{{0, done}}
	for lo := done; lo < end; lo += width {
		next := span{lo, min(lo+width, end)}
		if !e.advance(panels[len(panels)-1], next, end, 2*width) {
			return false
		}
		panels = append(panels, next)
	}

	// Each panel's L still lacks the exchanges of the later ones.
	const exchangeCost = 16 // of an entry, in multiply-adds
	e.team.forWork(exchangeCost*end*end).For(len(panels), func(i int) {
		e.exchangeRows(span{panels[i].hi, end}, panels[i])
	})
	return true
}

// advance factors the next panel while the last one updates the columns up to end, in strips of the given width.
func (e *elimination[T]) advance(last, next span, end, width int) (sound bool) {
	team := e.team.forWork(e.a.Rows * last.size() * (end - last.hi))
	strips := ceilDiv(end-next.hi, width)
	team.For(1+strips, func(task int) {
		if task == 0 {
			e.updateColumns(last, next)
			sound = e.factorPanel(next)
			return
		}
		lo := next.hi + (task-1)*width
		e.updateColumns(last, span{lo, min(lo+width, end)})
	})
	return sound
}

// updateColumns does the steps of a factored panel on later columns.
func (e *elimination[T]) updateColumns(panel, columns span) {
	if panel.size() > 0 {
		e.exchangeRows(panel, columns)
		e.subtractPanel(panel, columns)
	}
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

// subtractPanel finds U₁₂ = L₁₁⁻¹A₁₂, and takes L₂₁·U₁₂ from the rows below.
func (e *elimination[T]) subtractPanel(panel, columns span) {
	a, below := e.a, e.a.Rows-panel.hi
	u12 := a.Block(panel.lo, columns.lo, panel.size(), columns.size())
	SolveUnitTriangular(e.team, Lower, a.Block(panel.lo, panel.lo, panel.size(), panel.size()), u12)
	Gemm(e.team, -1, a.Block(panel.hi, panel.lo, below, panel.size()), u12, 1, a.Block(panel.hi, columns.lo, below, columns.size()))
}
