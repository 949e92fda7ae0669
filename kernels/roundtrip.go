package kernels

// A RoundTrip takes thin matrices through A and back: Z = Alpha·A·X + B, and then Y = AᵀZ.
// An empty X or B stands for zeros, and an empty Z or Y is not wanted. Z may be B.
type RoundTrip[T Float] struct {
	Alpha      T
	X, B, Z, Y Matrix[T]
}

// TakeRoundTrip uses each band of A's rows twice while it is in cache, so A comes from memory once.
// A may be of another precision.
func TakeRoundTrip[T, S Float](team *Team, a Matrix[S], trip RoundTrip[T]) {
	const mostPieces, pieceBytes = 16, 4 * cachedBytes
	n, k := a.Cols, max(trip.X.Cols, trip.B.Cols)
	height := tripBandRows[T](a, k)
	// The pieces depend on the size alone, so the threads do not change the result.
	pieces := min(max((a.Rows*n*sizeOf[T]()/pieceBytes)&^1, 2), mostPieces)

	if trip.X.Rows > 0 {
		x, scratch := scratchAcross[T](a, n, k)
		defer scratch.Release()
		Copy(team, x, trip.X)
		trip.X = x
	}
	sums, scratch := ScratchMatrix[T](pieces*k, n) // Yᵀ, for each piece
	defer scratch.Release()
	clear(sums.Data)
	team.For(pieces, func(piece int) {
		end := (piece + 1) * a.Rows / pieces
		for i := piece * a.Rows / pieces; i < end; i += height {
			team.Check()
			band := a.Block(i, 0, min(height, end-i), n)
			if same, ok := any(&band).(*Matrix[T]); ok {
				trip.throughBand(*same, i, sums.Block(piece*k, 0, k, n))
				continue
			}
			converted, room := scratchAlong[T](a, band.Rows, n)
			Copy(nil, converted, band)
			trip.throughBand(converted, i, sums.Block(piece*k, 0, k, n))
			room.Release()
		}
	})
	if trip.Y.Rows == 0 {
		return
	}
	size := k * sums.RowStride
	for piece := 1; piece < pieces; piece++ {
		Axpy(1, sums.Data[piece*size:][:size], sums.Data)
	}
	Copy(team, trip.Y, sums.Block(0, 0, k, n).T())
}

// tripBandRows returns the height of a band. X and Y are read once for each, so it has many more rows than they have columns.
func tripBandRows[T, S Float](a Matrix[S], k int) int {
	const shortestRun = 1 << 10 // the bytes of a column that the hardware will prefetch
	rows := max(ceilDiv(cachedBytes/4, a.Cols*sizeOf[T]()), 24, 2*k)
	if a.ColStride != 1 {
		return roundUp(max(rows, shortestRun/sizeOf[S]()), mostTileLines*tileCols[T]())
	}
	return roundUp(rows, 12)
}

// throughBand does the trip for the rows of A from top on, and adds their share of Yᵀ to sums.
func (trip *RoundTrip[T]) throughBand(band Matrix[T], top int, sums Matrix[T]) {
	k := sums.Rows
	image, scratch := scratchAlong[T](band, band.Rows, k)
	defer scratch.Release()
	beta := T(0)
	if trip.B.Rows > 0 {
		Copy(nil, image, trip.B.Block(top, 0, band.Rows, k))
		beta = 1
	}
	if trip.X.Rows > 0 {
		Gemm(nil, trip.Alpha, band, trip.X, beta, image)
	}
	if trip.Z.Rows > 0 {
		Copy(nil, trip.Z.Block(top, 0, band.Rows, k), image)
	}
	switch {
	case trip.Y.Rows == 0:
	case band.ColStride == 1 && k > 1 && band.Cols > mostBandCols:
		addCrossProduct(image, band, sums)
	default:
		Gemm(nil, 1, image.T(), band, 1, sums)
	}
}

// addCrossProduct adds XᵀA to a C that is padded to whole cache lines. All lie by rows.
func addCrossProduct[T Float](x, a, c Matrix[T]) {
	if endsInLine(a) {
		padded, scratch := ScratchMatrix[T](a.Rows, a.Cols)
		defer scratch.Release()
		clear(padded.Data)
		Copy(nil, padded, a)
		a = padded
	}
	var nowhere [1]byte
	tiler := crossTiler[T]{micro: microFor[T](), nextA: lookahead{memory: nowhere[:]}, nextB: lookahead{memory: nowhere[:]}}
	tiler.addProduct(Whole, &x, &a, c)
}

// scratchAlong returns a matrix that lies as a does: by rows, or by columns.
func scratchAlong[T, S Float](a Matrix[S], rows, cols int) (Matrix[T], Scratch[T]) {
	if a.ColStride != 1 {
		return scratchColumns[T](rows, cols)
	}
	if cols >= tileCols[T]() {
		return ScratchMatrix[T](rows, cols)
	}
	scratch := NewScratch[T]((rows + tileCols[T]()) * cols)
	return RowMajor(scratch.Data, rows, cols, cols), scratch
}

// scratchAcross returns one that lies the other way.
func scratchAcross[T, S Float](a Matrix[S], rows, cols int) (Matrix[T], Scratch[T]) {
	if a.ColStride == 1 {
		return scratchColumns[T](rows, cols)
	}
	return ScratchMatrix[T](rows, cols)
}
