package kernels

// SymmetricProduct sets Y = alpha·A·X for a symmetric, row-major A and a thin X. It uses each band of the
// lower triangle twice while that is in cache, so it reads half as much as [Gemm]. Both triangles must be stored.
func SymmetricProduct[T Float](team *Team, alpha T, a, x, y Matrix[T]) {
	const mostPieces, pieceBytes = 16, 4 * cachedBytes
	n, k := a.Rows, x.Cols
	// The pieces depend on the size alone, so the threads do not change the result.
	pieces := min(max((n*n/2*sizeOf[T]()/pieceBytes)&^1, 2), mostPieces)

	scaled, room := scratchColumns[T](n, k)
	defer room.Release()
	Copy(nil, scaled, x)
	Scale(scaled.T(), Whole, alpha)
	sums, scratch := ScratchMatrix[T](pieces*k, n) // Yᵀ, for each piece
	defer scratch.Release()
	size := k * sums.RowStride
	team.forWork(n*n*2*tileCols[T]()).For(pieces, func(piece int) {
		clear(sums.Data[piece*size:][:size])
		lo, hi := Lower.edge(n, piece, pieces), Lower.edge(n, piece+1, pieces)
		addSymmetricRows(a, scaled, lo, hi, sums.Block(piece*k, 0, k, n))
	})
	for piece := 1; piece < pieces; piece++ {
		Axpy(1, sums.Data[piece*size:][:size], sums.Data)
	}
	Copy(nil, y, sums.Block(0, 0, k, n).T())
}

// addSymmetricRows adds to Yᵀ what rows [lo, hi) of the lower triangle and their mirror images give.
func addSymmetricRows[T Float](a, x Matrix[T], lo, hi int, total Matrix[T]) {
	const height = axpyDepth / 3
	k := x.Cols
	recent, scratch := ScratchMatrix[T](k, hi)
	defer scratch.Release()
	clear(recent.Data)
	for top := lo; top < hi; top += height {
		bottom := min(top+height, hi)
		rows := bottom - top
		addDots(1, a.Block(top, 0, rows, bottom), x, total.Block(0, top, k, rows).T())
		if top > 0 {
			addWeightedRows(x.Block(top, 0, rows, k), a.Block(top, 0, rows, top), recent)
		}
		if (bottom-lo)%axpyDepth == 0 || bottom == hi {
			moveSums(recent, total)
		}
	}
}
