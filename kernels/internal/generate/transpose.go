package main

import "fmt"

// pieceBytes is the part of a vector within which every target shuffles quickly.
const pieceBytes = 16

// transposeKernels returns one for each width of vector, up to mostRows lanes. More rows
// than that would evict one another from L1, where their stride is a power of two.
func transposeKernels(form shape) (kernels []kernel) {
	const mostRows = 8
	for i := 0; pieceBytes<<i <= min(form.vectorBytes, mostRows*form.elementBytes); i++ {
		kernels = append(kernels, kernel{
			field:      fmt.Sprintf("transpose[%d]", i),
			parameters: copyParameters,
			body: func(k *builder) {
				k.narrowTo(pieceBytes << i)
				transpose(k)
			},
		})
	}
	return kernels
}

// transpose takes as many rows at a time as a vector has lanes. The loads put each piece of a
// vector in its place, so that only squares of one piece's side are left to shuffle.
func transpose(k *builder) {
	side := pieceBytes / k.elementBytes
	top, srcStride := k.integer("src"), k.stride("srcStride")
	left, dstStride := k.integer("dst"), k.stride("dstStride")
	k.countDown(k.integer("rows"), k.lanes(), func() {
		var pointers []integer
		var from []address
		for len(from) < k.lanes() {
			count := min(k.lanes(), 4)
			pointers = append(pointers, k.clone(top))
			from = append(from, k.rows(pointers[len(pointers)-1], srcStride, count)...)
			k.advance(top, strides(top, count, srcStride))
		}
		dst, cols := k.clone(left), k.integer("cols")
		to := k.rows(dst, dstStride, side)
		for _, squares := range []int{2, 1} {
			k.countDown(cols, squares*side, func() {
				for square := range squares {
					for j, column := range columnsOf(k, from, square*pieceBytes) {
						k.put(to[j], column)
					}
					k.advance(dst, strides(dst, side, dstStride))
				}
				for _, p := range pointers {
					k.skip(p, squares*pieceBytes)
				}
			})
		}
		k.skip(left, k.vectorBytes)
	})
}

// columnsOf returns the columns that lie in one piece of the rows, at an offset in bytes.
func columnsOf(k *builder, rows []address, offset int) []vector {
	side := pieceBytes / k.elementBytes
	vectors := make([]vector, side)
	for i := range vectors {
		var pieces []address
		for row := i; row < len(rows); row += side {
			pieces = append(pieces, rows[row].plus(offset))
		}
		vectors[i] = k.loadPieces(pieces)
	}
	// log₂(side) perfect shuffles transpose a square.
	for span := 1; span < side; span *= 2 {
		var shuffled []vector
		for i := range side / 2 {
			low, high := k.zip(vectors[i], vectors[i+side/2])
			shuffled = append(shuffled, low, high)
		}
		vectors = shuffled
	}
	return vectors
}
