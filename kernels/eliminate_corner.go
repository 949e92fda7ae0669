package kernels

import "math"

// A Forecast is what a corner of A shows of the whole. It is empty if the corner's columns differ in size, or its pivots fade.
type Forecast struct {
	// LowRank says that the rank seems to be under a quarter of the shorter side.
	LowRank bool
	// Condition, unless 0, is about κ if the singular values fall geometrically.
	Condition float64
}

// Foretell eliminates the first columns of T, in a few more rows than that.
func Foretell[S Float](team *Team, a Matrix[S], plan EliminationPlan, room Workspace[S]) Forecast {
	short := min(a.Rows, a.Cols)
	n := firstColumns(short)
	corner := a.Block(0, 0, min(n+luLeaf, a.Rows), n)
	if a.Rows < a.Cols {
		corner = a.Block(0, 0, n, min(n+luLeaf, a.Cols))
	}
	q := newEliminated(team, corner, plan, EliminationRoom[S]{Factors: room})
	switch {
	case !q.factor():
		return Forecast{}
	case q.lu.rank < n:
		return Forecast{LowRank: q.lu.endsEarly()}
	}
	return Forecast{Condition: q.lu.foretellCondition(short)}
}

// endsEarly reports whether the columns that gave no pivot are the last. Others, such as dummy variables, say nothing of those beyond.
func (e *elimination[T]) endsEarly() bool {
	const fewest = 4
	left, skipped := e.choice.order[e.rank:], 0
	for _, column := range left {
		if column < e.rank {
			skipped++
		}
	}
	return fewest*(skipped+1) <= len(left)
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
