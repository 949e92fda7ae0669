package resident

import "github.com/ridgeless/ridgeless/backend"

// A referral says where a member goes after a fused attempt.
type referral uint8

const (
	toNowhere referral = iota // since it is solved
	toFloat64
	toPivots
	toCut
	toSVD
	toRoutes
	referralCount
)

// A referee judges the estimates of a fused attempt. It knows which other routes the device offers.
type referee struct {
	ridge                 fusedRidge
	pivots, cuts, filters bool
}

// solveAndRefer reports on the members that r's own arithmetic serves, and selects the others by where they go next.
func (r fusedRidge) solveAndRefer(s *backend.Scope, x backend.Matrix, reports []Report) (referred [referralCount]selection) {
	j := referee{ridge: r, pivots: r.route == Auto && r.mayPivot(s), filters: svdBeatsQR(s, r.a)}
	j.cuts = j.pivots && s.InterleavesLeastSquares(r.a, r.b.Cols())
	var referrals []referral
	if s.Backend().SharesHostMemory() { // where a closure would add a tenth to a tiny solve
		referrals = make([]referral, len(reports))
		j.refer(s.FusedRidge(x, r.a, r.b, r.arithmetic.precision, r.plan()), reports, referrals)
	} else {
		referrals = j.referOnArrival(s, x, reports)
	}
	for i, next := range referrals {
		if next != toNowhere {
			referred[next].runs = extend(referred[next].runs, i)
		}
	}
	return referred
}

func (j referee) referOnArrival(s *backend.Scope, x backend.Matrix, reports []Report) []referral {
	r, referrals := j.ridge, make([]referral, len(reports))
	s.JudgeFusedRidge(x, r.a, r.b, r.arithmetic.precision, r.plan(), func(first int, estimates []backend.RidgeEstimate) {
		j.refer(estimates, reports[first:], referrals[first:])
	})
	return referrals
}

// refer gives each estimate's member either a report or a referral.
func (j *referee) refer(estimates []backend.RidgeEstimate, reports []Report, referrals []referral) {
	r := &j.ridge
	data, short := r.a.Precision(), min(r.a.Rows(), r.a.Cols())
	solutions, ranks := r.judge(data), r.rankJudge()
	for i := range estimates {
		e := &estimates[i]
		switch {
		case r.forOperator && ruinsOperator(e), solutions.accepts(e, 0):
			reports[i] = reportOnGram(e, short, r.lambda)
		case r.narrow():
			referrals[i] = toFloat64
		case j.cuts && ranks.likelyNeedsCut(e) && r.suitsPivotedQR(e, data):
			referrals[i] = toCut
		case r.route == Cholesky, j.pivots && ranks.fades(e), r.wantsBasis(e):
			referrals[i] = toRoutes
		case j.pivots && r.suitsPivotedQR(e, data):
			referrals[i] = toPivots
		case j.filters && r.suitsSVD(e):
			referrals[i] = toSVD
		default:
			referrals[i] = toRoutes
		}
	}
}
