package kernels

// factorSingly is QR by one reflector at a time, which has less to set up than a block. work holds a row of R.
func (h Reflectors[T]) factorSingly(r Matrix[T], work []T) {
	micro := microFor[T]()
	for j := range h.v.Cols {
		row := r.Row(j)
		clear(row[:j])
		row[j], h.tau[j] = micro.reflector(h.v.column(j)[j:])
		h.reflectBy(j, h.v.from(0, j+1), work)
		for i := j + 1; i < len(row); i++ {
			row[i] = h.v.Data[i*h.v.ColStride+j]
		}
	}
}

// expandSingly is Expand for what factorSingly leaves, and a column-major C.
func (h Reflectors[T]) expandSingly(c Matrix[T], work []T) {
	for j := range c.Cols {
		clear(c.column(j)[h.v.Cols:])
	}
	for j := h.v.Cols - 1; j >= 0; j-- {
		h.reflectBy(j, c, work)
	}
}

// apply overwrites C with Q·C, singly unless the blocks have their triangles. work holds a row of C.
func (h Reflectors[T]) apply(team *Team, c Matrix[T], work []T) {
	if h.triangles.Rows == 0 {
		for j := h.v.Cols - 1; j >= 0; j-- {
			h.reflectEitherBy(j, c, work)
		}
		return
	}
	h.backwards(team, func(j int, v, t Matrix[T]) { reflect(team, v, t, c.Block(j, 0, v.Rows, c.Cols), v.Rows) })
}

// applyTranspose does so with Qᵀ·C.
func (h Reflectors[T]) applyTranspose(team *Team, c Matrix[T], work []T) {
	if h.triangles.Rows == 0 {
		for j := range h.v.Cols {
			h.reflectEitherBy(j, c, work)
		}
		return
	}
	for j, width := 0, h.blockWidth(); j < h.v.Cols; j += width {
		n := min(width, h.v.Cols-j)
		v, t := h.panel(j, n).v, h.triangles.Block(0, j, n, n)
		reflect(team, v, t.T(), c.Block(j, 0, v.Rows, c.Cols), v.Rows)
	}
}

// reflectEitherBy is reflectBy for a C in either layout.
func (h Reflectors[T]) reflectEitherBy(j int, c Matrix[T], work []T) {
	if c.RowStride == 1 {
		h.reflectBy(j, c, work)
	} else {
		h.reflectRowsBy(j, c.T(), work[:c.Cols])
	}
}

// reflectBy overwrites the column-major C with Hⱼ·C, in groups of columns that are read twice while in L1.
func (h Reflectors[T]) reflectBy(j int, c Matrix[T], work []T) {
	micro, v := microFor[T](), h.v.column(j)[j:]
	width := max(tuning.fusedBytes/(len(v)*sizeOf[T]())&^3, 4)
	clear(work[:c.Cols])
	for lo := 0; lo < c.Cols; lo += width {
		count, group := min(width, c.Cols-lo), &c.Data[lo*c.ColStride+j]
		micro.dots(count, len(v), group, c.ColStride, &v[0], 1, &work[lo])
		micro.ger(count, len(v), group, c.ColStride, &work[lo], -h.tau[j], &v[0])
	}
}

// reflectRowsBy overwrites the column-major C with C·Hⱼ. work holds a column of C.
func (h Reflectors[T]) reflectRowsBy(j int, c Matrix[T], work []T) {
	micro, v, columns := microFor[T](), h.v.column(j)[j:], c.from(0, j).T()
	clear(work)
	micro.addRows(1, columns, v, work)
	micro.addOuter(-h.tau[j], v, work, columns)
}
