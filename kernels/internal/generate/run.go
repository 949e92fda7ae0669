package main

import "fmt"

// runKernels returns the runs of tiles of each width. Those in float64 may also round what they store.
func runKernels(form shape) (kernels []kernel) {
	const parameters = "tiles, rows, depth int, a *T, aRowStride, aColStride int, b *T, bStride, panelStride int, " +
		"c *%s, cStride, bytesAhead int"
	for lines := 1; lines <= form.tileLines; lines++ {
		kernels = append(kernels, kernel{
			field:      fmt.Sprintf("run[%d]", lines-1),
			parameters: fmt.Sprintf(parameters, "T"),
			body:       func(k *builder) { run(k, lines, k.elementBytes, k.put) },
		})
		if form.elementBytes == 8 {
			kernels = append(kernels, kernel{
				field:      fmt.Sprintf("roundingRun[%d]", lines-1),
				parameters: fmt.Sprintf(parameters, "float32"),
				body:       func(k *builder) { run(k, lines, 4, k.storeSingles) },
			})
		}
	}
	return kernels
}

// run writes one tile beside another. An entry of C takes storedBytes.
func run(k *builder, lines, storedBytes int, store func(address, vector)) {
	width, vectorOfC := lines*lineBytes/k.vectorBytes, k.lanes()*storedBytes
	a := k.integer("a")
	rowsOfA := clampedRows(k, a)
	panel, corner := k.integer("b"), k.integer("c")
	k.countDown(k.integer("tiles"), 1, func() {
		var sums [tileRows][]vector
		for i := range sums {
			sums[i] = k.zeros(width)
		}
		k.advance(a, at(k.integer("a")))
		b, aColStride, bStride := k.clone(panel), k.stride("aColStride"), k.stride("bStride")
		k.countDown(k.integer("depth"), 1, func() {
			rowOfB := k.getRow(b, width)
			for i, entryOfA := range rowsOfA {
				k.addMultiple(sums[i], k.splat(entryOfA), rowOfB)
			}
			k.step(a, aColStride)
			k.step(b, bStride)
		})

		written := k.program.newLabel("written")
		rows, c, cStride, ahead := k.integer("rows"), k.clone(corner), k.integer("cStride"), k.integer("bytesAhead")
		for i, row := range sums {
			for j, sum := range row {
				store(at(c).plus(j*vectorOfC), sum)
			}
			for offset := 0; offset < width*vectorOfC; offset += lineBytes {
				k.prefetchNear(strides(c, 1, ahead).plus(offset))
			}
			k.advance(c, strides(c, storedBytes, cStride))
			k.jumpIfBelow(rows, i+2, written)
		}
		k.mark(written)
		k.step(panel, k.stride("panelStride"))
		k.skip(corner, width*vectorOfC)
	})
}
