package main

import "github.com/ridgeless/ridgeless/linalg"

// A solver takes one penalty for all its members. But a penalty λ gives the same X as a penalty
// of 1 with the weights divided by λ. So small members with their own penalties can share a call.

// weighsPenalties reports whether the plan is for such members.
func (p *plan) weighsPenalties(penalties operand) bool {
	const mostEntries = 1 << 13 // beyond which a call costs little beside its solve
	entries := float64(p.m) * float64(p.n)
	tolerance, _ := p.input("rtol")
	return penalties.cols == 1 && len(tolerance.Shape) == 0 && p.k > 0 && entries > 0 && entries <= mostEntries
}

// fitEach is fit for a run whose penalties differ. Members that it cannot weigh are solved alone.
func (c *call) fitEach() ([]linalg.Report, error) {
	const mostWeights = 1 << 18 // at a time
	penalties := c.views[inPenalties]

	reports := make([]linalg.Report, 0, penalties.members)
	for lo := 0; lo < penalties.members; lo = len(reports) {
		hi := lo + 1
		weighs := c.canWeigh(lo)
		for weighs && hi < min(penalties.members, lo+mostWeights/c.plan.m) && c.canWeigh(hi) {
			hi++
		}
		part := call{ctx: c.ctx, plan: c.plan}
		for role, v := range c.views {
			part.views[role] = v.memberRange(lo, hi)
		}
		var some []linalg.Report
		var err error
		if weighs {
			some, err = part.fitByWeights()
		} else {
			some, err = part.fit([]float64{penalties.scalar(lo)})
		}
		if some == nil {
			return nil, err
		}
		reports = append(reports, some...)
	}
	return reports, nil
}

// canWeigh reports whether member k's weights stay in range once they are divided by its penalty.
func (c *call) canWeigh(k int) bool {
	const mostPenalty, mostWeight = 0x1p100, 0x1p900
	if penalty := c.views[inPenalties].scalar(k); !(1/mostPenalty <= penalty && penalty <= mostPenalty) {
		return false
	}
	if !c.views[inWeights].present() {
		return true
	}
	weights := c.views[inWeights].memberRange(k, k+1)
	for i := range c.plan.m {
		if weight := weights.at(i); weight > mostWeight || 0 < weight && weight < 1/mostWeight {
			return false
		}
	}
	return true
}

// fitByWeights solves the run in hand under a penalty of 1.
func (c *call) fitByWeights() ([]linalg.Report, error) {
	solver, err := c.solver()
	if err != nil {
		return nil, err
	}
	solver.Weights = new(c.weightsOverPenalties())
	solution, err := solver.Into(c.views[outX].batch()).Ridge(c.ctx, c.views[inA].batch(), c.views[inB].batch(), 1)
	return solution.Reports, err
}

func (c *call) weightsOverPenalties() linalg.Batch {
	given, members, m := c.views[inWeights], c.views[inPenalties].members, c.plan.m
	weights := make([]float64, members*m)
	for k := range members {
		inverse := 1 / c.views[inPenalties].scalar(k)
		for i := range m {
			weight := 1.0
			if given.present() {
				weight = given.memberRange(k, k+1).at(i)
			}
			if weight > 0 { // the solver's message quotes one that is negative
				weight *= inverse
			}
			weights[k*m+i] = weight
		}
	}
	return linalg.FromSlice(weights, members, 1, m)
}
