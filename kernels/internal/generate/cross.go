package main

import "fmt"

// crossKernels returns the products Xᵀ·A of row-major matrices: a tile of each height and width, and a stack of tiles.
func crossKernels(set instructionSet) (kernels []kernel) {
	for lines := 1; lines <= set.tileLines; lines++ {
		kernels = append(kernels, kernel{
			field:      fmt.Sprintf("crossStack[%d]", lines-1),
			parameters: "tiles, depth int, x *T, xStride int, a *T, aStride int, c *T, cStride int",
			body:       func(k *builder) { crossStack(k, lines) },
		})
	}
	for rows := 1; rows <= tileRows; rows++ {
		for lines := 1; lines <= set.tileLines; lines++ {
			kernels = append(kernels, kernel{
				field: fmt.Sprintf("crossTile[%d][%d]", rows-1, lines-1),
				parameters: "depth int, x *T, xStride int, a *T, aStride int, c *T, cStride int, " +
					"nextA *byte, aBytes int, nextB *byte, bBytes int",
				body: func(k *builder) { crossTile(k, rows, lines*lineBytes/k.vectorBytes) },
			})
		}
	}
	return kernels
}

// crossTile keeps rows×width vectors of sums in registers. Too few would each wait for
// their last addition, so then the odd terms have sums of their own.
func crossTile(k *builder, rows, width int) {
	const fewSums = 6
	even := k.zeros(rows * width)
	odd := even
	if len(even) <= fewSums {
		odd = k.zeros(len(even))
	}
	x, xStride := k.integer("x"), k.stride("xStride")
	a, aStride := k.integer("a"), k.stride("aStride")
	nextA, aBytes := k.integer("nextA"), k.integer("aBytes")
	nextB, bBytes := k.integer("nextB"), k.integer("bBytes")

	addTerm := func(sums []vector) {
		addOuterProduct(k, sums, x, a, width)
		k.step(x, xStride)
		k.step(a, aStride)
		k.prefetchFar(at(nextA))
		k.step(nextA, aBytes)
	}
	depth := k.integer("depth")
	k.countDown(depth, 2, func() {
		addTerm(even)
		addTerm(odd)
		k.prefetchFar(at(nextB))
		k.advance(nextB, strides(nextB, 2, bBytes))
	})
	k.countDown(depth, 1, func() { addTerm(even) })

	c, cStride := k.integer("c"), k.stride("cStride")
	for i := range rows {
		for j := range width {
			place, sum := at(c).plus(j*k.vectorBytes), even[i*width+j]
			if len(even) <= fewSums {
				sum = k.add(sum, odd[i*width+j])
			}
			k.put(place, k.add(sum, k.get(place)))
		}
		k.step(c, cStride)
	}
}

// crossStack writes one tile below another, and prefetches the memory of those further down.
func crossStack(k *builder, lines int) {
	const bytesAhead = 2 << 10
	width := lines * lineBytes / k.vectorBytes
	top, xStride, aStride := k.integer("x"), k.stride("xStride"), k.stride("aStride")
	c, cStride := k.integer("c"), k.stride("cStride")
	k.countDown(k.integer("tiles"), 1, func() {
		sums := k.zeros(tileRows * width)
		x, a := k.clone(top), k.integer("a")
		k.countDown(k.integer("depth"), 1, func() {
			addOuterProduct(k, sums, x, a, width)
			k.step(x, xStride)
			k.step(a, aStride)
		})
		for i := range tileRows {
			for j := range width {
				k.put(at(c).plus(j*k.vectorBytes), sums[i*width+j])
			}
			for line := range lines {
				k.prefetchNear(at(c).plus(bytesAhead + line*lineBytes))
			}
			k.step(c, cStride)
		}
		k.skip(top, tileRows*k.elementBytes)
	})
}

// addOuterProduct adds x·aᵀ to sums, whose rows have width vectors.
func addOuterProduct(k *builder, sums []vector, x, a integer, width int) {
	rowOfA := k.getRow(a, width)
	for i := range len(sums) / width {
		k.addMultiple(sums[i*width:], k.splat(at(x).plus(i*k.elementBytes)), rowOfA)
	}
}
