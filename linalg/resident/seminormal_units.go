package resident

import "github.com/ridgeless/ridgeless/backend"

// A wide table may have a few measurements in large units, beside many dummy variables. Its Gram matrix then looks
// singular, and its least singular value lies below the rounding of the long columns, though none has to be dropped.

// hasFewLongColumns reports whether a measured member is wide, and its long columns could give it only half of its full rank.
func (p problem) hasFewLongColumns(m *member) bool {
	return p.wide && m.graded() && 2*m.columns.countWithin(hopelessUnits) < p.tall.Cols()
}

// hasFullRankInUnits reports whether wide member i, of float32 data, has it once its columns are scaled to one size.
// Nothing is then put down to their rounding, so they count as exact.
func (p problem) hasFullRankInUnits(parent *backend.Scope, i int) bool {
	if m := p.members[i]; !p.cutsRounding(m) || m.even() {
		return false
	}
	s := parent.Nested()
	defer s.Close()
	one, n := p.gather(s, chooseOne(p.members, i)), p.tall.Cols()
	scaled, gram := newInLayout(s, one.tall, 1), s.New(backend.Float64, 1, n, n)
	s.Divide(scaled, one.tall, one.units(s).T())
	formWideGram(s, gram, scaled)
	_, estimates := factorGram(s, gram)
	e := estimates[0]
	return p.arithmetic().suffices(e.condition) && e.smallest > estimateSlack*p.unitRounding()
}
