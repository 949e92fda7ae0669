package main

import "fmt"

// tileRows is as in package kernels.
const tileRows = 6

// tileKernels returns the kernels of products and triangular solves.
func tileKernels(set instructionSet) []kernel {
	kernels := []kernel{
		{"substitute", "rows int, l, b *T, bStride, lines int", "", substitute},
		{
			field: "shortRows",
			parameters: "rows, cols, depth int, a *T, stride, aColStride int, b *T, bStride int, " +
				"c *T, cStride int, alpha, beta T",
			body: shortRows,
		},
	}
	for lines := 1; lines <= set.tileLines; lines++ {
		kernels = append(kernels, kernel{
			field: fmt.Sprintf("tile[%d]", lines-1),
			parameters: "rows, depth int, a *T, aRowStride, aColStride int, b *T, bStride int, " +
				"c *T, cStride int, alpha, beta T, next *T",
			body: func(k *builder) { tile(k, lines) },
		})
	}
	return kernels
}

// shortRows runs down the whole of C, with a vector from each of four rows in registers.
func shortRows(k *builder) {
	top := k.integer("c")
	eachGroupOfRows(k, func(a integer, rows []address) {
		b, out := k.integer("b"), k.clone(top)
		k.along(k.integer("cols"), 1, []integer{b, out}, func(c cursor) {
			sums := k.zeros(len(rows))
			columnOfA, rowOfB := k.clone(a), k.clone(b)
			aColStride, bStride := k.stride("aColStride"), k.stride("bStride")
			k.countDown(k.integer("depth"), 1, func() {
				factor := c.read(at(rowOfB))
				for i, row := range rows {
					row.base = columnOfA
					k.addProduct(sums[i], k.splat(row), factor)
				}
				k.step(columnOfA, aColStride)
				k.step(rowOfB, bStride)
			})
			c.writeSums(k.rows(out, k.stride("cStride"), len(rows)), sums)
		})
		k.advance(top, strides(top, len(rows), k.stride("cStride")))
	})
}

// writeSums sets each row to alpha·sum + beta·row. All are read before any is written, since
// the load of a short row would wait for the store of the one above.
func (c cursor) writeSums(rows []address, sums []vector) {
	overwrite := c.program.newLabel("overwrite")
	alpha := c.scalar("alpha")
	for i, sum := range sums {
		sums[i] = c.mul(alpha, sum)
	}
	c.jumpIfZero(c.slot("beta"), overwrite)
	beta := c.scalar("beta")
	for i, row := range rows {
		c.addProduct(sums[i], beta, c.read(row))
	}
	c.mark(overwrite)
	for i, row := range rows {
		c.write(row, sums[i])
	}
}

// tile keeps tileRows rows of C in registers while it runs down a panel of B.
func tile(k *builder, lines int) {
	width := lines * lineBytes / k.vectorBytes
	prefetchC(k, lines)
	var sums [tileRows][]vector
	for i := range sums {
		sums[i] = k.zeros(width)
	}
	a := k.integer("a")
	rowsOfA := clampedRows(k, a)
	aColStride := k.stride("aColStride")
	b, bStride := k.integer("b"), k.stride("bStride")

	addOuterProduct := func() {
		rowOfB := k.getRow(b, width)
		for i, entryOfA := range rowsOfA {
			k.addMultiple(sums[i], k.splat(entryOfA), rowOfB)
			// A wide panel outruns the hardware's prefetch from L2.
			if lines > 1 && i < lines {
				k.prefetchNear(strides(b, 4, bStride).plus(i * lineBytes))
			}
		}
		k.step(a, aColStride)
		k.step(b, bStride)
	}
	next := k.integer("next")
	k.byFours(k.integer("depth"), func(group int) {
		for range group {
			addOuterProduct()
		}
		k.prefetchFar(at(next))
		k.skip(next, lineBytes)
	})
	writeTile(k, sums)
}

func prefetchC(k *builder, lines int) {
	c, cStride := k.integer("c"), k.stride("cStride")
	for range tileRows {
		for j := range lines {
			k.prefetchNear(at(c).plus(j * lineBytes))
		}
		k.prefetchNear(at(c).plus(lines*lineBytes - 1))
		k.step(c, cStride)
	}
}

// clampedRows returns the addresses of A's rows. Those that it lacks repeat the first.
func clampedRows(k *builder, a integer) []address {
	rows, stride := k.integer("rows"), k.stride("aRowStride")
	offsets := []integer{nil, k.clone(stride)}
	for i := 2; i < tileRows; i++ {
		offsets = append(offsets, k.pointer(strides(offsets[i-1], 1, stride)))
	}
	addresses := []address{at(a)}
	for i := 1; i < tileRows; i++ {
		k.clearIfBelow(offsets[i], rows, i+1)
		addresses = append(addresses, strides(a, 1, offsets[i]))
	}
	return addresses
}

// writeTile sets C = alpha·sums + beta·C, and does not read C when beta is 0.
func writeTile(k *builder, sums [tileRows][]vector) {
	overwrite, done := k.program.newLabel("overwrite"), k.program.newLabel("done")
	rows, c, cStride := k.integer("rows"), k.integer("c"), k.stride("cStride")
	alpha := k.scalar("alpha")
	writeRows := func(beta vector) {
		for i, row := range sums {
			for j, sum := range row {
				place := at(c).plus(j * k.vectorBytes)
				value := k.mul(alpha, sum)
				if beta != nil {
					k.addProduct(value, beta, k.get(place))
				}
				k.put(place, value)
			}
			k.step(c, cStride)
			k.jumpIfBelow(rows, i+2, done)
		}
	}
	k.jumpIfZero(k.slot("beta"), overwrite)
	writeRows(k.scalar("beta"))
	k.mark(overwrite)
	writeRows(nil)
	k.mark(done)
}

// substitute solves with a triangle of up to tileRows, a vector of each row of B at a time.
func substitute(k *builder) {
	rows, l, b, bStride := k.integer("rows"), k.integer("l"), k.integer("b"), k.stride("bStride")
	entry := func(i, j int) vector { return k.splat(at(l).plus((j*tileRows + i) * k.elementBytes)) }
	k.countDown(k.integer("lines"), 1, func() {
		for offset := 0; offset < lineBytes; offset += k.vectorBytes {
			var x [tileRows]vector
			row, solved := k.pointer(at(b).plus(offset)), k.program.newLabel("solved")
			for i := range x {
				rest := k.get(at(row))
				for j := range i {
					k.subtractProduct(rest, entry(i, j), x[j])
				}
				x[i] = k.mul(rest, entry(i, i))
				k.put(at(row), x[i])
				k.step(row, bStride)
				k.jumpIfBelow(rows, i+2, solved)
			}
			k.mark(solved)
		}
		k.skip(b, lineBytes)
	})
}
