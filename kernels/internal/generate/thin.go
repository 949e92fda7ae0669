package main

import "fmt"

// mostAxpyRows is as in package kernels.
const mostAxpyRows = 3

// thinKernels returns those that multiply a large matrix a by a thin one. In float64 they may also take it in float32.
func thinKernels(form shape) []kernel {
	kernels := thinKernelsOn(form, "thin", "T")
	if form.elementBytes == 8 {
		kernels = append(kernels, thinKernelsOn(form, "widening", "float32")...)
	}
	return kernels
}

func thinKernelsOn(form shape, group, stored string) (kernels []kernel) {
	const (
		dots  = "rows, depth int, a *%s, stride int, b *T, bStride int, alpha T, c *T, cRowStride, cColStride int"
		axpys = "rows, cols int, a *%s, stride int, x *T, xRowStride, xColStride int, c *T, cStride int"
	)
	for cols := 1; cols <= form.dotCols; cols++ {
		kernels = append(kernels, kernel{
			field:      fmt.Sprintf("%s.dots[%d]", group, cols-1),
			parameters: fmt.Sprintf(dots, stored),
			body:       func(k *builder) { dotTile(k, cols) },
		})
	}
	for height := 1; height <= mostAxpyRows; height++ {
		kernels = append(kernels, kernel{
			field:      fmt.Sprintf("%s.axpys[%d]", group, height-1),
			parameters: fmt.Sprintf(axpys, stored),
			body:       func(k *builder) { axpyTile(k, height) },
		})
	}
	return kernels
}

// axpyTile keeps the weights of four rows of A in registers, while it runs along those and the rows of C.
func axpyTile(k *builder, height int) {
	x := k.integer("x")
	eachGroupOfRows(k, func(a integer, rows []address) {
		weights := make([][]vector, len(rows))
		xRowStride, xColStride := k.stride("xRowStride"), k.stride("xColStride")
		for i := range weights {
			for _, place := range k.rows(x, xColStride, height) {
				weights[i] = append(weights[i], k.splat(place))
			}
			k.step(x, xRowStride)
		}
		out := k.integer("c")
		rowsOfC := k.rows(out, k.stride("cStride"), height)
		k.alongStored(k.integer("cols"), 2, []integer{a}, []integer{out}, func(c cursor) {
			sums := c.readEach(rowsOfC)
			for i, row := range rows {
				entry := c.readStored(row)
				for j, sum := range sums {
					k.addProduct(sum, weights[i][j], entry)
				}
			}
			for j, sum := range sums {
				c.write(rowsOfC[j], sum)
			}
		})
	})
}

// dotTile keeps the sums of four rows of C in registers, with vectors that run along the depth.
func dotTile(k *builder, cols int) {
	out := k.integer("c")
	eachGroupOfRows(k, func(a integer, rows []address) {
		sums := make([][]vector, len(rows))
		for i := range sums {
			sums[i] = k.zeros(cols)
		}
		pointers, columnsOfB := threeToAPointer(k, k.integer("b"), k.stride("bStride"), cols)
		following := k.pointer(strides(a, 4, k.storedStride()))
		k.alongStored(k.integer("depth"), 1, []integer{a, following}, pointers, func(c cursor) {
			factors := c.readEach(columnsOfB)
			for i, row := range rows {
				entry := c.readStored(row)
				for j, factor := range factors {
					k.addProduct(sums[i][j], entry, factor)
				}
				row.base = following
				c.prefetch(row)
			}
		})
		alpha, rowStride, colStride := k.scalar("alpha"), k.stride("cRowStride"), k.stride("cColStride")
		for _, row := range sums {
			place := k.clone(out)
			for _, sum := range row {
				total := k.total(sum)
				entry := k.load(at(place), firstLane)
				k.addProduct(entry, alpha, total)
				k.store(at(place), entry, firstLane)
				k.step(place, colStride)
			}
			k.step(out, rowStride)
		}
	})
}

// threeToAPointer returns the addresses of up to six rows, and the pointers that they follow.
func threeToAPointer(k *builder, p, stride integer, count int) ([]integer, []address) {
	rows := k.rows(p, stride, min(count, 3))
	if count <= 3 {
		return []integer{p}, rows
	}
	fourth := k.pointer(strides(p, 2, stride))
	k.step(fourth, stride)
	return []integer{p, fourth}, append(rows, k.rows(fourth, stride, count-3)...)
}
