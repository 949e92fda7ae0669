package backend

// Regroup views the rows of all members, one after another, as the given number of
// members. It reports false if they do not divide evenly, or are not evenly spaced.
func (m Matrix) Regroup(batch int) (view Matrix, ok bool) {
	v := &m.view
	rows := v.Batch * v.Rows
	if v.Rows == 1 && v.Batch > 1 {
		v.RowStride = v.BatchStride
	}
	evenlySpaced := v.Batch == 1 || v.BatchStride == v.Rows*v.RowStride
	if !evenlySpaced || batch < 1 || rows%batch != 0 {
		return Matrix{}, false
	}
	v.Batch, v.Rows = batch, rows/batch
	v.BatchStride = v.Rows * v.RowStride
	if _, ok := asOperand(*v, batch); !ok {
		return Matrix{}, false
	}
	return m, true
}

// Fold views a contiguous column as rows of the given length. It reports false if m is no such column, or they do not divide it.
func (m Matrix) Fold(cols int) (view Matrix, ok bool) {
	v := &m.view
	if v.Cols != 1 || v.RowStride != 1 || cols < 1 || v.Rows%cols != 0 {
		return Matrix{}, false
	}
	v.Rows, v.Cols = v.Rows/cols, cols
	v.RowStride, v.ColStride = cols, 1
	return m, true
}
