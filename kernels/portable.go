package kernels

import "unsafe"

// The micro-kernels in plain Go: the fall-back, and the reference for the others.

func portableKernels[T Float]() microKernels[T] {
	return microKernels[T]{
		tileLines:     1,
		tile:          [mostTileLines]tileKernel[T]{tilePortable[T]},
		crossTile:     crossTilesPortable[T](),
		crossStack:    [mostTileLines]stackKernel[T]{crossStackPortable[T]},
		run:           [mostTileLines]runKernel[T, T]{runPortable[T, T]},
		roundingRun:   [mostTileLines]runKernel[T, float32]{runPortable[T, float32]},
		dotCols:       1,
		thin:          portableThin[T, T](),
		widening:      portableThin[T, float32](),
		packNarrow:    packPortable[T](tileRows),
		packWide:      packPortable[T](tileCols[T]()),
		shortRows:     shortRowsPortable[T],
		substitute:    substitutePortable[T],
		transpose:     [transposeWidths]transposeKernel[T]{transposePortable[T]},
		dot:           dotPortable[T, T],
		axpy:          axpyPortable[T, T],
		scale:         scalePortable[T],
		dotsAndAxpys:  dotsAndAxpysPortable[T],
		dots:          dotsPortable[T],
		axpys:         axpysPortable[T],
		ger:           gerPortable[T],
		rotate:        rotatePortable[T],
		rotateColumns: rotateColumnsPortable[T],
		block:         portableBlocks[T](),
		lanes:         portableLanes[T](),
		oneLane:       portableLanes[T](),
		secular:       portableSecular[T](),
		shifted:       portableShifted[T](),
	}
}

func packPortable[T Float](width int) packKernel[T] {
	return func(panels, rows int, src *T, srcStride int, dst *T, panelStride int) {
		for p := range panels {
			copyPortable(rows, width, offset(src, p*width), srcStride, offset(dst, p*panelStride), width)
		}
	}
}

func tilePortable[T Float](
	rows, depth int, a *T, aRowStride, aColStride int, b *T, bStride int, c *T, cStride int, alpha, beta T, _ *T,
) {
	width := tileCols[T]()
	for i := range rows {
		for j := 0; j < width; j += 8 {
			var s0, s1, s2, s3, s4, s5, s6, s7 T
			for p := range depth {
				x, y := *offset(a, i*aRowStride+p*aColStride), (*[8]T)(rowAt(b, p*bStride+j, 8))
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
				s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
			}
			out := rowAt(c, i*cStride+j, 8)
			for q, sum := range [8]T{s0, s1, s2, s3, s4, s5, s6, s7} {
				if beta == 0 {
					out[q] = alpha * sum
				} else {
					out[q] = T(alpha*sum) + beta*out[q] //nolint:unconvert // it rounds, as combine does
				}
			}
		}
	}
}

func crossTilesPortable[T Float]() (tiles [tileRows][mostTileLines]crossKernel[T]) {
	for i := range tiles {
		tiles[i][0] = func(depth int, x *T, xStride int, a *T, aStride int, c *T, cStride int,
			_ *byte, _ int, _ *byte, _ int,
		) {
			tilePortable(i+1, depth, x, 1, xStride, a, aStride, c, cStride, 1, 1, nil)
		}
	}
	return tiles
}

func crossStackPortable[T Float](tiles, depth int, x *T, xStride int, a *T, aStride int, c *T, cStride int) {
	tilePortable(tiles*tileRows, depth, x, 1, xStride, a, aStride, c, cStride, 1, 0, nil)
}

func runPortable[T, C Float](
	tiles, rows, depth int, a *T, aRowStride, aColStride int, b *T, bStride, panelStride int, c *C, cStride, _ int,
) {
	width := tileCols[T]()
	var sums [tileRows * mostVectorLanes]T
	for t := range tiles {
		tilePortable(rows, depth, a, aRowStride, aColStride, offset(b, t*panelStride), bStride, &sums[0], width, 1, 0, nil)
		for i := range rows {
			out := rowAt(c, i*cStride+t*width, width)
			for j := range out {
				out[j] = C(sums[i*width+j])
			}
		}
	}
}

func portableThin[T, S Float]() (k thinKernels[T, S]) {
	k.dots[0] = func(rows, depth int, a *S, stride int, b *T, _ int, alpha T, c *T, cRowStride, _ int) {
		for i := range rows {
			*offset(c, i*cRowStride) += alpha * dotPortable(rowAt(a, i*stride, depth), unsafe.Slice(b, depth))
		}
	}
	for last := range k.axpys {
		k.axpys[last] = func(rows, cols int, a *S, stride int, x *T, xRowStride, xColStride int, c *T, cStride int) {
			for i := range rows {
				for j := range last + 1 {
					axpyPortable(*offset(x, i*xRowStride+j*xColStride), rowAt(a, i*stride, cols), rowAt(c, j*cStride, cols))
				}
			}
		}
	}
	return k
}

func shortRowsPortable[T Float](
	rows, cols, depth int, a *T, aRowStride, aColStride int, b *T, bStride int, c *T, cStride int, alpha, beta T,
) {
	for i := range rows {
		out := rowAt(c, i*cStride, cols)
		for j := range out {
			var sum T
			for p := range depth {
				sum += *offset(a, i*aRowStride+p*aColStride) * *offset(b, p*bStride+j)
			}
			if beta == 0 {
				out[j] = alpha * sum
			} else {
				out[j] = alpha*sum + beta*out[j]
			}
		}
	}
}

// rowAt returns x[start : start+n], where start may be negative.
func rowAt[T Float](x *T, start, n int) []T { return unsafe.Slice(offset(x, start), n) }

func substitutePortable[T Float](rows int, l, b *T, bStride, lines int) {
	width := lines * tileCols[T]()
	ls := unsafe.Slice(l, tileRows*tileRows)
	for p := range rows {
		x, column := rowAt(b, p*bStride, width), ls[p*tileRows:]
		for j := range x {
			x[j] *= column[p]
		}
		for i := p + 1; i < rows; i++ {
			axpyPortable(-column[i], x, rowAt(b, i*bStride, width))
		}
	}
}

func transposePortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int) {
	for i := 0; i < rows; i += 2 {
		upper, lower := rowAt(src, i*srcStride, cols), rowAt(src, (i+1)*srcStride, cols)
		for j := range upper {
			*(*[2]T)(rowAt(dst, j*dstStride+i, 2)) = [2]T{upper[j], lower[j]}
		}
	}
}

func dotPortable[T, S Float](x []S, y []T) T {
	var s0, s1, s2, s3 T
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+T(x[0])*y[0], s1+T(x[1])*y[1], s2+T(x[2])*y[2], s3+T(x[3])*y[3]
	}
	for i, v := range x {
		s0 += T(v) * y[i]
	}
	return s0 + s1 + (s2 + s3)
}

func axpyPortable[T, S Float](alpha T, x []S, y []T) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] += alpha * T(v)
	}
}

func rotatePortable[T Float](n int, cs, strip *T) {
	width := 2 * tileCols[T]()
	pairs, rows := unsafe.Slice(cs, 2*n), unsafe.Slice(strip, (n+1)*width)
	for i := range n {
		c, s := pairs[2*i], pairs[2*i+1]
		x, y := rows[i*width:][:width], rows[(i+1)*width:][:width]
		for j := range x {
			x[j], y[j] = c*x[j]+s*y[j], c*y[j]-s*x[j]
		}
	}
}

func dotsAndAxpysPortable[T Float](rows, cols int, a *T, stride int, x *T, alpha T, y, u, v *T) {
	dotsPortable(rows, cols, a, stride, x, alpha, y)
	axpysPortable(rows, cols, a, stride, u, alpha, v)
}

func scalePortable[T Float](alpha T, x []T) {
	for i := range x {
		x[i] *= alpha
	}
}

func blockAt[T Float](rows, cols int, a *T, stride int) Matrix[T] {
	return RowMajor(unsafe.Slice(a, (rows-1)*stride+cols), rows, cols, stride)
}

func dotsPortable[T Float](rows, cols int, a *T, stride int, x *T, alpha T, y *T) {
	block, xs, ys := blockAt(rows, cols, a, stride), unsafe.Slice(x, cols), unsafe.Slice(y, rows)
	for i := range ys {
		ys[i] += alpha * dotPortable(block.Row(i), xs)
	}
}

func axpysPortable[T Float](rows, cols int, a *T, stride int, x *T, alpha T, y *T) {
	block, xs, ys := blockAt(rows, cols, a, stride), unsafe.Slice(x, rows), unsafe.Slice(y, cols)
	for i, weight := range xs {
		axpyPortable(alpha*weight, block.Row(i), ys)
	}
}

func gerPortable[T Float](rows, cols int, a *T, stride int, x *T, alpha T, y *T) {
	block, xs, ys := blockAt(rows, cols, a, stride), unsafe.Slice(x, rows), unsafe.Slice(y, cols)
	for i, weight := range xs {
		axpyPortable(alpha*weight, ys, block.Row(i))
	}
}

func rotateColumnsPortable[T Float](rows, n int, a *T, stride int, turns *T) {
	laneRotatePortable(rows, n, a, 1, stride, turns, 1)
}
