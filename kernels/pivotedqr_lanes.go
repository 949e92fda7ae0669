package kernels

import "slices"

// A lanePivotedQR is [pivotedQR] for a group. Each lane has its own pivots and its own rank. Once
// its columns have all dropped out they are zero, and the remaining reflectors leave it alone.
type lanePivotedQR struct {
	*group[float64]
	plan *RankPlan
	a, b laneMatrix[float64] // which become R and QᵀB; A is row-major
	// labels has a column for each of A's, which follows it to its place. Its rows are the column's squared
	// length, its pivotWeight, the score at which it drops out, and where it came from.
	labels                          laneMatrix[float64]
	squares, weights, floors, order laneVector[float64]
	// scores are the squared rests times the weights.
	scores, work             laneVector[float64]
	beta, tau, places, under []float64
	estimates                []RankEstimate
}

func newLanePivotedQR(g *group[float64], plan *RankPlan, a, b laneMatrix[float64], estimates []RankEstimate) lanePivotedQR {
	p := lanePivotedQR{group: g, plan: plan, a: a, b: b, labels: g.zeros(a.cols, 4).t(), estimates: estimates}
	p.squares, p.weights, p.floors, p.order = p.labels.row(0), p.labels.row(1), p.labels.row(2), p.labels.row(3)
	p.scores, p.work = g.vector(a.cols), g.vector(max(a.cols, b.cols))
	p.beta, p.tau, p.places, p.under = g.perLane(), g.perLane(), g.perLane(), g.perLane()
	g.addColumnSquares(p.squares, a)
	for j := range a.cols {
		g.fill(p.order.entry(j), float64(j))
		weights, floors := p.weights.entry(j), p.floors.entry(j)
		for k, squared := range p.squares.entry(j)[:g.count] {
			weights[k] = pivotWeight(squared)
			floors[k] = square(plan.Negligible) * squared * weights[k]
		}
	}
	return p
}

// factor sets each Rank, and adds the squares of what it drops to Dropped and UnitDropped. It returns the highest
// rank, and so many rows of A hold R. The lanes whose RowSpread is above evenSpread pivot on their rows too.
func (p *lanePivotedQR) factor(evenSpread float64) (rank int) {
	short := min(p.a.rows, p.a.cols)
	uneven := func(e RankEstimate) bool { return e.RowSpread > evenSpread }
	pivotsRows := slices.ContainsFunc(p.estimates, uneven)
	for ; rank < short && p.advanceLongest(rank); rank++ {
		if pivotsRows {
			p.raiseLargest(rank, evenSpread)
		}
		p.eliminate(rank)
	}
	return rank
}

// eliminate reflects column j onto its diagonal entry, and clears what is left below that in R.
func (p *lanePivotedQR) eliminate(j int) {
	v := p.a.column(j, j)
	p.makeReflector(v, p.beta, p.tau)
	p.reflect(v, p.tau, p.a.from(j, j+1), p.work)
	p.reflect(v, p.tau, p.b.from(j, 0), p.work)
	copy(v.entry(0), p.beta)
	for i := j + 1; i < min(p.a.rows, p.a.cols); i++ {
		clear(p.a.entry(i, j)[:p.width])
	}
}

// advanceLongest swaps into column j the one that is about the longest from row j down, and reports whether any lane has one.
func (p *lanePivotedQR) advanceLongest(j int) (live bool) {
	n := p.a.cols
	scores := p.scores.slice(j, n)
	clear(p.scores.data)
	p.addColumnSquares(scores, p.a.from(j, j))
	p.multiply(p.weights.slice(j, n), scores)
	p.findPivots(scores, p.floors.slice(j, n), p.places, p.under)
	for k, place := range p.places[:p.count] {
		// Among columns of one size, one that has dropped out keeps its entries in the rows of R that follow.
		if p.under[k] > 0 && (place < 0 || p.plan.graded(&p.estimates[k])) {
			p.dropNegligible(k, j)
		}
		if place >= 0 {
			live, p.estimates[k].Rank = true, j+1
			p.a.swapColumns(k, j, j+int(place))
			p.labels.swapColumns(k, j, j+int(place))
		}
	}
	return live
}

// dropNegligible clears, from row j down, the columns of lane k that drop out.
func (p *lanePivotedQR) dropNegligible(k, j int) {
	e := &p.estimates[k]
	for column := j; column < p.a.cols; column++ {
		if score := p.scores.entry(column)[k]; score > 0 && score <= p.floors.entry(column)[k] {
			rest := score / p.weights.entry(column)[k]
			e.Dropped += rest
			e.UnitDropped += rest / p.squares.entry(column)[k]
			p.a.column(j, column).clearLane(k)
		}
	}
}

// raiseLargest swaps into row j the one below it that has the largest entry of column j.
func (p *lanePivotedQR) raiseLargest(j int, evenSpread float64) {
	clear(p.spare)
	p.findPivots(p.a.column(j, j), laneVector[float64]{data: p.spare}, p.places, p.under)
	rowsOfA, rowsOfB := p.a.from(0, j).t(), p.b.t()
	for k, place := range p.places[:p.count] {
		if place >= 0 && p.estimates[k].RowSpread > evenSpread {
			rowsOfA.swapColumns(k, j, j+int(place))
			rowsOfB.swapColumns(k, j, j+int(place))
		}
	}
}
