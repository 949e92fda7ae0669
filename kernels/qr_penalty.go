package kernels

// TriangleUnderPenalty overwrites the n×(n+k) [R B], where R is upper triangular, with the first n rows
// of the triangular factor of [root·I 0; R B]. It skips the zeros, and so does a fifth of a plain QR's work.
func TriangleUnderPenalty(team *Team, rb Matrix[float64], root float64) {
	n, cols := rb.Rows, rb.Cols
	width := min(tuning.qrPanel.at(n), n)
	// A panel's reflectors mix its own rows of root·I, which take turns at the top, with the rows of R that reach it.
	work, scratch := scratchColumns[float64](width+n, cols)
	defer scratch.Release()
	Fill(team, work.Block(0, 0, width, cols), Whole, 0)
	Copy(team, work.from(width, 0), rb)
	room, roomScratch := scratchColumns[float64](width, width+1)
	defer roomScratch.Release()
	for j := 0; j < n; j += width {
		count := min(width, n-j)
		active := work.Block(width-count, j, count+j+count, cols-j)
		for i := range count {
			*active.At(i, i) = root
		}
		panel := Reflectors[float64]{v: active.Block(0, 0, active.Rows, count), tau: room.column(width)}
		t := room.Block(0, 0, count, count)
		panel.factor(team, rb.Block(j, j, count, count), t)
		if later := cols - j - count; later > 0 {
			panel.finishRows(team, t, active.from(0, count), rb.Block(j, j+count, count, later))
		}
	}
}
