package kernels

import (
	"math"
	"slices"
)

// RowFloors say where [CompressRows] may stop, by the 2-norm of what is left.
type RowFloors struct {
	// Negligible is a norm at which it always stops.
	Negligible float64
	// Level is a greater one, at which it stops if the norm has ceased to fall, as that of noise does.
	Level float64
}

// A block has from narrowestSketch to widestSketch rows.
const narrowestSketch, widestSketch = 16, 64

// sketchStream draws the sketches. Its role is apart from those of the experiments.
var sketchStream = Stream{Role: 1<<31 + 1}

// CompressRows overwrites the row-major A and B with QᵀA and QᵀB, for an orthogonal Q that gathers A into its
// first rows. Their lengths fall about as A's singular values do, and those from count on are below a floor.
// Q's first count reflectors are returned in the column-major room, of m rows and at most min(m,n)
// columns. It also stops when that is full.
//
// Each block of reflectors comes from a random sketch of the rows that are left, so there is no pivoting.
// Like Householder QR, it errs in each column by ε times that column's length.
func CompressRows(team *Team, a, b, room Matrix[float64], floors RowFloors) (q Reflectors[float64], count int) {
	most := room.Cols
	q = Reflectors[float64]{v: room, tau: make([]float64, most)}
	widest := min(max(min(a.Rows, a.Cols)/4, narrowestSketch), widestSketch)
	var lengths []float64
	for wanted := narrowestSketch; wanted > 0 && count < most; {
		width := max(roundUp(wanted, 8), narrowestSketch)
		width = min(width, widest, most-count)
		Fill(nil, room.Block(0, count, count, width), Whole, 0)
		q.block(count, width).gatherRows(team, a.from(count, 0), b.from(count, 0), count)

		for i := range width {
			lengths = append(lengths, math.Sqrt(SumOfSquares(a.Row(count+i))))
		}
		wanted = floors.rowsToGo(lengths, width)
		count += width
	}
	return q.block(0, count), count
}

// gatherRows sets h to the reflectors of A·Ω, where Ω is drawn from row first of the stream on, and applies them to A and B.
func (h Reflectors[T]) gatherRows(team *Team, a, b Matrix[T], first int) {
	width := h.v.Cols
	omega, omegaScratch := scratchColumns[T](a.Cols, width)
	defer omegaScratch.Release()
	FillNormal(team, omega.T(), sketchStream, first, 1)
	Gemm(team, 1, a, omega, 0, h.v)

	triangles, scratch := scratchColumns[T](width, 2*width)
	defer scratch.Release()
	t, r := triangles.Block(0, 0, width, width), triangles.from(0, width)
	h.factor(team, r, t)
	reflect(team, h.v, t.T(), a, a.Rows)
	if b.Cols > 0 {
		reflect(team, h.v, t.T(), b, b.Rows)
	}
}

// rowSamples is how many rows stand for the 2-norm of what is left. Each is a step of power iteration on that.
const rowSamples = 6

// rowsToGo returns 0 if the rows have come to a floor, and otherwise how many more are likely to.
// It takes their lengths, and the width of the last block.
func (f RowFloors) rowsToGo(lengths []float64, width int) int {
	const resolution = 1e12 // beyond which a sketch's own rounding hides the rest
	block := lengths[len(lengths)-width:]
	first, last := slices.Max(block[:min(rowSamples, width)]), slices.Max(block[max(width-rowSamples, 0):])
	switch {
	case first > resolution*f.Negligible && last <= f.Level:
		return rowSamples
	case last <= f.Negligible || last <= f.Level && f.stalls(lengths):
		return 0
	case last >= first:
		return widestSketch
	}
	fallPerRow := math.Log(first/last) / float64(width-rowSamples)
	return rowSamples + int(min(math.Log(last/f.Negligible)/fallPerRow, widestSketch))
}

// stalls reports whether more rows lie below the level than took the lengths down to it from 32 times as much.
func (f RowFloors) stalls(lengths []float64) bool {
	approach, below := 0, 0
	for _, length := range lengths {
		if length <= f.Level {
			below++
		} else if length <= 32*f.Level {
			approach++
		}
	}
	return below > approach+2*rowSamples
}
