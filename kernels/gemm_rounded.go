package kernels

// GemmRounded sets C to A·B, summed in float64 and then rounded. A long A is widened,
// and C rounded, a band at a time while it is in cache.
func GemmRounded(team *Team, a Matrix[float32], b Matrix[float64], c Matrix[float32]) {
	const bandEntries, fewestRows = 1 << 14, 16 * tileRows
	const roundingCost = 8 // of an entry, in multiply-adds
	height := roundUp(ceilDiv(bandEntries, a.Cols+c.Cols), fewestRows)
	team.forWork(c.Rows*c.Cols*(a.Cols+roundingCost)).Ranges(c.Rows, height, func(lo, hi int) {
		band, room := scratchAlong[float64](a, hi-lo, a.Cols)
		defer room.Release()
		Copy(nil, band, a.Block(lo, 0, hi-lo, a.Cols))
		roundProduct(band, b, c.Block(lo, 0, hi-lo, c.Cols))
	})
}

func roundProduct(a, b Matrix[float64], c Matrix[float32]) {
	if micro := microFor[float64](); c.ColStride == 1 && micro.fitsRuns(a.Cols, c.Cols) {
		runProduct[float64, float32]{micro, &micro.roundingRun, a, b, c}.compute(nil)
		return
	}
	scratch := NewScratch[float64](c.Rows * c.Cols)
	defer scratch.Release()
	sums := RowMajor(scratch.Data, c.Rows, c.Cols, c.Cols)
	Gemm(nil, 1, a, b, 0, sums)
	Copy(nil, c, sums)
}
