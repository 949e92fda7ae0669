package kernels

import "math"

// A Forecast is what a sample of A shows of the whole. It is empty if the sample's columns differ in size, or its pivots fade.
type Forecast struct {
	// LowRank says that the rank seems to be under a quarter of the shorter side.
	LowRank bool
	// Condition, unless 0, is about κ if the singular values fall geometrically.
	Condition float64
}

// Fades reports whether the singular values are likely to fall through the rounding of data with the given ε.
func (f Forecast) Fades(rounding float64) bool {
	const usualShare = 0.4 // of κ, that is foretold
	return f.Condition*rounding > usualShare
}

// Foretell eliminates a quarter of the columns of T, in a few more rows than that.
func Foretell[S Float](team *Team, a Matrix[S], plan EliminationPlan, room Workspace[S]) Forecast {
	if a.ColStride != 1 { // the singular values are the same, and rows are read sooner
		a = a.T()
	}
	short := min(a.Rows, a.Cols)
	n := firstColumns(short)
	rows, columns := spreadOrder(a.Rows, min(n+luLeaf, a.Rows)), spreadOrder(a.Cols, n)
	sample := borrowLike(room, RowMajor[S](nil, len(rows), n, n))
	if sample.Data == nil {
		return Forecast{}
	}
	for i, row := range rows {
		GatherColumns(nil, sample.Block(i, 0, 1, n), a.Block(row, 0, 1, a.Cols), columns)
	}
	q := newEliminated(team, sample, plan, EliminationRoom[S]{Factors: room})
	switch {
	case !q.factor():
		return Forecast{}
	case q.lu.rank < n:
		return Forecast{LowRank: 6*q.lu.rank <= 5*n} // since some columns may repeat others at any rank
	case spreadExceeds(squaresOfRows(nil, sample), square(plan.EvenSpread)): // the pivots would fall with those
		return Forecast{}
	}
	return Forecast{Condition: q.lu.foretellCondition(short)}
}

// foretellCondition returns the κ of a matrix with so many columns, if its pivots go on falling as these do.
// They fall steadily under a geometric spectrum, though by less than it does, since elimination makes entries grow.
func (e *elimination[T]) foretellCondition(columns int) float64 {
	const runs = 4
	const growth = 400 // as measured for 400 to 1,000 columns
	length := e.rank / runs
	if length < luLeaf {
		return 1
	}
	var meanLogs [runs]float64
	for j := range runs * length {
		meanLogs[j/length] += math.Log(math.Abs(float64(*e.a.At(j, j)))/e.choice.lengths[j]) / float64(length)
	}
	// The first run is level. A step in the spectrum, or a fall that slows, makes the other two differ.
	const steady = 1.2
	earlier, later := meanLogs[1]-meanLogs[2], meanLogs[2]-meanLogs[3]
	fall := min((earlier+later)/2, steady*min(earlier, later))
	return growth * math.Exp(fall*float64(columns)/float64(length))
}
