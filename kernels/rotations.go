package kernels

import "math"

// givens returns the rotation with c·f + s·g = r and c·g − s·f = 0, for numbers
// that Normalize has brought into range.
func givens(f, g float64) (c, s, r float64) {
	squares := f*f + g*g
	if squares < 0x1p-900 {
		return tinyGivens(f, g)
	}
	r = math.Sqrt(squares)
	return f / r, g / r, r
}

func tinyGivens(f, g float64) (c, s, r float64) {
	if g == 0 {
		return 1, 0, f
	}
	c, s, r = givens(f*0x1p800, g*0x1p800)
	return c, s, r * 0x1p-800
}

// A rotationLog collects sweeps of rotations of neighbouring columns of a matrix.
// One at a time they would each stream the matrix through the cache; in a batch
// they act on a packed strip of its rows that stays there.
type rotationLog struct {
	team    *Team
	vectors Matrix[float64] // empty if no vectors are wanted
	pairs   Scratch[float64]
	used    int
	sweeps  []sweep
}

// A sweep rotates the columns (i, i+1) for lo ≤ i < hi. Its pairs (c, s) start at an offset in the log.
type sweep struct{ lo, hi, offset int }

func newRotationLog(team *Team, vectors Matrix[float64], n int) *rotationLog {
	const fullSweeps = 128 // enough to pay for packing
	return &rotationLog{
		team: team, vectors: vectors,
		pairs: NewScratch[float64](2 * n * min(2*n, fullSweeps)), sweeps: make([]sweep, 0, 3*n),
	}
}

// record returns room for the pairs of the next sweep.
func (l *rotationLog) record(lo, hi int) []float64 {
	size := 2 * (hi - lo)
	if l.vectors.Rows == 0 {
		return l.pairs.Data[:size]
	}
	if l.used+size > len(l.pairs.Data) {
		l.flush(nil, nil)
	}
	l.sweeps = append(l.sweeps, sweep{lo, hi, l.used})
	l.used += size
	return l.pairs.Data[l.used-size : l.used]
}

// wavefront reorders sweeps so that a group of them passes over one window of a
// strip while it is in L1. Rotation i of sweep k goes in the window that holds
// i+k, and so follows every earlier rotation with which it shares a column.
func wavefront(sweeps []sweep, n int) []sweep {
	const group, window = 32, 128
	if n <= window+group {
		return sweeps
	}
	var pieces []sweep
	for ; len(sweeps) > 0; sweeps = sweeps[min(group, len(sweeps)):] {
		for start := 0; start < n+group; start += window {
			for k, s := range sweeps[:min(group, len(sweeps))] {
				if lo, hi := max(s.lo, start-k), min(s.hi, start-k+window); lo < hi {
					pieces = append(pieces, sweep{lo, hi, s.offset + 2*(lo-s.lo)})
				}
			}
		}
	}
	return pieces
}

// polish takes a Newton step towards c² + s² = 1. When r is near a power of two
// its square root always rounds one way, and the vectors' lengths would drift.
func polish(pairs []float64) {
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		c, s := pairs[0], pairs[1]
		step := math.FMA(-s, s, math.FMA(-c, c, 1)) / 2
		pairs[0], pairs[1] = c+c*step, s+s*step
	}
}

// flush applies the logged rotations. Then, if order is given, column j becomes
// column order[j], negated if signs is given and negative there.
func (l *rotationLog) flush(order []int, signs []float64) {
	m, n := l.vectors, len(order)
	for _, s := range l.sweeps {
		n = max(n, s.hi+1)
	}
	pieces, pairs := wavefront(l.sweeps, n), l.pairs.Data
	polish(pairs[:l.used])
	l.team.forWork(l.used*m.Rows).For(ceilDiv(m.Rows, stripCols), func(i int) {
		scratch := NewScratch[float64](2 * n * stripCols)
		defer scratch.Release()
		block := m.Block(i*stripCols, 0, min(stripCols, m.Rows-i*stripCols), n).T()
		strip, sorted := scratch.Data[:n*stripCols], scratch.Data[n*stripCols:]
		if block.Cols < stripCols {
			clear(strip)
		}
		Copy(nil, RowMajor(strip, n, block.Cols, stripCols), block)
		for _, s := range pieces {
			active.rotate(s.hi-s.lo, &pairs[s.offset], &strip[s.lo*stripCols])
		}
		for j, from := range order {
			line := sorted[j*stripCols:][:stripCols]
			if copy(line, strip[from*stripCols:]); signs != nil && signs[from] < 0 {
				scaleVector(line, -1)
			}
		}
		if order != nil {
			strip = sorted
		}
		Copy(nil, block, RowMajor(strip, n, block.Cols, stripCols))
	})
	l.used, l.sweeps = 0, l.sweeps[:0]
}
