package kernels

// A RoundTrip takes thin matrices through A and back: Z = Alpha·A·X + B, and then Y = AᵀZ.
// An empty X or B stands for zeros, and an empty Z or Y is not wanted. Z may be B.
type RoundTrip[T Float] struct {
	Alpha      T
	X, B, Z, Y Matrix[T]
}

// TakeRoundTrip uses each band of A's rows twice while it is in cache, so A comes from memory once.
// A may be in float32 where the rest are in float64.
func TakeRoundTrip[T, S Float](team *Team, a Matrix[S], trip RoundTrip[T]) {
	const mostPieces, pieceBytes = 16, 4 * cachedBytes
	const mostStreams = 512 // columns of A for each of X, beyond which a band is slow to gather
	n, k := a.Cols, max(trip.X.Cols, trip.B.Cols)
	if a.ColStride != 1 && n >= mostStreams*k {
		takeTwoTrips(team, a, trip)
		return
	}
	// The pieces depend on the size alone, so the threads do not change the result.
	pieces := min(max((a.Rows*n*sizeOf[T]()/pieceBytes)&^1, 2), mostPieces)

	if trip.X.Rows > 0 {
		x, scratch := scratchAcross[T](a, n, k)
		defer scratch.Release()
		Copy(team, x, trip.X)
		Scale(x, Whole, trip.Alpha)
		trip.X = x
	}
	sums, scratch := ScratchMatrix[T](pieces*k, n) // Yᵀ, for each piece
	defer scratch.Release()
	size := k * sums.RowStride
	team.For(pieces, func(piece int) {
		clear(sums.Data[piece*size:][:size])
		throughRows(team, a, &trip, piece*a.Rows/pieces, (piece+1)*a.Rows/pieces, sums.Block(piece*k, 0, k, n))
	})
	if trip.Y.Rows == 0 {
		return
	}
	for piece := 1; piece < pieces; piece++ {
		Axpy(1, sums.Data[piece*size:][:size], sums.Data)
	}
	Copy(team, trip.Y, sums.Block(0, 0, k, n).T())
}

// takeTwoTrips reads A once for each product, in the order of memory. It is for many columns that lie apart.
func takeTwoTrips[T, S Float](team *Team, a Matrix[S], trip RoundTrip[T]) {
	image, scratch := scratchColumns[T](a.Rows, max(trip.X.Cols, trip.B.Cols))
	defer scratch.Release()
	clear(image.Data)
	if trip.X.Rows > 0 {
		TakeRoundTrip(team, a.T(), RoundTrip[T]{B: trip.X, Y: image})
		Scale(image.T(), Whole, trip.Alpha)
	}
	if trip.B.Rows > 0 {
		b, room := scratchColumns[T](image.Rows, image.Cols)
		defer room.Release()
		Copy(team, b, trip.B)
		moveSums(b.T(), image.T())
	}
	if trip.Z.Rows > 0 {
		Copy(team, trip.Z, image)
	}
	if trip.Y.Rows > 0 {
		TakeRoundTrip(team, a.T(), RoundTrip[T]{Alpha: 1, X: image, Z: trip.Y})
	}
}

// throughRows does the trip for rows [lo, hi) of A, and adds their share of Yᵀ to total.
func throughRows[T, S Float](team *Team, a Matrix[S], trip *RoundTrip[T], lo, hi int, total Matrix[T]) {
	const bandsPerSum = 8
	thin := suitsThinKernels[T](a, total.Rows)
	height, sums := tripBandRows[T](a, total.Rows), total
	if thin && a.ColStride != 1 {
		height = stripRows[T](hi-lo, total.Rows)
	}
	long := hi-lo > bandsPerSum*height && trip.Y.Rows > 0
	if long {
		recent, scratch := ScratchMatrix[T](total.Rows, total.Cols)
		defer scratch.Release()
		clear(recent.Data)
		sums = recent
	}
	for i, count := lo, 1; i < hi; i, count = i+height, count+1 {
		team.Check()
		throughBand(trip, a.Block(i, 0, min(height, hi-i), a.Cols), i, thin, sums)
		if long && (count%bandsPerSum == 0 || i+height >= hi) {
			moveSums(sums, total)
		}
	}
}

// stripRows returns the height of a band of a column-major A for the thin kernels, given the rows to
// cover. Long runs are prefetched well, and their k sums stay in L1.
func stripRows[T Float](rows, k int) int {
	const sumBytes = 32 << 10
	strips := max(ceilDiv(rows*k*sizeOf[T](), sumBytes), 1)
	return roundUp(ceilDiv(rows, strips), mostVectorLanes)
}

// tripBandRows returns the usual height of a band. X and Y are read once for each, so it has many more rows than they have columns.
func tripBandRows[T, S Float](a Matrix[S], k int) int {
	const shortestRun = 1 << 10 // the bytes of a column that the hardware will prefetch
	rows := max(ceilDiv(cachedBytes/4, a.Cols*sizeOf[T]()), 24, 2*k)
	if a.ColStride != 1 {
		return roundUp(max(rows, shortestRun/sizeOf[S]()), mostTileLines*tileCols[T]())
	}
	return roundUp(rows, 12)
}

// suitsThinKernels reports whether the thin kernels beat tiles for k columns, on A as it is stored.
func suitsThinKernels[T, S Float](a Matrix[S], k int) bool {
	const mostColumns = 16
	run := a.Cols // contiguous entries; each run ends by adding up the lanes of k sums
	if a.ColStride != 1 {
		run = a.Rows
	}
	if sizeOf[S]() < sizeOf[T]() { // tiles would need a wider copy
		return k <= mostColumns && run >= max(2*k, 6)
	}
	return k <= mostColumns && 2*run >= max(k, 4)*tileCols[T]()
}

// throughBand does the trip for the rows of A from top on, and adds their share of Yᵀ to sums. X includes Alpha.
func throughBand[T, S Float](trip *RoundTrip[T], band Matrix[S], top int, thin bool, sums Matrix[T]) {
	k := sums.Rows
	image, scratch := scratchAlong[T](band, band.Rows, k)
	defer scratch.Release()
	if trip.B.Rows > 0 {
		Copy(nil, image, trip.B.Block(top, 0, band.Rows, k))
	} else {
		clear(image.Data)
	}
	switch same, ok := any(&band).(*Matrix[T]); {
	case thin:
		byThinKernels(trip, band, image, sums)
	case ok:
		trip.byTiles(*same, image, sums)
	default:
		converted, room := scratchAlong[T](band, band.Rows, band.Cols)
		defer room.Release()
		Copy(nil, converted, band)
		trip.byTiles(converted, image, sums)
	}
	if trip.Z.Rows > 0 {
		Copy(nil, trip.Z.Block(top, 0, band.Rows, k), image)
	}
}

// byThinKernels adds band·X to the image, and then imageᵀ·band to sums, where they are wanted.
func byThinKernels[T, S Float](trip *RoundTrip[T], band Matrix[S], image, sums Matrix[T]) {
	byRows := band.ColStride == 1
	switch {
	case trip.X.Rows == 0:
	case byRows:
		addDots(1, band, trip.X, image)
	default:
		addWeightedRowsInBlocks(trip.X, band.T(), image.T())
	}
	switch {
	case trip.Y.Rows == 0:
	case byRows && band.Rows > axpyDepth:
		addWeightedRowsInBlocks(image, band, sums)
	case byRows:
		addWeightedRows(image, band, sums)
	default:
		addDots(1, band.T(), image, sums.T())
	}
}

// byTiles is byThinKernels by GEMM, for many columns or short runs.
func (trip *RoundTrip[T]) byTiles(band, image, sums Matrix[T]) {
	if trip.X.Rows > 0 {
		Gemm(nil, 1, band, trip.X, 1, image)
	}
	switch {
	case trip.Y.Rows == 0:
	case band.ColStride == 1 && band.Cols > mostBandCols:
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
