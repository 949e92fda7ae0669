package resident

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// RidgePerMemberInto is [RidgeInto] with the penalty lambdas[i] for member i of X.
func RidgePerMemberInto(s *backend.Scope, x, a, b backend.Matrix, lambdas []float64, o Options) []Report {
	count := len(lambdas)
	fits := count > 0 && x.Batch() == count && serves(a, count) && serves(b, count)
	if !fits || present(o.Weights) && !weightsFit(o.Weights, count, a.Rows()) {
		s.Fail(fmt.Errorf("the %d penalties do not fit X (%v), A (%v), B (%v) and any weights: give one for each member", count, x, a, b))
	}
	s.Fail(o.Validate(lambdas...))
	p := ownPenalties{x: x, a: a, b: b, lambdas: lambdas, Options: o, reports: make([]Report, count), solved: make([]bool, count)}
	if s.Err() == nil && slices.Min(lambdas) < slices.Max(lambdas) {
		p.solveSideBySide(s)
		p.solveByWeights(s)
	}
	p.solveByPenalty(s)
	return unlessFailed(s, p.reports)
}

// ownPenalties is such a batch. The routes take one penalty for all their members, so each method finds a way round that.
type ownPenalties struct {
	x, a, b backend.Matrix
	lambdas []float64
	Options
	reports []Report
	solved  []bool
}

// pending selects the members that are left and that keep accepts.
func (p *ownPenalties) pending(keep func(i int) bool) (chosen selection) {
	for i, solved := range p.solved {
		if !solved && keep(i) {
			chosen.runs = extend(chosen.runs, i)
		}
	}
	return chosen
}

// solve gives a method the chosen members' room and B, and keeps what it finds unless it returns nil.
func (p *ownPenalties) solve(parent *backend.Scope, chosen selection, method func(s *backend.Scope, x, b backend.Matrix) []Report) {
	if chosen.empty() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	x, b := chosen.room(s, p.x), chosen.gather(s, p.b)
	if b.Batch() < x.Batch() && p.a.Batch() == 1 {
		b = spread(s, b, x.Batch())
	}
	reports := method(s, x, b)
	if reports == nil || s.Err() != nil {
		return
	}
	chosen.scatter(s, p.x, x)
	chosen.replaceReports(p.reports, reports)
	for _, i := range chosen.indices() {
		p.solved[i] = true
	}
}

// solveByPenalty solves together the members that share one.
func (p *ownPenalties) solveByPenalty(s *backend.Scope) {
	groups := map[float64][]run{}
	for i, lambda := range p.lambdas {
		if !p.solved[i] && s.Err() == nil {
			groups[lambda] = extend(groups[lambda], i)
		}
	}
	for _, lambda := range slices.Sorted(maps.Keys(groups)) {
		chosen := selection{runs: groups[lambda]}
		p.solve(s, chosen, func(s *backend.Scope, x, b backend.Matrix) []Report {
			options := p.Options
			options.Weights = chosen.gather(s, p.Weights)
			return RidgeInto(s, x, chosen.gather(s, p.a), b, lambda, options)
		})
	}
}

// solveByWeights serves small members. A penalty λ gives the same X as a penalty of 1 with the weights divided by λ.
func (p *ownPenalties) solveByWeights(s *backend.Scope) {
	const mostEntries = 1 << 13 // beyond which a call costs little beside its solve
	const mostPenalty, mostWeight = 0x1p100, 0x1p900
	rows := p.a.Rows()
	if rows*p.a.Cols() > mostEntries || !slices.Contains(p.solved, false) {
		return
	}
	given := slices.Repeat([]float64{1}, rows)
	if present(p.Weights) {
		given = s.Values(p.Weights)
	}
	weightsOf := func(i int) []float64 { return piece(given, i%max(p.Weights.Batch(), 1), rows) }
	isExtreme := func(weight float64) bool { return weight != 0 && !within(mostWeight, weight) }
	chosen := p.pending(func(i int) bool {
		extremeWeights := present(p.Weights) && slices.ContainsFunc(weightsOf(i), isExtreme)
		return within(mostPenalty, p.lambdas[i]) && !extremeWeights
	})
	p.solve(s, chosen, func(s *backend.Scope, x, b backend.Matrix) []Report {
		weights := make([]float64, x.Batch()*rows)
		for at, i := range chosen.indices() {
			own, inverse := piece(weights, at, rows), 1/p.lambdas[i]
			for row, weight := range weightsOf(i) {
				own[row] = weight * inverse
			}
		}
		options := p.Options
		options.Weights = s.Borrow(backend.HostOf(weights, x.Batch(), rows, 1))
		return RidgeInto(s, x, chosen.gather(s, p.a), b, 1, options)
	})
}

// solveSideBySide serves one A, as a path with a penalty for each of the joined targets.
// If that is refused, it tries again without the members that are likely to blame.
func (p *ownPenalties) solveSideBySide(s *backend.Scope) {
	whole := newFusedPath(p.a, memberOf(p.b, 0), p.lambdas, kernels.OwnPenalties, p.Options)
	if whole.count > 1 || !whole.offered(s) || !whole.outrunsCholesky(len(distinctOf(p.lambdas)), true) {
		return
	}
	e, ok := p.attemptSideBySide(s, p.pending(func(int) bool { return true }))
	if ok {
		return
	}
	leastPenalty, sizes := 2*e.Squares/square(nullSpaceCondition), s.Reduce(backend.Largest, p.b)
	others := p.pending(func(i int) bool { return p.lambdas[i] >= leastPenalty && finite(sizes[i%len(sizes)]) })
	if count := others.count(); 1 < count && count < len(p.lambdas) {
		p.attemptSideBySide(s, others)
	}
}

// attemptSideBySide solves all the chosen members or none, and returns what it learnt of A either way.
func (p *ownPenalties) attemptSideBySide(s *backend.Scope, chosen selection) (e kernels.PathEstimate, ok bool) {
	p.solve(s, chosen, func(s *backend.Scope, x, b backend.Matrix) []Report {
		lambdas := make([]float64, 0, x.Batch()*b.Cols())
		for _, i := range chosen.indices() {
			for range b.Cols() {
				lambdas = append(lambdas, p.lambdas[i])
			}
		}
		joined := newFusedPath(p.a, sideBySide(s, b), lambdas, kernels.OwnPenalties, p.Options)
		joinedX, results := joined.run(s, joined.plan())
		_, referred := joined.judge(results.Estimates)
		if s.Err() != nil {
			return nil
		}
		e, ok = results.Estimates[0], referred.count() == 0
		if !ok {
			return nil
		}
		shareResult(s, x, joinedX, nil)
		reports, least := make([]Report, x.Batch()), slices.Min(lambdas)
		for at, i := range chosen.indices() {
			reports[at] = joined.report(&e, p.lambdas[i]-least)
		}
		return reports
	})
	return e, ok
}
