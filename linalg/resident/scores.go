package resident

import (
	"math"
	"slices"
)

// A scoreTable is Scores with its shape.
type scoreTable struct {
	Scores
	penalties, targets int
}

func newScoreTable(members, penalties, targets int) scoreTable {
	size := members * penalties * targets
	scores := Scores{LeaveOneOut: make([]float64, size), GCV: make([]float64, size), Best: make([]int, members*targets)}
	return scoreTable{Scores: scores, penalties: penalties, targets: targets}
}

// at returns the errors of a member's targets under the penalty l.
func (t scoreTable) at(member, l int) (leaveOneOut, gcv []float64) {
	row := member*t.penalties + l
	return piece(t.LeaveOneOut, row, t.targets), piece(t.GCV, row, t.targets)
}

func (t scoreTable) best(member int) []int { return piece(t.Best, member, t.targets) }

func (t scoreTable) blank(member int) {
	for j := range t.targets {
		t.best(member)[j] = -1
		for l := range t.penalties {
			leaveOneOut, gcv := t.at(member, l)
			leaveOneOut[j], gcv[j] = math.NaN(), math.NaN()
		}
	}
}

// conclude picks the best penalty for each group of neighbouring targets, and only
// then undoes the scaling of B and the weights, because the squared errors may overflow.
func (t scoreTable) conclude(m *member, group int) {
	for lo := 0; lo < t.targets; lo += group {
		best := t.leastTotal(m, lo, lo+group)
		for j := lo; j < lo+group; j++ {
			t.best(m.index)[j] = best
		}
	}
	if m.targets == nil && m.weightExponent() == 0 {
		return
	}
	for l := range t.penalties {
		leaveOneOut, gcv := t.at(m.index, l)
		for j := range t.targets {
			exponent := 2*m.target(j) + m.weightExponent()
			leaveOneOut[j] = math.Ldexp(leaveOneOut[j], exponent)
			gcv[j] = math.Ldexp(gcv[j], exponent)
		}
	}
}

// leastTotal returns the first penalty with the least total error over the targets [lo, hi).
func (t scoreTable) leastTotal(m *member, lo, hi int) int {
	largest := 0
	if m.targets != nil {
		largest = slices.Max(m.targets[lo:hi])
	}
	best, least := 0, math.Inf(1)
	for l := range t.penalties {
		leaveOneOut, _ := t.at(m.index, l)
		total := 0.0
		for j := lo; j < hi; j++ {
			term := leaveOneOut[j]
			if m.targets != nil {
				term = math.Ldexp(term, 2*(m.target(j)-largest))
			}
			total += term
		}
		if total < least {
			best, least = l, total
		}
	}
	return best
}
