package kernels

// A RankPlan says what counts as noise, and how far to go.
type RankPlan struct {
	// Lambda is the penalty, which applies to what is kept.
	Lambda float64
	// MostRank is the rank beyond which to give up.
	MostRank int
	// Negligible is the share of its length at which a column drops out.
	Negligible float64
	// Rounding is the ε of the data.
	Rounding float64
	// TightenAbove is the share of the Frobenius norm from which what was dropped is worth a closer bound.
	TightenAbove float64
	// EvenSpread is the ratio of lengths up to which rows, or columns, count as being of one size.
	EvenSpread float64
	// ShortRow, unless 0, is the ratio to the longest beyond which a row is checked by itself.
	ShortRow float64
	// AcrossLanes interleaves members that [FitsLaneLeastSquares]. They then heed no MostRank, and take
	// no closer look at what they drop.
	AcrossLanes bool
	// Floor, unless nil, has such members cut by their singular values. It returns the level of the
	// noise in those, given the largest and |A|_F. If the columns are graded, they are the values of A·D⁻¹.
	Floor func(largest, frobenius float64, graded bool) float64
	// Cleared then takes the place of Negligible for graded columns. It is given the number of values
	// that are kept, their extremes, and the largest that is dropped.
	Cleared func(rank int, largest, least, dropped float64) float64
	// Offsets, unless nil, holds for each member in turn the norms that centring took from its columns. A cut counts them in D and in |A|_F.
	Offsets []float64
}

func (p *RankPlan) graded(e *RankEstimate) bool { return e.Longest > p.EvenSpread*e.Shortest }

// hasShortRows reports whether a member of the given shorter side may have lost a direction with a short row.
func (p *RankPlan) hasShortRows(e *RankEstimate, short int) bool {
	return p.ShortRow > 0 && e.RowSpread > p.ShortRow && e.Rank < short
}

// A RankEstimate is what the caller needs to judge a solution. D holds the lengths of A's columns.
type RankEstimate struct {
	// Rank is 0 if nothing was solved.
	Rank int
	// Fades says that this is because the first pivots of an elimination foretell values that fall through the rounding.
	Fades bool
	// Largest and Smallest are the extreme singular values that were kept, from inside.
	Largest, Smallest float64
	// UnitSmallest is about Smallest for A·D⁻¹, or less.
	UnitSmallest float64
	// UnitLargest is at most Largest for A·D⁻¹. It is 0 unless the columns are graded, and the member was solved alone.
	UnitLargest float64
	// Dropped bounds the first singular value that was dropped, and UnitDropped that of A·D⁻¹.
	Dropped, UnitDropped float64
	// Frobenius is |A|_F. The others are the extremes of D that are not zero, and the ratio of those for the rows.
	Frobenius, Shortest, Longest, RowSpread float64
	// ShortRowsDropped is what the short rows of A·D⁻¹ lose, each beside its own length: the root of the sum
	// of the squares, over the number of all rows. It is +Inf if they are most of the rows, or were not checked.
	ShortRowsDropped float64
}
