package kernels

// A chase reduces a band to a bidiagonal matrix. Sweep s clears row s, which makes a bulge, and
// moves the bulge down the band. Its step t has a reflector from each side, both on the indices
// from s + 1 + t·width. A step clears only the first row and column of a bulge: later sweeps take the rest.
type chase[T Float] struct {
	band[T]
	micro       *microKernels[T]
	left, right sweepLog[T]
	// symmetric says that the band is, and is to become tridiagonal. It then has no left log.
	symmetric bool
}

// A sweepLog keeps the reflectors of one side of a chase. Those of sweep s lie end to end, over the
// indices after s, each with τ in place of its leading 1.
type sweepLog[T Float] struct {
	data     []T // nil if they are not kept
	n, width int
}

// sweepLogRoom returns the memory that a log takes.
func sweepLogRoom(n int) int { return n * (n - 1) / 2 }

// reflector returns the place of the reflector of the given sweep that starts at an index.
func (l sweepLog[T]) reflector(sweep, start int) []T {
	before := sweepLogRoom(l.n) - sweepLogRoom(l.n-sweep)
	return l.data[before+start-sweep-1:][:min(l.width, l.n-start)]
}

func (l sweepLog[T]) record(sweep, start int, v []T, tau T) {
	if l.data != nil {
		place := l.reflector(sweep, start)
		copy(place, v)
		place[0] = tau
	}
}

// run sets d and e to the diagonals of the result.
//
// Step t of a sweep must follow step t+2 of the sweep before, and nothing later. So steps may be
// taken in order of their time, t + 2s. A tile is a group of sweeps over a span of time, and works on
// a stretch of the band that stays in cache. The tiles on an anti-diagonal are independent.
func (c *chase[T]) run(team *Team, d, e []float64) {
	n := c.entries.Rows
	if n/c.width < tuning.parallelChase {
		team = team.alone()
	}
	groups := ceilDiv(n-1, tuning.chaseSweeps)
	// Groups [first, last) are under way.
	for diagonal, first, last := 0, 0, 0; first < groups; diagonal++ {
		for last < groups && c.firstSpan(last) <= diagonal-last {
			last++
		}
		team.For(last-first, func(i int) { c.runTile(first+i, diagonal-first-i) })
		for first < last && c.lastSpan(first) <= diagonal-first {
			first++
		}
	}
	for i := range d {
		d[i] = float64(*c.entries.At(i, i))
	}
	for i := range e {
		e[i] = float64(*c.entries.At(i, i+1))
	}
}

// firstSpan returns the span of time in which a group of sweeps starts.
func (c *chase[T]) firstSpan(group int) int {
	return 2 * group * tuning.chaseSweeps / tuning.chaseSteps
}

// lastSpan returns one by which it has ended.
func (c *chase[T]) lastSpan(group int) int {
	sweep := group * tuning.chaseSweeps
	steps := ceilDiv(c.entries.Rows-sweep, c.width)
	return (2*(sweep+tuning.chaseSweeps) + steps) / tuning.chaseSteps
}

func (c *chase[T]) runTile(group, span int) {
	scratch := NewScratch[T](3 * c.width)
	defer scratch.Release()
	firstSweep := group * tuning.chaseSweeps
	for time := span * tuning.chaseSteps; time < (span+1)*tuning.chaseSteps; time++ {
		for sweep := firstSweep; sweep < firstSweep+tuning.chaseSweeps && 2*sweep <= time; sweep++ {
			start := sweep + 1 + (time-2*sweep)*c.width
			switch {
			case start >= c.entries.Rows:
			case c.symmetric:
				c.symmetricStep(sweep, start, scratch.Data)
			default:
				c.step(sweep, start, scratch.Data)
			}
		}
	}
}

// step applies the two reflectors of a sweep that start at the given index.
func (c *chase[T]) step(sweep, start int, scratch []T) {
	a, micro := c.entries, c.micro
	length := min(c.width, a.Rows-start)

	// From the right, to clear the top row of the bulge above the band.
	top := max(start-c.width, sweep)
	u := a.Data[top*a.RowStride+start:][:length]
	beta, tau := micro.reflector(u)
	below := a.Block(top+1, start, start+length-top-1, length)
	products := scratch[:below.Rows]
	clear(products)
	micro.addProduct(1, below, u, products)
	micro.addOuter(-tau, products, u, below)
	c.right.record(sweep, start, u, tau)
	clear(u)
	u[0] = beta

	// From the left, to clear the first column of the bulge below the diagonal.
	v := scratch[2*c.width:][:length]
	column := a.Data[start*a.RowStride+start:]
	for i := range v {
		v[i] = column[i*a.RowStride]
		column[i*a.RowStride] = 0
	}
	column[0], tau = micro.reflector(v)
	beside := a.Block(start, start+1, length, min(2*c.width, a.Rows-start)-1)
	products = scratch[:beside.Cols]
	clear(products)
	micro.addRows(1, beside, v, products)
	micro.addOuter(-tau, v, products, beside)
	c.left.record(sweep, start, v, tau)
}

// A diamond is the product I − V·T·Vᵀ of one step's reflectors in a run of sweeps. Each starts a
// row below the one before, so V is a parallelogram in a matrix of zeros.
type diamond[T Float] struct {
	start int       // the first row on which it acts
	v, vt Matrix[T] // V and V·T
}

// apply overwrites the row-major C with Q·C, where Q is the product of the logged reflectors.
//
// A reflector overlaps those of later sweeps only at its own step and the one before. So a range of
// sweeps may be applied a step at a time, moving down C with a window of rows that stays in cache.
func (l sweepLog[T]) apply(team *Team, c Matrix[T]) {
	sweeps, groups := tuning.diamondSweeps, tuning.diamondGroups
	height := l.width + sweeps - 1
	room := 2 * sweeps * roundUp(height, lineBytes/sizeOf[T]())
	diamonds := make([]diamond[T], groups*ceilDiv(l.n, l.width))
	scratch := NewScratch[T](len(diamonds) * room)
	defer scratch.Release()
	strips := roundUp(ceilDiv(c.Cols, tuning.diamondCols), 2)
	stripWidth := roundUp(ceilDiv(c.Cols, strips), 256/sizeOf[T]())

	together := sweeps * groups
	for first := roundUp(l.n-1, together) - together; first >= 0; first -= together {
		steps := ceilDiv(l.n-1-first, l.width)
		team.For(steps*groups, func(i int) {
			step, group := i/groups, groups-1-i%groups
			diamonds[i] = l.diamond(first+group*sweeps, step, scratch.Data[i*room:][:room])
		})
		team.Ranges(c.Cols, stripWidth, func(lo, hi int) {
			applyDiamonds(team.alone(), diamonds[:steps*groups], c.Block(0, lo, c.Rows, hi-lo))
		})
	}
}

// diamond gathers the reflectors of a step, from the given sweep on. There may be none.
func (l sweepLog[T]) diamond(sweep, step int, room []T) diamond[T] {
	start := sweep + 1 + step*l.width
	count := min(tuning.diamondSweeps, l.n-start)
	if count <= 0 {
		return diamond[T]{}
	}
	height, stride := min(l.width+count-1, l.n-start), len(room)/(2*tuning.diamondSweeps)
	v := RowMajor(room, count, height, stride)
	vt := RowMajor(room[count*stride:], count, height, stride)
	micro := microFor[T]()
	scratch := NewScratch[T](count)
	defer scratch.Release()
	clear(room)
	for j := range count {
		logged := l.reflector(sweep+j, start+j)
		tau, reflector := logged[0], v.Row(j)[j:][:len(logged)]
		copy(reflector, logged)
		reflector[0] = 1
		// Column j of V·T is τ·(vⱼ − V·T·Vᵀvⱼ), with the reflectors before it.
		products := scratch.Data[:j]
		clear(products)
		micro.addProduct(1, v.Block(0, j, j, len(reflector)), reflector, products)
		micro.addRows(-tau, vt.Block(0, 0, j, height), products, vt.Row(j))
		micro.axpy(tau, v.Row(j), vt.Row(j))
	}
	return diamond[T]{start, v.T(), vt.T()}
}

func applyDiamonds[T Float](team *Team, diamonds []diamond[T], c Matrix[T]) {
	room, scratch := ScratchMatrix[T](tuning.diamondSweeps, c.Cols)
	defer scratch.Release()
	for _, d := range diamonds {
		team.Check()
		rows := c.Block(d.start, 0, d.v.Rows, c.Cols)
		w := room.Block(0, 0, d.v.Cols, c.Cols)
		Gemm(team, 1, d.v.T(), rows, 0, w)
		Gemm(team, -1, d.vt, w, 1, rows)
	}
}
