package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// The rounding of a long column that repeats others has a share in the directions that only short columns hold.
// The least X then uses that share in place of the short columns. [rowBasis] clears it, but is slow. So a
// quicker route checks its X = AᵀY, which the rounding E of the data moves by EᵀY.

// mostDrift bounds the estimate of that, beside |X|. X usually moves by a fifth of it.
const mostDrift = 1e-3

// mayTieColumns reports whether there are such directions, and whether an echelon could tell that share from them. It
// takes the κ that the units give to a basis of what is kept, and the ratio of the last singular value to the cut-off.
func mayTieColumns(stretch, gap float64) bool {
	const leastStretch, leastGap = 64, 16
	return stretch > leastStretch && gap >= leastGap && stretch/gap > mostDrift
}

// tiesColumns reports whether the share is likely to show in the X of a problem's one member, given |Y|/|X|.
func (p problem) tiesColumns(rank int, gain float64) bool {
	m, a := p.members[0], p.orient(p.tall)
	rounding := p.entryRounding(m) * m.frobenius() / math.Sqrt(float64(a.Rows())) // |EᵀY|/|Y|
	inNullSpace := math.Sqrt(1 - float64(rank)/float64(a.Cols()))
	return inNullSpace*rounding*gain > mostDrift
}

// gain returns the greatest |Y|/|X| of a target.
func (f twoSided) gain(parent *backend.Scope, lambda float64) float64 {
	s := parent.Nested()
	defer s.Close()
	u, _ := f.coordinates(s, lambda)
	y := s.Clone(backend.Float64, u)
	s.SolveUpper(f.r, y)
	return worstMisfits(s, y, u)[0]
}

// gain does so for a tall A = C·Z·D, given X and the inverse of (Z·D)ᵀ.
func (k *skeleton) gain(parent *backend.Scope, x backend.Matrix, z tallInverse) float64 {
	s := parent.Nested()
	defer s.Close()
	y := s.New(x.Precision(), 1, k.c.f.Rows(), x.Cols())
	k.c.solveTransposed(s, y, z.solve(s, gatherRows(s, x, k.order)))
	return worstMisfits(s, y, x)[0]
}
