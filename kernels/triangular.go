package kernels

// triangleLeaf is the largest triangle that is packed whole: it fits in L2.
const triangleLeaf = 192

const (
	// fewColumns is the most right-hand sides that are solved one by one.
	fewColumns = 2
	// longestLeaf bounds the columns of a task, so that a cancelled solve stops soon.
	longestLeaf = 1 << 13
)

// SolveTriangular overwrites B with X, where A·X = B and only the given
// triangle of A is read. Transposed views give the other seven cases of TRSM.
func SolveTriangular[T Float](team *Team, part Triangle, a, b Matrix[T]) {
	solveTriangular(team, part, false, a, b)
}

// SolveUnitTriangular is SolveTriangular with ones in place of A's diagonal.
func SolveUnitTriangular[T Float](team *Team, part Triangle, a, b Matrix[T]) {
	solveTriangular(team, part, true, a, b)
}

func solveTriangular[T Float](team *Team, part Triangle, unit bool, a, b Matrix[T]) {
	n := a.Rows
	if n == 0 || b.Cols == 0 {
		return
	}
	team = team.forWork(n * n * b.Cols / 2)
	leaf := triangleLeaf
	if b.Cols <= 2*tileCols[T]() { // the triangle is read once or twice, so it need not stay in cache
		leaf *= 4
	}
	if n <= leaf && b.Cols <= fewColumns {
		solveColumns(part, unit, a, b)
		return
	}
	if n <= leaf {
		length := pieceLength(b.Cols, team.Size(), microFor[T]().panelCols())
		team.Ranges(b.Cols, min(length, longestLeaf), func(lo, hi int) {
			solveLeaf(part, unit, a, b.Block(0, lo, n, hi-lo))
		})
		return
	}
	// [A₁₁ 0; A₂₁ A₂₂]: solve for X₁, take A₂₁·X₁ from B₂, solve for X₂. Upper runs backwards.
	half := splitPoint(n)
	at, size := [2]int{0, half}, [2]int{half, n - half}
	if part == Upper {
		at, size = [2]int{half, 0}, [2]int{n - half, half}
	}
	b1, b2 := b.Block(at[0], 0, size[0], b.Cols), b.Block(at[1], 0, size[1], b.Cols)
	solveTriangular(team, part, unit, a.Block(at[0], at[0], size[0], size[0]), b1)
	Gemm(team, -1, a.Block(at[1], at[0], size[1], size[0]), b1, 1, b2)
	solveTriangular(team, part, unit, a.Block(at[1], at[1], size[1], size[1]), b2)
}

// splitPoint halves n at a boundary of whole tiles.
func splitPoint(n int) int {
	if n >= 192 {
		return roundUp(n/2, 48)
	}
	return roundUp(n/2, tileRows)
}

// A lowerView is a triangle read as a lower one: entry (i, j) is data[origin + i·down + j·across].
// An upper triangle becomes one by reversing the order of the unknowns.
type lowerView[T Float] struct {
	data                 []T
	origin, down, across int
}

func asLower[T Float](part Triangle, a Matrix[T]) lowerView[T] {
	if part == Upper {
		return lowerView[T]{a.Data, (a.Rows - 1) * (a.RowStride + a.ColStride), -a.RowStride, -a.ColStride}
	}
	return lowerView[T]{a.Data, 0, a.RowStride, a.ColStride}
}

// solveLeaf substitutes on strips of B, which stay in L1. They are packed, unless they are short and lie by rows.
func solveLeaf[T Float](part Triangle, unit bool, a, b Matrix[T]) {
	const stripBytes = 16 << 10
	micro, n, line := microFor[T](), a.Rows, tileCols[T]()
	panel := micro.packedBWidth(b.Cols)
	width := min(max(stripBytes/(n*sizeOf[T]())/panel, 1)*panel, roundUp(b.Cols, line))
	stride := width
	if width > panel {
		stride = PaddedStride[T](width)
	}
	scratch := NewScratch[T](n*stride + roundUp(n, tileRows)*tileRows)
	defer scratch.Release()
	if b.Cols > 2*panel && max(a.RowStride, a.ColStride) > 2*n { // rows that far apart may share cache sets
		nearby, room := scratchLike(a, n)
		defer room.Release()
		Copy(nil, nearby, a)
		a = nearby
	}
	leaf := leafTriangle[T]{micro: micro, part: part, l: asLower(part, a), corners: scratch.Data[n*stride:]}
	leaf.l.packCorners(leaf.corners, n, unit)

	done := 0
	if solvesInPlace(b) {
		done = b.Cols / line * line
	}
	for j := 0; j < done; j += width {
		leaf.substitute(b.Block(0, j, n, min(width, done-j)))
	}
	for j := done; j < b.Cols; j += width {
		columns := b.Block(0, j, n, min(width, b.Cols-j))
		packed := RowMajor(scratch.Data, n, columns.Cols, stride)
		micro.packPanel(packed, columns)
		leaf.substitute(packed)
		micro.unpackPanel(columns, packed)
	}
}

// solvesInPlace reports whether B's whole lines are read too seldom to repay packing, and share few sets of the cache.
func solvesInPlace[T Float](b Matrix[T]) bool {
	const mostRows, fewestLines = 64, 8
	long := b.Cols >= fewestLines*tileCols[T]()
	return b.ColStride == 1 && long && b.Rows <= mostRows && b.RowStride*sizeOf[T]()%aliasedStride != 0
}

// A leafTriangle is a triangle, with the blocks of its diagonal packed.
type leafTriangle[T Float] struct {
	micro   *microKernels[T]
	part    Triangle
	l       lowerView[T]
	corners []T
}

// substitute solves for a tile's rows of unknowns at a time, after taking away the share of those before.
// The strip lies by rows, in whole cache lines.
func (t *leafTriangle[T]) substitute(strip Matrix[T]) {
	micro, l, n, line := t.micro, &t.l, strip.Rows, tileCols[T]()
	first, down := 0, strip.RowStride
	if t.part == Upper {
		first, down = (n-1)*down, -down
	}
	lines := ceilDiv(strip.Cols, line)
	for i := 0; i < n; i += tileRows {
		rows, left := min(tileRows, n-i), &l.data[l.origin+i*l.down]
		for j := 0; j < lines && i > 0; j += micro.tileLines {
			known, unknowns := &strip.Data[first+j*line], &strip.Data[first+i*down+j*line]
			tile := micro.tile[min(micro.tileLines, lines-j)-1]
			tile(rows, i, left, l.down, l.across, known, down, unknowns, down, -1, 1, left)
		}
		micro.substitute(rows, &t.corners[i*tileRows], &strip.Data[first+i*down], down, lines)
	}
}

// packCorners stores the diagonal's blocks of tileRows by columns, with reciprocals on the diagonal.
func (l lowerView[T]) packCorners(dst []T, n int, unit bool) {
	for j := range n {
		first := j % tileRows
		column, at := dst[j*tileRows:][:tileRows], l.origin+j*(l.down+l.across)
		column[first] = 1
		if !unit {
			column[first] /= l.data[at]
		}
		for r := 1; r < min(tileRows-first, n-j); r++ {
			column[first+r] = l.data[at+r*l.down]
		}
	}
}

// solveColumns is solveLeaf for so few columns that packing the triangle would not pay.
func solveColumns[T Float](part Triangle, unit bool, a, b Matrix[T]) {
	scratch := NewScratch[T](b.Rows)
	defer scratch.Release()
	x := RowMajor(scratch.Data, b.Rows, 1, 1)
	for j := range b.Cols {
		column := b.Block(0, j, b.Rows, 1)
		copyEntries(x, column)
		solveVector(part, unit, a, x.Data)
		copyEntries(column, x)
	}
}

// vectorBlock is how many rows or columns of a triangle meet a vector in one micro-kernel.
const vectorBlock = 4

// solveVector substitutes by rows or by columns of A, whichever are contiguous.
func solveVector[T Float](part Triangle, unit bool, a Matrix[T], x []T) {
	micro, n, l := microFor[T](), a.Rows, asLower(part, a)
	for step := 0; step < n; step += vectorBlock {
		// The unknowns from i on are next. Those from done on have been found, and those from rest on come later.
		count := min(vectorBlock, n-step)
		i, done, rest, later := step, 0, step+count, n-step-count
		if part == Upper {
			i, done, rest = later, n-step, 0
		}
		if a.ColStride == 1 && step > 0 {
			micro.dots(count, step, a.At(i, done), a.RowStride, &x[done], -1, &x[i])
		}
		l.solveCorner(step, unit, x[i:i+count])
		if a.ColStride != 1 && later > 0 {
			micro.axpys(count, later, a.At(rest, i), a.ColStride, &x[i], -1, &x[rest])
		}
	}
}

// solveCorner solves with the block of the diagonal that starts at (first, first). x is in A's own order.
func (l *lowerView[T]) solveCorner(first int, unit bool, x []T) {
	var found [vectorBlock]T
	place, direction := 0, 1
	if l.down < 0 {
		place, direction = len(x)-1, -1
	}
	row := l.origin + first*(l.down+l.across)
	for i := range x {
		value, at := x[place], row
		for _, known := range found[:i] {
			value -= l.data[at] * known
			at += l.across
		}
		if !unit {
			value *= 1 / l.data[at] // this division need not wait for the value
		}
		found[i], x[place] = value, value
		place, row = place+direction, row+l.down
	}
}

// MultiplyTriangular overwrites B with alpha·A·B, reading only the given triangle
// of A, and taking ones for its diagonal if unit is set.
func MultiplyTriangular[T Float](team *Team, part Triangle, unit bool, alpha T, a, b Matrix[T]) {
	// Each band of B is replaced before any that it needs: from the top for Upper.
	const band = 96
	n := a.Rows
	corner, cornerScratch := ScratchMatrix[T](min(band, n), min(band, n))
	defer cornerScratch.Release()
	old, oldScratch := ScratchMatrix[T](min(band, n), b.Cols)
	defer oldScratch.Release()
	for done := 0; done < n; done += band {
		rows := min(band, n-done)
		i, others := done, done+rows
		if part == Lower {
			i, others = n-done-rows, 0
		}
		corner, old, out := corner.Block(0, 0, rows, rows), old.Block(0, 0, rows, b.Cols), b.Block(i, 0, rows, b.Cols)
		Copy(nil, corner, a.Block(i, i, rows, rows))
		Fill(nil, corner, part.T(), 0)
		for p := range rows {
			*corner.At(p, p) = 1
			if !unit {
				*corner.At(p, p) = *a.At(i+p, i+p)
			}
		}
		Copy(team, old, out)
		Gemm(team, alpha, corner, old, 0, out)
		Gemm(team, alpha, a.Block(i, others, rows, n-done-rows), b.Block(others, 0, n-done-rows, b.Cols), 1, out)
	}
}
