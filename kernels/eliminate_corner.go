package kernels

import "math"

// cornerPromises judges the first columns of T, in a few more rows than that. If they show a low rank, T may have little more.
func (q *eliminated[S]) cornerPromises() bool {
	const clearOfNoise = 16
	t := q.tall()
	n := firstColumns(t.Cols)
	corner := *q
	corner.a = t.Block(0, 0, min(n+luLeaf, t.Rows), n)
	if q.wide() {
		corner.a = corner.a.T()
	}
	if !corner.factor() {
		return false
	}
	if corner.lu.rank < n {
		q.mostRank = min(corner.lu.rank+luLeaf, n-1)
		return corner.lu.endsEarly()
	}
	condition := corner.lu.foretellCondition(t.Cols)
	return q.plan.LeastCondition < condition && clearOfNoise*q.plan.Noise*condition < 1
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

// foretellCondition returns the κ of a matrix with so many columns, if its pivots go on falling as slowly as any run of these.
// They fall steadily under a geometric spectrum, though by less than it does, since elimination makes entries grow.
func (e *elimination[T]) foretellCondition(columns int) float64 {
	const runs = 4
	const growth = 1000 // as measured for 400 to 1,000 columns
	length := e.rank / runs
	if length < luLeaf {
		return 1
	}
	var meanLogs [runs]float64
	for j := range runs * length {
		meanLogs[j/length] += math.Log(math.Abs(float64(*e.a.At(j, j)))/e.choice.lengths[j]) / float64(length)
	}
	fall := math.Inf(1)
	for run := 2; run < runs; run++ { // the first is level
		fall = min(fall, meanLogs[run-1]-meanLogs[run])
	}
	return growth * math.Exp(fall*float64(columns)/float64(length))
}
