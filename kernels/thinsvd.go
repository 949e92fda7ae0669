package kernels

// The columns of a long, thin member fill vectors by themselves. So each such member is
// factored as Q·R on its own, and only the small R go across the lanes.

// isThin reports whether that is quicker for an m×n matrix, m ≥ n, than interleaving all of it.
func isThin(m, n int) bool { return m >= 3*n && m*n >= 1024 || m >= 160 && m*n >= 768 }

// thinSVD is [SmallSVD] for such members.
func thinSVD[T Float](team *Team, a, u, s, vt Batch[T], failed []bool) {
	const workPerTask = 1 << 17
	m, n := max(a.Rows, a.Cols), min(a.Rows, a.Cols)
	length := microFor[T]().lanes.width
	team.Ranges(a.Count, roundUp(ceilDiv(workPerTask, 4*m*n*n), length), func(first, last int) {
		for lo := first; lo < last; lo += length {
			hi := min(lo+length, last)
			thinGroup(a.members(lo, hi), u.members(lo, hi), s.members(lo, hi), vt.members(lo, hi), failed[lo:hi])
		}
	})
}

// thinGroup is thinSVD for at most one vector's worth of members.
func thinGroup[T Float](a, u, s, vt Batch[T], failed []bool) {
	wide := a.Rows < a.Cols
	tall, left, right := a, u, vt.Transposed()
	if wide {
		tall, left, right = a.Transposed(), right, left
	}
	m, n := tall.Rows, tall.Cols
	columns, columnScratch := scratchColumns[T](m, (a.Count+1)*n)
	defer columnScratch.Release()
	small := NewScratch[T](a.Count*n*(n+1) + n)
	defer small.Release()
	triangles := Batch[T]{RowMajor(small.Data, n, n, n), a.Count, n * n}
	tau, work := small.Data[a.Count*n*n:], small.Data[a.Count*n*(n+1):]
	reflectors := func(k int) Reflectors[T] { return Reflectors[T]{v: columns.Block(0, k*n, m, n), tau: tau[k*n:]} }

	var factors [mostVectorLanes]T
	for k := range a.Count {
		q := reflectors(k)
		Copy(nil, q.v, tall.member(k))
		factors[k], _ = Normalize(q.v) // one that is not finite leaves an R that is not
		q.factorSingly(triangles.member(k), work)
	}
	heads := left
	heads.Rows = n
	if wide {
		SmallSVD(nil, triangles.Transposed(), right, s, heads.Transposed(), failed)
	} else {
		SmallSVD(nil, triangles, heads, s, right.Transposed(), failed)
	}

	vectors := columns.Block(0, a.Count*n, m, n)
	for k := range a.Count {
		values := s.member(k)
		Scale(values, Whole, 1/factors[k])
		failed[k] = failed[k] || values.Data[0]*0 != 0
		if !u.present() || failed[k] {
			continue
		}
		copyEntries(vectors.Block(0, 0, n, n), heads.member(k))
		reflectors(k).expandSingly(vectors, work)
		if !wide {
			fixColumnSigns(vectors, right.member(k), work)
		}
		Copy(nil, left.member(k), vectors)
	}
}

// fixColumnSigns is [FixSigns] for a column-major U, and V.
func fixColumnSigns[T Float](u, v Matrix[T], work []T) {
	for j := range u.Cols {
		findLargest(work[:1], RowMajor(u.column(j), u.Rows, 1, 1))
		if work[0] < 0 {
			scaleVector(u.column(j), -1)
			Scale(v.Block(0, j, v.Rows, 1), Whole, -1)
		}
	}
}
