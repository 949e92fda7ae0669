package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A float32 Gram matrix is wasted on triplets whose values fall too far, as when they reach the noise under a
// strong signal or a large mean. So a CPU first sketches a few rows of a large member, to see how far they fall.

// choosesPrecision reports whether a CPU could form the Gram matrix of float32 members in either precision.
func choosesPrecision(s *backend.Scope, a backend.Matrix, k int, o Options) bool {
	narrow := a.Precision() == backend.Float32 && s.Backend().SharesHostMemory()
	return narrow && k > 1 && o.Route != SVD && repaysSquaring(s, a, k, o)
}

// gainsLittleInFloat32 reports whether they are so small that float32 is not worth a try.
func gainsLittleInFloat32(s *backend.Scope, a backend.Matrix, k int, o Options) bool {
	const mostEntries = 1 << 15
	return a.Rows()*a.Cols() <= mostEntries && choosesPrecision(s, a, k, o)
}

// foreseesFall reports whether the sketch costs little beside the attempt which it may spare.
func foreseesFall(s *backend.Scope, a backend.Matrix, k int, o Options) bool {
	const leastWork = 1 << 23
	costs := hostCostsOf(a, k)
	return costs.gram() >= leastWork && !costs.startsOnData() && choosesPrecision(s, a, k, o)
}

// leadingAsForeseen is [TruncatedSVD] that starts in float64 where the sketch calls for it.
func (f triplets) leadingAsForeseen(s *backend.Scope, a backend.Matrix, o Options) []Report {
	tall, k := tallView(a), f.sigma.Cols()
	costs := hostCostsOf(a, k)
	var narrow, byGram, widened selection
	for i := range a.Batch() {
		foreseen := sketchFall(s, tall.Member(i), k)
		switch {
		case !foreseen.callsForFloat64(tall.Cols(), k):
			narrow.runs = extend(narrow.runs, i)
		case !costs.iteratesOnGram() && foreseen.atEnd <= wideProductCondition/estimateSlack:
			byGram.runs = extend(byGram.runs, i)
		default:
			widened.runs = extend(widened.runs, i)
		}
	}
	reports := make([]Report, a.Batch())
	f.redo(s, narrow, a, o, reports, triplets.leadingAsGiven)
	f.redo(s, byGram, a, o, reports, triplets.thinTriplets)
	f.redo(s, widened, a, o, reports, triplets.leadingInFloat64)
	return unlessFailed(s, reports)
}

// A fall holds the ratios of σ₁ to the last value that a sketch has seen, and to σₖ if a power law goes on from there.
type fall struct{ seen, atEnd float64 }

// callsForFloat64 reports whether that is likely to find k of n triplets sooner. It is false for NaN.
func (f fall) callsForFloat64(n, k int) bool {
	const checkOverhead = 64    // as a number of columns
	const sketchSlack = 1.5     // since a few rows show a flat spectrum too high
	if 2*k+checkOverhead >= n { // the check would cost more than float32 saves
		return sketchSlack*f.atEnd > mostUncheckedFall
	}
	return f.seen > mostCheckedFall || f.atEnd > mostNarrowFall
}

// sketchFall returns that of one matrix. It comes from some rows S, on the span of Sᵀ times a few random columns.
func sketchFall(parent *backend.Scope, tall backend.Matrix, k int) fall {
	const mostSeen, spare = 24, 8
	s := parent.Nested()
	defer s.Close()
	seen := min(k, mostSeen)
	width := min(seen+spare, tall.Cols())
	rows := widenInLayout(s, gatherRows(s, tall, scatteredRows(min(tall.Rows()/8, 16*width), tall.Rows())))
	span, _ := s.QR(s.Product(rows.T(), newProbe(s, backend.Float64, rows.Rows(), width)), true)
	_, sigma, _, _ := s.SVD(s.Product(rows, span), false)

	values := s.Values(sigma)
	first, middle, last := values[0], values[seen/2], values[seen-1]
	doublings := math.Log2(float64(k) / float64(seen))
	return fall{seen: first / last, atEnd: first / last * math.Pow(middle/last, doublings)}
}

// scatteredRows returns so many of them, in a way that no order or period of the data defeats.
func scatteredRows(count, rows int) []int {
	chosen := make([]int, count)
	for i := range chosen {
		_, offset := math.Modf(float64(i) * math.Phi)
		chosen[i] = int((float64(i) + offset) * float64(rows) / float64(count))
	}
	return chosen
}

// leadingInFloat64 is [TruncatedSVD] on a wider copy of float32 members.
func (f triplets) leadingInFloat64(parent *backend.Scope, a backend.Matrix, o Options) []Report {
	s := parent.Nested()
	defer s.Close()
	d := decomposition{system: loadSystem(s, a, nil)}
	d.use(f)
	d.attempt(s, everyMember, func(d decomposition, s *backend.Scope) { d.truncateInFloat64(s, o) })
	s.FixSigns(f.u, f.vt.T())
	return d.conclude(s, o, f)
}
