package kernels

// A plan takes longer than a tiny product, and so does passing its matrices by value.

// isTiny reports whether a C with sums of that length is worth neither.
func isTiny(c *Matrix[float64], depth int) bool {
	const mostVectors = 512
	lanes := active.f64.lanes.width
	return lanes > 1 && c.Rows*ceilDiv(c.Cols, lanes)*depth <= mostVectors && (c.ColStride == 1 || c.Cols == 1)
}

// multiply is [Gemm] for operands that are not empty, and are often tiny.
func multiply(team *Team, alpha float64, a, b *Matrix[float64], beta float64, c *Matrix[float64]) {
	const shortestDot = 12
	micro := &active.f64
	switch tiny := isTiny(c, a.Cols); {
	case tiny && a.ColStride == 1 && b.RowStride == 1 && a.Cols >= shortestDot && c.Cols <= micro.dotCols && beta == 0:
		for i := range c.Rows {
			clear(c.Data[i*c.RowStride:][:c.Cols])
		}
		micro.thin.dots[c.Cols-1](c.Rows, a.Cols, &a.Data[0], a.RowStride, &b.Data[0], b.ColStride, alpha, &c.Data[0], c.RowStride, 1)
	case tiny && (b.ColStride == 1 || b.Cols == 1):
		micro.shortRows(c.Rows, c.Cols, a.Cols, &a.Data[0], a.RowStride, a.ColStride, &b.Data[0], b.RowStride,
			&c.Data[0], c.RowStride, alpha, beta)
	default:
		Gemm(team, alpha, *a, *b, beta, *c)
	}
}

// multiplyTransposed is multiply with Aᵀ in place of A.
func multiplyTransposed(team *Team, alpha float64, a, b *Matrix[float64], beta float64, c *Matrix[float64]) {
	var transposed Matrix[float64]
	transposed.Data, transposed.Rows, transposed.Cols = a.Data, a.Cols, a.Rows
	transposed.RowStride, transposed.ColStride = a.ColStride, a.RowStride
	multiply(team, alpha, &transposed, b, beta, c)
}
