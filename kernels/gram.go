package kernels

// GramProduct sets Y = Aᵀ(alpha·A·X + B) for a row-major A and a thin X. B may be empty, for zeros.
// Each band of A's rows is used twice while it is in cache, so A comes from memory once.
func GramProduct[T Float](team *Team, alpha T, a, x, b, y Matrix[T]) {
	const mostPieces, pieceBytes = 16, 4 * cachedBytes
	n, k := x.Rows, x.Cols
	rowBytes := n * sizeOf[T]()
	// X and Y are read once for each band, so it has many more rows than they have columns.
	band := roundUp(max(ceilDiv(cachedBytes/4, rowBytes), 24), 12)
	// The pieces depend on the size alone, so the threads do not change the result.
	pieces := min(max((a.Rows*rowBytes/pieceBytes)&^1, 2), mostPieces)

	columns, columnScratch := scratchColumns[T](n, k)
	defer columnScratch.Release()
	Copy(team, columns, x)
	sums, sumScratch := ScratchMatrix[T](pieces*k, n) // Yᵀ, for each piece
	defer sumScratch.Release()
	clear(sums.Data)
	team.For(pieces, func(piece int) {
		scratch := NewScratch[T]((band + tileCols[T]()) * k)
		defer scratch.Release()
		end := (piece + 1) * a.Rows / pieces
		for i := piece * a.Rows / pieces; i < end; i += band {
			team.Check()
			rows := a.Block(i, 0, min(band, end-i), n)
			image, beta := RowMajor(scratch.Data, rows.Rows, k, k), T(0)
			if b.Rows > 0 {
				Copy(nil, image, b.Block(i, 0, rows.Rows, k))
				beta = 1
			}
			Gemm(nil, alpha, rows, columns, beta, image)
			Gemm(nil, 1, image.T(), rows, 1, sums.Block(piece*k, 0, k, n))
		}
	})
	size := k * sums.RowStride
	for piece := 1; piece < pieces; piece++ {
		Axpy(1, sums.Data[piece*size:][:size], sums.Data)
	}
	Copy(team, y, sums.Block(0, 0, k, n).T())
}
