package kernels

import "math"

// streamPerTask is the share of a matrix-vector product, in entries, that pays for a thread.
const streamPerTask = 1 << 16

// Gemv adds alpha·A·x to y.
func Gemv[T Float](team *Team, alpha T, a Matrix[T], x, y []T) {
	switch pieces := min(a.Rows*a.Cols/streamPerTask, team.Size()); {
	case a.Rows == 0 || a.Cols == 0:
	case pieces > 1:
		team.Ranges(a.Rows, roundUp(ceilDiv(a.Rows, pieces), tileCols[T]()), func(lo, hi int) {
			Gemv(nil, alpha, a.Block(lo, 0, hi-lo, a.Cols), x, y[lo:hi])
		})
	case a.ColStride == 1:
		microFor[T]().dots(a.Rows, a.Cols, &a.Data[0], a.RowStride, &x[0], alpha, &y[0])
	default:
		microFor[T]().axpys(a.Cols, a.Rows, &a.Data[0], a.ColStride, &x[0], alpha, &y[0])
	}
}

// Symv adds alpha·A·x to y, reading one triangle of the symmetric, row-major A.
func Symv[T Float](team *Team, part Triangle, alpha T, a Matrix[T], x, y []T) {
	// The bands depend on the size alone, so the threads do not change the result.
	n := a.Rows
	bands := min(n*n/2/streamPerTask, 16) &^ 1
	if bands < 2 {
		symvRows(part, alpha, a, x, y, 0, n)
		return
	}
	sums, scratch := ScratchMatrix[T](bands, n)
	defer scratch.Release()
	team.For(bands, func(band int) {
		clear(sums.Row(band))
		symvRows(part, alpha, a, x, sums.Row(band), part.edge(n, band, bands), part.edge(n, band+1, bands))
	})
	for band := range bands {
		Axpy(1, sums.Row(band), y)
	}
}

// edge returns the first row of a band, when this part of a matrix with n rows is cut into bands of equal area.
func (t Triangle) edge(n, band, bands int) int {
	switch t {
	case Whole:
		return n * band / bands
	case Upper:
		return n - Lower.edge(n, bands-band, bands)
	}
	return int(float64(n) * math.Sqrt(float64(band)/float64(bands)))
}

// symvRows adds to y what the stored rows [lo, hi) and their mirror images give.
func symvRows[T Float](part Triangle, alpha T, a Matrix[T], x, y []T, lo, hi int) {
	const height = 4
	for i := lo; i < hi; i += height {
		rows := min(height, hi-i)
		// Columns [first, last) lie beside the rows' block of the diagonal.
		first, last, corner := 0, i, a.Block(i, i, rows, rows)
		if part == Upper {
			first, last, corner = i+rows, a.Rows, corner.T()
		}
		if first < last {
			microFor[T]().dotsAndAxpys(rows, last-first, a.At(i, first), a.RowStride,
				&x[first], alpha, &y[i], &x[i], &y[first])
		}
		for p := range rows {
			y[i+p] += alpha * *corner.At(p, p) * x[i+p]
			for q := range p {
				entry := alpha * *corner.At(p, q)
				y[i+p] += entry * x[i+q]
				y[i+q] += entry * x[i+p]
			}
		}
	}
}

// Ger adds alpha·x·yᵀ to the row-major A.
func Ger[T Float](team *Team, alpha T, x, y []T, a Matrix[T]) {
	if a.Rows == 0 || a.Cols == 0 {
		return
	}
	team.Ranges(a.Rows, ceilDiv(streamPerTask, a.Cols), func(lo, hi int) {
		microFor[T]().ger(hi-lo, a.Cols, a.At(lo, 0), a.RowStride, &x[lo], alpha, &y[0])
	})
}
